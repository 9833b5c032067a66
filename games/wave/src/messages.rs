//! What the fight's server and clients tell each other, beside the waves themselves.

use glam::IVec2;
use prost::{Enumeration, Message, Oneof};

use crate::rule::Judgement;

/// What a player asks or reports.
#[derive(Clone, PartialEq, Message)]
pub struct Command {
    /// What it is. A command may also carry a path alone.
    #[prost(oneof = "Deed", tags = "1, 2, 3, 4")]
    pub deed: Option<Deed>,
    /// Where the character has been since the last command, up to the tick of the deed.
    #[prost(message, optional, tag = "5")]
    pub path: Option<Path>,
}

/// Where a character was judged against the waves, at each of some ticks in a row.
///
/// Reports of moves can be lost, and this cannot. So a player who dodged during a blackout is
/// believed.
#[derive(Clone, PartialEq, Message)]
pub struct Path {
    /// The tick of its last point.
    #[prost(uint64, tag = "1")]
    pub last_tick: u64,
    /// The x and y of each point's feet, in millimetres from the point before. The first is from
    /// the origin.
    #[prost(sint32, repeated, tag = "2")]
    pub steps: Vec<i32>,
}

/// The things that a [`Command`] can be.
#[derive(Clone, Copy, PartialEq, Oneof)]
pub enum Deed {
    /// Hit the boss.
    #[prost(bool, tag = "1")]
    Strike(bool),
    /// Push a crystal by one notch.
    #[prost(message, tag = "2")]
    Push(Push),
    /// A wave caught this player.
    #[prost(message, tag = "3")]
    Caught(Catch),
    /// This player got free at this tick.
    #[prost(uint64, tag = "4")]
    Escaped(u64),
}

/// A push of a crystal.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Push {
    /// Its index in the level.
    #[prost(uint32, tag = "1")]
    pub crystal: u32,
    /// To the right, or else to the left.
    #[prost(bool, tag = "2")]
    pub right: bool,
}

/// A client's word that its character was caught.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Catch {
    /// The wave's id.
    #[prost(uint32, tag = "1")]
    pub wave: u32,
    /// The index of the segment.
    #[prost(uint32, tag = "2")]
    pub segment: u32,
    /// When.
    #[prost(uint64, tag = "3")]
    pub tick: u64,
}

impl Path {
    /// A path through these points, of which the last is at `last_tick`.
    pub fn new(last_tick: u64, points: impl IntoIterator<Item = IVec2>) -> Self {
        let mut steps = Vec::new();
        let mut before = IVec2::ZERO;
        for point in points {
            steps.extend(point.wrapping_sub(before).to_array());
            before = point;
        }
        Self { last_tick, steps }
    }

    /// Each point with its tick, oldest first.
    pub fn points(&self) -> impl Iterator<Item = (u64, IVec2)> {
        let (steps, _) = self.steps.as_chunks();
        let mut point = IVec2::ZERO;
        steps
            .iter()
            .zip((0..steps.len() as u64).rev())
            .filter_map(move |(&step, ticks_back)| {
                point = point.wrapping_add(IVec2::from_array(step));
                Some((self.last_tick.checked_sub(ticks_back)?, point))
            })
    }
}

impl From<Deed> for Command {
    fn from(deed: Deed) -> Self {
        Self {
            deed: Some(deed),
            path: None,
        }
    }
}

impl From<Judgement> for Command {
    fn from(judgement: Judgement) -> Self {
        Self::from(match judgement {
            Judgement::Caught { step, segment } => Deed::Caught(Catch {
                wave: step.object.0,
                segment: segment as u32,
                tick: step.tick,
            }),
            Judgement::Escaped { tick } => Deed::Escaped(tick),
        })
    }
}

/// A blow that landed on the boss.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Blow {
    /// The seat of the player who struck it.
    #[prost(uint32, tag = "1")]
    pub seat: u32,
    /// How much health it took.
    #[prost(uint32, tag = "2")]
    pub damage: u32,
}

/// How others should draw a character.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Appearance {
    /// Its pose.
    #[prost(enumeration = "Pose", tag = "1")]
    pub pose: i32,
}

/// What a character is doing, as far as the server has heard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum Pose {
    /// Running, jumping or standing.
    Free = 0,
    /// In a wave.
    Swept = 1,
    /// Just out of one.
    Invincible = 2,
    /// Out of hearts: a ghost who can only watch.
    Down = 3,
}

/// How a player is doing.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Vitals {
    /// How many more times they can be caught.
    #[prost(uint32, tag = "1")]
    pub hearts: u32,
    /// How many times they have reported being caught.
    #[prost(uint32, tag = "2")]
    pub caught: u32,
    /// How many times the server saw a wave go through them, and heard nothing of it.
    #[prost(uint32, tag = "3")]
    pub unreported: u32,
}

/// The state of the fight.
#[derive(Clone, PartialEq, Message)]
pub struct Arena {
    /// What the boss has left.
    #[prost(uint32, tag = "1")]
    pub boss_health: u32,
    /// What it had in all.
    #[prost(uint32, tag = "2")]
    pub boss_full_health: u32,
    /// The boss takes more damage before this tick, because a wave was sealed.
    #[prost(uint64, tag = "3")]
    pub stunned_until: u64,
    /// How many waves have been sealed.
    #[prost(uint32, tag = "4")]
    pub waves_sealed: u32,
    /// Where each of the level's crystals is.
    #[prost(message, repeated, tag = "5")]
    pub crystals: Vec<CrystalPlace>,
}

/// Where a crystal is on its rail.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct CrystalPlace {
    /// The notch that it is in, or on its way to.
    #[prost(uint32, tag = "1")]
    pub notch: u32,
    /// The notch that it came from.
    #[prost(uint32, tag = "2")]
    pub from_notch: u32,
    /// The tick at which it gets there, and waves first feel it.
    #[prost(uint64, tag = "3")]
    pub arrives: u64,
}
