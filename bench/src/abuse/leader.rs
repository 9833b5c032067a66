//! A leader of a `relay` room who asks for as many stored results as the room will take.

use tickwire_client::{Bot, BotRng, Replica};
use tickwire_relay::Relay;
use tickwire_relay::messages::command::Action;
use tickwire_relay::messages::{Finish, StartMatch};

pub struct Leader;

impl Bot for Leader {
    type Schema = Relay;

    fn new(_: &mut BotRng) -> Self {
        Self
    }

    fn frame(&mut self, replica: &mut Replica<Relay>, _: f32, _: &mut BotRng) {
        // A full queue of commands only means that this frame's are not sent.
        _ = replica.send(&Action::Finish(Finish::default()).into());
        _ = replica.send(&Action::StartMatch(StartMatch {}).into());
    }
}
