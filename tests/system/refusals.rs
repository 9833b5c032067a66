//! What becomes of a player whom a game's `admit` refuses.

use std::sync::Mutex;

use serde_json::json;
use tickwire::client::net::{Client, EndReason, Join, Login, Session, Status};
use tickwire::prelude::*;
use tickwire::{Host, HostOptions};

use crate::harness::{share_the_machine, wait_until};

/// The name of each player who has been refused, once for each time.
static REFUSED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Keeps a player away from the one whom they have blocked, and lets nobody in without shoes.
#[derive(Clone)]
struct Club;

impl Schema for Club {
    type Command = ();
    type Event = ();
    type State = ();
    type Shared = ();
    type Player = ();
}

impl Game for Club {
    type Settings = NoSettings;

    fn load(_: NoSettings, setup: &mut Setup) -> Result<Self, LoadError> {
        setup.kind(Kind::new("dancer")).players(1, 8);
        Ok(Self)
    }

    fn admit(&self, room: &Room<Self>, joining: &tickwire::room::Joining) -> Result<(), String> {
        let meets_blocked = room
            .players()
            .any(|player| joining.options["blocks"] == player.name());
        if !meets_blocked && joining.options["barefoot"] != true {
            return Ok(());
        }
        REFUSED.lock().unwrap().push(joining.name.clone());
        Err("not tonight".into())
    }

    fn tick(&mut self, _: &mut Room<Self>, _: Inbox<Self>) -> Result<(), RoomError> {
        Ok(())
    }
}

struct Wallflower;

impl Bot for Wallflower {
    type Schema = Club;

    fn new(_: &mut BotRng) -> Self {
        Self
    }

    fn frame(&mut self, _: &mut Replica<Club>, _: f32, _: &mut BotRng) {}
}

/// Returns once the player is in a room, or has been turned away for good.
fn visit(host: &Host, join: Join) -> Session<Club> {
    let mut session = Client::new(host.url(), Login::guest()).unwrap().join(join);
    wait_until("the join is decided", || {
        session.update();
        matches!(session.status(), Status::Playing(_) | Status::Ended(_))
    });
    session
}

fn refusals_of(name: &str) -> usize {
    REFUSED
        .lock()
        .unwrap()
        .iter()
        .filter(|refused| *refused == name)
        .count()
}

#[test]
fn matchmaking_tries_a_refused_player_elsewhere_but_not_for_ever() {
    let _machine = share_the_machine();
    let host = App::new()
        .game::<Club, Wallflower>("club")
        .host(HostOptions::default())
        .unwrap();
    let code_of = |session: &Session<Club>| {
        session
            .replica()
            .expect("the player is in a room")
            .info()
            .code
            .clone()
    };
    let refused = Status::Ended(EndReason::Refused("not tonight".into()));
    let ana = visit(&host, Join::mode("club").name("Ana"));

    let blocks_ana = json!({ "blocks": "Ana" });
    let ben = visit(
        &host,
        Join::mode("club").name("Ben").options(blocks_ana.clone()),
    );
    assert_ne!(code_of(&ben), code_of(&ana));
    assert_eq!(refusals_of("Ben"), 1);

    let cy = visit(
        &host,
        Join::code(&code_of(&ana)).name("Cy").options(blocks_ana),
    );
    assert_eq!((cy.status(), refusals_of("Cy")), (&refused, 1));
    let barefoot = json!({ "barefoot": true });
    let dee = visit(
        &host,
        Join::private("club").name("Dee").options(barefoot.clone()),
    );
    assert_eq!((dee.status(), refusals_of("Dee")), (&refused, 1));
    let eve = visit(&host, Join::mode("club").name("Eve").options(barefoot));
    assert_eq!((eve.status(), refusals_of("Eve")), (&refused, 3));
}
