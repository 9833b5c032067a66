//! A game whose packets have set sizes and do not compress.
//!
//! Each player reports a random position and heading every tick, which the engine checks as it
//! would any move. The room gives each body new random state every tick.

use std::f32::consts::PI;
use std::sync::atomic::{AtomicU64, Ordering};

use rand::{Rng, RngExt};
use tickwire_client::Replica;
use tickwire_room::glam::Vec3;
use tickwire_room::*;
use tickwire_wire::{Opaque, Rotation};

pub const MODE: &str = "noise";
pub const ROOM_SIZE: u32 = 4;
const BODY: &str = "body";
/// With these two, packets come to the sizes of the other contenders' messages.
const REACH_METRES: f32 = 500.0;
const STATE_BYTES: usize = 24;

static MOVES_ACCEPTED: AtomicU64 = AtomicU64::new(0);

/// In all the rooms of this process.
pub fn moves_accepted() -> u64 {
    MOVES_ACCEPTED.load(Ordering::Relaxed)
}

#[derive(Clone, Default)]
pub struct Noise {
    bodies: Vec<EntityId>,
}

impl Schema for Noise {
    type Command = ();
    type Event = ();
    type State = Opaque;
    type Shared = ();
    type Player = ();
}

impl Game for Noise {
    type Settings = NoSettings;

    fn load(_: NoSettings, setup: &mut Setup) -> Result<Self, LoadError> {
        let body = Kind::new(BODY)
            .three_d()
            .precision(0.001)
            .rotation(Rotation::Heading, 0.1);
        setup
            .kind(body.seen_by_everyone().max_speed(1_000.0 * REACH_METRES))
            .players(ROOM_SIZE, ROOM_SIZE);
        Ok(Self::default())
    }

    fn tick(&mut self, room: &mut Room<Self>, inbox: Inbox<Self>) -> Result<(), RoomError> {
        let mut moves = 0;
        for input in inbox {
            match input {
                Input::Loaded(seat) => {
                    self.bodies.push(room.spawn_owned(
                        seat,
                        BODY,
                        Transform::default(),
                        Opaque::default(),
                    )?);
                }
                Input::Moved(_) => moves += 1,
                _ => {}
            }
        }
        MOVES_ACCEPTED.fetch_add(moves, Ordering::Relaxed);
        self.bodies.retain(|body| room.entity(*body).is_some());
        for body in &self.bodies {
            let mut state = vec![0; STATE_BYTES];
            room.rng().fill_bytes(&mut state);
            room.set_state(*body, Opaque(state))?;
        }
        Ok(())
    }
}

/// Moves the player's body, and says whether they have one yet.
pub fn play(replica: &mut Replica<Noise>, rng: &mut impl Rng) -> bool {
    while replica.poll_event().is_some() {}
    let Some(body) = replica.own_entity().map(|body| body.id()) else {
        return false;
    };
    let position =
        Vec3::from_array([(); 3].map(|()| rng.random_range(-REACH_METRES..REACH_METRES)));
    replica
        .report_move(
            body,
            Transform::at_3d(position).facing(rng.random_range(-PI..PI)),
        )
        .is_ok()
}
