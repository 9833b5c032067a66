//! Checks that run beside the faults. A call that fails is expected, and proves nothing either way.

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Api, RUNTIME, RawSession};

/// Asks each gateway in turn, until told to stop.
fn rounds(api: &Api, gateways: &[String], stop: &AtomicBool) -> impl Iterator<Item = Api> {
    let running = gateways
        .iter()
        .cycle()
        .take_while(|_| !stop.load(Ordering::Relaxed));
    running
        .map(|url| api.at(url))
        .inspect(|_| sleep(Duration::from_millis(500)))
}

/// Returns how many rooms it looked at.
pub fn room_sizes(admin: &Api, gateways: &[String], stop: &AtomicBool) -> usize {
    let rooms = rounds(admin, gateways, stop)
        .filter_map(|admin| admin.rooms())
        .flatten();
    let check = |room: &Value| {
        let [players, reserved, size] =
            ["players", "reserved", "max_players"].map(|count| room[count].as_u64().unwrap());
        assert!(players + reserved <= size, "{room}");
    };
    rooms.inspect(check).count()
}

/// Uses tickets and UDP tokens, and keeps presenting the last few again. Returns how many replays
/// of each were refused.
pub fn replays(api: &Api, gateways: &[String], stop: &AtomicBool) -> (usize, usize) {
    let open = |admission: &Value| {
        let opening = async {
            tokio::time::timeout(Duration::from_secs(2), RawSession::open(admission)).await
        };
        RUNTIME.block_on(opening).ok()?.ok()
    };
    let (mut used, mut tickets, mut tokens) = (VecDeque::<(Value, RawSession, bool)>::new(), 0, 0);
    for gateway in rounds(api, gateways, stop) {
        let request = json!({ "mode": "horde", "private": true });
        if let Some(admission) = gateway
            .as_new_guest()
            .and_then(|guest| guest.call(Method::POST, "/v1/admission", request))
            && let Some(Some(session)) = open(&admission)
        {
            used.truncate(2);
            used.push_front((admission, session, false));
        }
        for (admission, session, token_is_used) in &mut used {
            if let Some(answer) = open(admission) {
                assert!(answer.is_none(), "a ticket worked twice");
                tickets += 1;
            }
            if let Ok(was_accepted) = RUNTIME.block_on(session.bind()) {
                assert!(
                    !(was_accepted && *token_is_used),
                    "a UDP token worked twice"
                );
                tokens += usize::from(*token_is_used);
                *token_is_used |= was_accepted;
            }
        }
    }
    (tickets, tokens)
}

/// `None` unless all three servers and each of their rooms could be read.
pub fn players_with_two_seats(admin: &Api) -> Option<Vec<String>> {
    let rooms = admin.rooms()?;
    if admin.servers().len() != 3 {
        return None;
    }
    let (mut seated, mut doubled) = (BTreeSet::new(), Vec::new());
    for room in rooms {
        for seat in admin.seats(room["id"].as_str().unwrap())? {
            doubled.extend(seated.replace(seat["player_id"].as_str().unwrap().to_owned()));
        }
    }
    Some(doubled)
}
