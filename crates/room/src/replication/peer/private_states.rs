//! Keeping one client's private states up to date.

use std::collections::BTreeMap;

use tickwire_proto::{self as proto, private_state, room_message};

use super::Peer;
use crate::Audience;
use crate::state::{Addressees, PlayerState, PrivateState, RoomState, Subject};

/// The version of each that the client has been sent, and not yet been told to forget.
pub(super) type SentVersions = BTreeMap<Subject, u64>;

impl Peer {
    /// Its view must have been refreshed. What has to wait is sent as it is by then, if it is still
    /// for this player.
    pub fn send_private_states(&mut self, state: &RoomState, player: &PlayerState) {
        let is_lost = |subject: &Subject| {
            let private = state.private_states.get(*subject);
            private.is_none_or(|private| !self.may_read(*subject, private, state, player))
        };
        let lost = self.private_states.keys().copied().filter(is_lost);
        for subject in Vec::from_iter(lost) {
            self.private_states.remove(&subject);
            self.send(message(subject, None));
        }
        for (subject, private) in state.private_states.iter() {
            let is_news = self.private_states.get(&subject) != Some(&private.version);
            if is_news && !self.is_busy() && self.may_read(subject, private, state, player) {
                self.private_states.insert(subject, private.version);
                self.send(message(subject, Some(private.bytes.clone())));
            }
        }
    }

    fn may_read(
        &self,
        subject: Subject,
        private: &PrivateState,
        state: &RoomState,
        player: &PlayerState,
    ) -> bool {
        let audience = private.audience;
        let (owner, is_in_view) = match subject {
            Subject::Entity(id) => {
                let owner = state.entities.get(id).and_then(|body| body.control.owner);
                (owner, self.view.sees(id))
            }
            Subject::Player(seat) => {
                let is_near = || self.sees_player(seat, state);
                (Some(seat), audience != Audience::Nearby || is_near())
            }
        };
        is_in_view && state.may_read(Addressees { audience, owner }, player)
    }
}

fn message(subject: Subject, state: Option<Vec<u8>>) -> room_message::Kind {
    let holder = Some(match subject {
        Subject::Entity(entity) => private_state::Holder::Entity(entity.0),
        Subject::Player(seat) => private_state::Holder::Seat(seat.0),
    });
    room_message::Kind::PrivateState(proto::PrivateState { holder, state })
}
