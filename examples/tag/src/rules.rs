//! Whoever is "it" passes that on with a touch. The least time as "it" wins.

use std::{collections::BTreeMap, time::Duration};
use tickwire::prelude::*;

pub const FIELD: f32 = 10.0; // Metres from the middle to each side.
pub const SPEED: f32 = 6.0;
pub const REACH: f32 = 1.0;

#[derive(Clone, Default)]
pub struct Tag {
    seconds_as_it: BTreeMap<SeatId, f64>,
    safe_until: Time,
}

impl Schema for Tag {
    type Command = u32; // "I touched the runner with this id."
    type Event = ();
    type State = ();
    type Shared = u32; // The id of the runner who is "it".
    type Player = ();
}

impl Game for Tag {
    type Settings = NoSettings;

    fn load(_: NoSettings, setup: &mut Setup) -> Result<Self, LoadError> {
        setup.kind(Kind::new("runner").range(FIELD).max_speed(SPEED).seen_by_everyone().rewindable());
        setup.players(2, 6).time_limit(Duration::from_secs(60));
        Ok(Self::default())
    }

    fn tick(&mut self, room: &mut Room<Self>, inbox: Inbox<Self>) -> Result<(), RoomError> {
        for input in inbox {
            if let Input::Loaded(seat) = input {
                room.spawn_owned(seat, "runner", Transform::at(Vec2::from_angle(seat.0 as f32) * FIELD / 2.0), ())?;
            } else if let Input::Command(touch) = input
                && let Some(it) = room.entity(EntityId(*room.shared())).filter(|it| it.owner() == Some(touch.seat))
                && let Some(seen_at) = room.rewind(touch.origin, EntityId(touch.body))
                && seen_at.distance(it.transform().position) <= REACH
                && room.now() >= self.safe_until
            {
                room.set_shared(touch.body)?;
                self.safe_until = room.now() + Duration::from_secs(1);
            }
        }
        match room.entity(EntityId(*room.shared())).and_then(|it| it.owner()) {
            None => room.set_shared(room.entities().map(|runner| runner.id().0).min().unwrap_or(0))?,
            Some(seat) if room.in_match() => *self.seconds_as_it.entry(seat).or_default() += f64::from(room.dt()),
            Some(_) if room.entities().count() >= 2 => _ = room.start_match(),
            Some(_) => {}
        }
        if room.time_left() == Some(Duration::ZERO) {
            let mut seconds = std::mem::take(&mut self.seconds_as_it);
            let scores = room.players().map(|player| (player.seat(), seconds.remove(&player.seat()).unwrap_or(0.0)));
            room.finish(Outcome::by_score(Order::LowestFirst, scores))?;
        }
        Ok(())
    }
}
