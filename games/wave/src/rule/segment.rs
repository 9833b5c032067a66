//! One piece of a wave, and the five ways in which it turns.

use glam::IVec2;

use super::terrain::{Area, Direction, Outlet, Terrain};

/// One piece of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// Where it is, in millimetres. While it is out of sight, where it will come out.
    pub position: IVec2,
    /// The way that it moves.
    pub direction: Direction,
    /// Whether it is in the open.
    pub place: Place,
    /// Left or right: the way that it last went along a platform, and will go when it next lands.
    pub(super) heading: Direction,
    /// How far it has to go, out of sight, before it comes out.
    pub(super) hidden_for: i32,
    /// How far it can go before it must turn. This follows from the rest, and saves a search at
    /// every step.
    pub(super) clear_for: i32,
    /// What it has still to travel in this step. Zero between steps.
    unspent: i32,
}

/// Whether a [`Segment`] is in the open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Still to come out of its source.
    Source,
    /// Flowing, and a danger.
    Open,
    /// It has met the gate with this index, which takes it in at the start of the next step.
    Threshold(u16),
    /// On its way from a gate to that gate's exit.
    Passage,
    /// Taken in by a gate with no exit.
    Sealed,
}

/// Why a segment turns. Where two come at once, the first of these wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    /// It has flowed over a ledge.
    PlatformEnds,
    /// It lands on a platform. Meeting the side of one, or the underside, is the same turn.
    Platform,
    MapEdge,
    Crystal,
    Gate(u16),
}

/// All that a segment can meet.
#[derive(Clone, Copy)]
pub(super) struct Course<'a> {
    pub terrain: &'a Terrain,
    pub crystals: &'a [Area],
    /// How far it is from a gate to its exit.
    pub passage: i32,
}

impl Segment {
    pub(super) fn new(
        outlet: Outlet,
        heading: Direction,
        place: Place,
        hidden_for: i32,
        course: Course,
    ) -> Self {
        let Outlet {
            position,
            direction,
        } = outlet;
        let heading = if direction.is_level() {
            direction
        } else {
            heading
        };
        let mut segment = Self {
            position,
            direction,
            place,
            heading,
            hidden_for,
            clear_for: 0,
            unspent: 0,
        };
        segment.look_ahead(course);
        segment
    }

    pub(super) fn behind_by(self, distance: i32) -> Self {
        Self {
            hidden_for: self.hidden_for + distance,
            ..self
        }
    }

    /// Whether it is on the same path as `other`, and no more than `tolerance` from it.
    pub(super) fn is_within(&self, tolerance: i32, other: &Self) -> bool {
        let apart = self
            .position
            .manhattan_distance(other.position)
            .saturating_add(self.hidden_for.abs_diff(other.hidden_for));
        (self.place, self.direction, self.heading) == (other.place, other.direction, other.heading)
            && apart <= tolerance as u32
    }

    pub(super) fn look_ahead(&mut self, course: Course) {
        (self.clear_for, _) = self.next_turn(course);
    }

    /// Moves straight on, but not past the next turn: [`Self::take_turns`] spends whatever is left.
    pub(super) fn advance(&mut self, distance: i32) {
        self.unspent = distance;
        self.spend();
    }

    /// Spends the rest of the step's distance, over as many turns as it takes.
    pub(super) fn take_turns(&mut self, course: Course) {
        while self.unspent > 0 {
            let (_, turn) = self.next_turn(course);
            self.turn(turn, course);
            self.look_ahead(course);
            self.spend();
        }
    }

    /// If it has met a gate, sends it on to the exit or seals it away, and says so.
    pub(super) fn enter_gate(&mut self, course: Course) -> bool {
        let Place::Threshold(gate) = self.place else {
            return false;
        };
        match course.terrain.gates[usize::from(gate)].exit {
            Some(exit) => {
                *self = Self::new(exit, self.heading, Place::Passage, self.hidden_for, course)
            }
            None => (self.place, self.hidden_for) = (Place::Sealed, 0),
        }
        true
    }

    fn spend(&mut self) {
        let hidden = self.unspent.min(self.hidden_for);
        self.hidden_for -= hidden;
        self.unspent -= hidden;
        match self.place {
            Place::Sealed | Place::Threshold(_) => self.unspent = 0,
            _ if self.hidden_for > 0 => {}
            _ => {
                let straight = self.unspent.min(self.clear_for);
                self.place = Place::Open;
                self.position += self.direction.unit() * straight;
                self.clear_for -= straight;
                self.unspent -= straight;
            }
        }
    }

    /// The nearest turn ahead, and how far off it is. A crystal that is pushed onto a segment lets
    /// it flow out.
    fn next_turn(
        &self,
        Course {
            terrain, crystals, ..
        }: Course,
    ) -> (i32, Turn) {
        let from = self.position;
        let direction = self.direction;
        let meets = |area: &Area, turn| Some((area.distance_to_enter(from, direction)?, turn));
        let edge = (
            terrain.bounds.distance_within(from, direction),
            Turn::MapEdge,
        );
        let ledge = direction.is_level().then(|| {
            (
                terrain.distance_to_drop(from, direction),
                Turn::PlatformEnds,
            )
        });
        let platforms = terrain
            .platforms
            .iter()
            .filter_map(|platform| meets(platform, Turn::Platform));
        let crystals = crystals
            .iter()
            .filter_map(|crystal| meets(crystal, Turn::Crystal));
        let gates = terrain
            .gates
            .iter()
            .zip(0..)
            .filter_map(|(gate, index)| meets(&gate.area, Turn::Gate(index)));
        platforms
            .chain(crystals)
            .chain(gates)
            .chain(ledge)
            .fold(edge, Ord::min)
    }

    fn turn(&mut self, turn: Turn, course: Course) {
        match turn {
            Turn::PlatformEnds => self.direction = Direction::Falling,
            Turn::Platform | Turn::MapEdge if self.direction == Direction::Falling => {
                self.direction = self.heading
            }
            Turn::Platform | Turn::MapEdge | Turn::Crystal => {
                self.direction = self.direction.reversed()
            }
            Turn::Gate(gate) => {
                (self.place, self.hidden_for) = (Place::Threshold(gate), course.passage)
            }
        }
        if self.direction.is_level() {
            self.heading = self.direction;
        }
    }
}
