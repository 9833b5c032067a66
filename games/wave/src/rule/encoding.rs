//! What travels about a wave. Lengths are in millimetres, except in an [`AreaData`].

use glam::IVec2;
use prost::{Message, Oneof};

use super::segment::{Course, Place, Segment};
use super::terrain::{Area, Direction, Outlet};

/// An [`Area`], in centimetres.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct AreaData {
    #[prost(sint32, tag = "1")]
    left: i32,
    #[prost(sint32, tag = "2")]
    top: i32,
    #[prost(sint32, tag = "3")]
    right: i32,
    #[prost(sint32, tag = "4")]
    bottom: i32,
}

impl From<Area> for AreaData {
    fn from(area: Area) -> Self {
        let (min, max) = area.centimetres();
        Self {
            left: min.x,
            top: min.y,
            right: max.x,
            bottom: max.y,
        }
    }
}

impl AreaData {
    pub(crate) fn area(&self) -> Option<Area> {
        Area::from_centimetres(
            IVec2::new(self.left, self.top),
            IVec2::new(self.right, self.bottom),
        )
    }
}

/// All that a client needs to run a wave.
#[derive(Clone, PartialEq, Message)]
pub struct FlowSpawn {
    /// The index of the level's source.
    #[prost(uint32, tag = "1")]
    pub source: u32,
    /// How many segments it has.
    #[prost(uint32, tag = "2")]
    pub segments: u32,
    /// From one segment to the next, along their path.
    #[prost(int32, tag = "3")]
    pub spacing: i32,
    /// How far each goes in a step.
    #[prost(int32, tag = "4")]
    pub speed: i32,
    /// Where the crystals are.
    #[prost(message, repeated, tag = "5")]
    pub crystals: Vec<AreaData>,
}

/// Something that happens to a wave.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct FlowChange {
    /// What it is.
    #[prost(oneof = "FlowChangeKind", tags = "1, 2")]
    pub kind: Option<FlowChangeKind>,
}

/// The things that can happen to a wave.
#[derive(Clone, Copy, PartialEq, Oneof)]
pub enum FlowChangeKind {
    /// How far each segment now goes in a step.
    #[prost(int32, tag = "1")]
    Speed(i32),
    /// A crystal has moved.
    #[prost(message, tag = "2")]
    Crystal(CrystalMove),
}

/// Where a crystal now is.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct CrystalMove {
    #[prost(uint32, tag = "1")]
    pub(super) index: u32,
    #[prost(message, required, tag = "2")]
    pub(super) area: AreaData,
}

impl FlowChange {
    /// A new speed, in millimetres a step.
    pub fn speed(speed: i32) -> Self {
        Self {
            kind: Some(FlowChangeKind::Speed(speed)),
        }
    }

    /// A crystal's new place.
    pub fn crystal(index: usize, area: Area) -> Self {
        Self {
            kind: Some(FlowChangeKind::Crystal(CrystalMove {
                index: index as u32,
                area: area.into(),
            })),
        }
    }
}

/// A whole wave.
#[derive(Clone, PartialEq, Message)]
pub struct FlowState {
    #[prost(int32, tag = "1")]
    pub(super) spacing: i32,
    #[prost(int32, tag = "2")]
    pub(super) speed: i32,
    #[prost(message, repeated, tag = "3")]
    pub(super) crystals: Vec<AreaData>,
    /// [`NUMBERS_PER_SEGMENT`] for each segment, each as its difference from the same number of the
    /// segment before.
    #[prost(sint32, repeated, tag = "4")]
    pub(super) segments: Vec<i32>,
}

/// Its x and y, its direction, its heading, its place, and how far it is hidden for.
pub(super) const NUMBERS_PER_SEGMENT: usize = 6;

const FIRST_THRESHOLD: i32 = 4;

pub(super) fn encode_segments(segments: &[Segment]) -> Vec<i32> {
    let mut encoded = Vec::with_capacity(segments.len() * NUMBERS_PER_SEGMENT);
    let mut before = [0; NUMBERS_PER_SEGMENT];
    for &Segment {
        position,
        direction,
        heading,
        place,
        hidden_for,
        ..
    } in segments
    {
        let place = match place {
            Place::Source => 0,
            Place::Open => 1,
            Place::Passage => 2,
            Place::Sealed => 3,
            Place::Threshold(gate) => FIRST_THRESHOLD + i32::from(gate),
        };
        let numbers = [
            position.x,
            position.y,
            direction.into(),
            heading.into(),
            place,
            hidden_for,
        ];
        encoded.extend(
            numbers
                .iter()
                .zip(before)
                .map(|(number, before)| number - before),
        );
        before = numbers;
    }
    encoded
}

pub(super) fn decode_segments(
    encoded: &[[i32; NUMBERS_PER_SEGMENT]],
    course: Course,
) -> Option<Vec<Segment>> {
    let mut numbers = [0i32; NUMBERS_PER_SEGMENT];
    let decode = |differences: &[i32; NUMBERS_PER_SEGMENT]| {
        numbers = std::array::from_fn(|index| numbers[index].wrapping_add(differences[index]));
        let [x, y, direction, heading, place, hidden_for] = numbers;
        let outlet = Outlet {
            position: IVec2::new(x, y),
            direction: Direction::try_from(direction).ok()?,
        };
        let heading = Direction::try_from(heading)
            .ok()
            .filter(|heading| heading.is_level())?;
        let place = match place {
            0 => Place::Source,
            1 => Place::Open,
            2 => Place::Passage,
            3 => Place::Sealed,
            _ => {
                let gate = u16::try_from(place.checked_sub(FIRST_THRESHOLD)?).ok();
                Place::Threshold(
                    gate.filter(|&gate| usize::from(gate) < course.terrain.gates.len())?,
                )
            }
        };
        let is_sound = course.terrain.bounds.contains(outlet.position) && hidden_for >= 0;
        is_sound.then(|| Segment::new(outlet, heading, place, hidden_for, course))
    };
    encoded.iter().map(decode).collect()
}
