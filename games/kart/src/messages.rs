//! What a kart room and its clients say to each other. Instants are microseconds on the room's
//! clock.

use prost::{Enumeration, Message, Oneof};
use tickwire_wire::SeatId;

/// What a kart can carry, one at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum Item {
    /// Empty hands.
    Nothing = 0,
    /// Slows a kart ahead.
    Missile = 1,
    /// Blocks missiles for a while.
    Shield = 2,
    /// Raises the top speed for a while.
    Boost = 3,
}

/// Where a room is between one race and the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum Phase {
    /// Waiting for players.
    Lobby = 0,
    /// The karts are on the grid, or have left it: see [`RaceState::starts_at`].
    Race = 1,
    /// The race is over, and the karts roll on.
    Results = 2,
}

/// The room's shared state.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct RaceState {
    /// Where the room is.
    #[prost(enumeration = "Phase", tag = "1")]
    pub phase: i32,
    /// How many laps a race has.
    #[prost(uint32, tag = "2")]
    pub laps: u32,
    /// When the countdown ends.
    #[prost(uint64, tag = "3")]
    pub starts_at: u64,
    /// When those who have not finished are ranked by how far they have come.
    #[prost(uint64, tag = "4")]
    pub closes_at: u64,
}

/// One player's state.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct RacerState {
    /// Their live standing, from 1; or 0 if they are not in this race.
    #[prost(uint32, tag = "1")]
    pub place: u32,
    /// The laps that they have completed.
    #[prost(uint32, tag = "2")]
    pub laps: u32,
    /// The checkpoints that they have passed in this lap.
    #[prost(uint32, tag = "3")]
    pub checkpoints: u32,
    /// What they carry.
    #[prost(enumeration = "Item", tag = "4")]
    pub item: i32,
    /// When their shield drops.
    #[prost(uint64, tag = "5")]
    pub shielded_until: u64,
    /// When their boost ends.
    #[prost(uint64, tag = "6")]
    pub boosted_until: u64,
    /// When they recover from a hit. It comes nearer by any penalty for slowing late.
    #[prost(uint64, tag = "7")]
    pub slowed_until: u64,
    /// How many missiles have hit them.
    #[prost(uint32, tag = "8")]
    pub hits: u32,
    /// Their seconds from the start to the finish.
    #[prost(double, optional, tag = "9")]
    pub finish_seconds: Option<f64>,
    /// When their boost begins.
    #[prost(uint64, tag = "10")]
    pub boosted_from: u64,
    /// When a hit begins to slow them.
    #[prost(uint64, tag = "11")]
    pub slowed_from: u64,
    /// The whole milliseconds by which their moves have been quicker than a real kart's. Their
    /// times include it.
    #[prost(uint32, tag = "12")]
    pub penalty_ms: u32,
    /// How far round the lap their kart was when it last passed a checkpoint, was put somewhere or
    /// lost its driver. Where roads overlap, a client that takes the kart over learns from this
    /// which one it is on.
    #[prost(float, tag = "13")]
    pub known_distance: f32,
}

/// A player's command.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct KartCommand {
    /// What they ask.
    #[prost(oneof = "Action", tags = "1, 2, 3")]
    pub action: Option<Action>,
}

/// What a player can ask.
#[derive(Clone, Copy, PartialEq, Oneof)]
pub enum Action {
    /// Fires their missile at the kart of the player in this seat.
    #[prost(uint32, tag = "1")]
    Fire(u32),
    /// Raises their shield, as of when they sent this.
    #[prost(message, tag = "2")]
    Shield(()),
    /// Uses their boost.
    #[prost(message, tag = "3")]
    Boost(()),
}

impl From<Action> for KartCommand {
    fn from(action: Action) -> Self {
        Self {
            action: Some(action),
        }
    }
}

/// Something that happened to a player. Everyone gets the same events in the same order.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct KartEvent {
    /// The player's seat.
    #[prost(uint32, tag = "1")]
    pub seat: u32,
    /// What happened.
    #[prost(oneof = "Incident", tags = "2, 3, 4, 5, 6, 7, 8, 9")]
    pub incident: Option<Incident>,
}

impl KartEvent {
    /// An event about a player.
    pub fn new(seat: SeatId, incident: Incident) -> Self {
        Self {
            seat: seat.0,
            incident: Some(incident),
        }
    }
}

/// What can happen to a player.
#[derive(Clone, Copy, PartialEq, Oneof)]
pub enum Incident {
    /// They drove through a box, and got this [`Item`].
    #[prost(enumeration = "Item", tag = "2")]
    PickedUp(i32),
    /// They fired a missile.
    #[prost(message, tag = "3")]
    Fired(Missile),
    /// The missile with this number hit them.
    #[prost(uint32, tag = "4")]
    Hit(u32),
    /// Their shield stopped the missile with this number.
    #[prost(uint32, tag = "5")]
    Blocked(u32),
    /// They raised a shield.
    #[prost(message, tag = "6")]
    Shielded(()),
    /// They used a boost.
    #[prost(message, tag = "7")]
    Boosted(()),
    /// They completed a lap, in this many seconds.
    #[prost(double, tag = "8")]
    Lapped(f64),
    /// They finished, this many seconds after the start.
    #[prost(double, tag = "9")]
    Finished(f64),
}

/// A missile in flight. It cannot miss, so a client draws it from one kart to the other between its
/// two instants.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Missile {
    /// Counts a race's missiles from 1.
    #[prost(uint32, tag = "1")]
    pub number: u32,
    /// The seat of the player that it flies at.
    #[prost(uint32, tag = "2")]
    pub target: u32,
    /// When it left.
    #[prost(uint64, tag = "3")]
    pub fired_at: u64,
    /// When it lands.
    #[prost(uint64, tag = "4")]
    pub lands_at: u64,
}
