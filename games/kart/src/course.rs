//! A track as it is raced: its barriers, grid, checkpoints and item boxes.

use glam::Vec2;
use tickwire_maps::{Track, TrackPosition};
use tickwire_wire::Transform;

use crate::corridor::{Corridor, Spot};

const CHECKPOINT_SPACING: f32 = 100.0;
const BOX_ROW_SPACING: f32 = 400.0;
const GRID_SPACING: f32 = 4.0;

/// A track with what the game puts on it. Both ends work it out from the track alone.
#[derive(Clone, Debug)]
pub struct Course {
    track: Track,
    corridor: Corridor,
}

impl Course {
    /// The metres of grass between each edge of the road and its barrier.
    pub const VERGE: f32 = 3.0;
    /// How near a kart must pass to an item box.
    pub const BOX_RADIUS: f32 = 1.2;

    /// Lays out a track.
    pub fn new(track: Track) -> Self {
        Self {
            corridor: Corridor::new(&track),
            track,
        }
    }

    /// The course whose track a room sent as its map.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, tickwire_maps::Error> {
        Track::from_bytes(bytes).map(Self::new)
    }

    /// The road.
    pub fn track(&self) -> &Track {
        &self.track
    }

    /// How many checkpoints a lap has, evenly spaced. The last is the finish line.
    pub fn checkpoints(&self) -> u32 {
        (self.track.length() / CHECKPOINT_SPACING).ceil() as u32
    }

    /// The metres from one checkpoint to the next.
    pub fn checkpoint_spacing(&self) -> f32 {
        self.track.length() / self.checkpoints() as f32
    }

    /// Where the item boxes are.
    pub fn boxes(&self) -> impl Iterator<Item = Vec2> {
        self.box_rows()
            .flat_map(|row| self.box_offsets(row).map(|offset| self.beside(row, offset)))
    }

    /// The point `offset` metres to the left of the centre line, at a distance along it.
    pub fn beside(&self, distance: f32, offset: f32) -> Vec2 {
        self.track.point_at(distance).position + self.track.direction_at(distance).perp() * offset
    }

    /// Where a position is, given the distance at which it was last seen; or `None` if it is
    /// outside the barriers of all the road within `reach` of that. Where roads cross or run side
    /// by side, the one nearest along the lap wins.
    pub fn find(&self, position: Vec2, last_seen: f32, reach: f32) -> Option<TrackPosition> {
        let spot =
            self.corridor
                .search(position, last_seen, reach.min(self.track.length() / 2.0))?;
        Some(self.track.locate_near(position, spot.distance, Self::VERGE))
    }

    pub(crate) fn corridor(&self) -> &Corridor {
        &self.corridor
    }

    /// A place on the starting grid, counted from 0, and where that is in the lap before the first.
    pub(crate) fn grid_slot(&self, slot: usize) -> (Transform, Spot) {
        let distance = -GRID_SPACING * (slot + 1) as f32;
        let [right, _, left] = self.box_offsets(distance);
        let position = self.beside(distance, if slot.is_multiple_of(2) { left } else { right });
        // Beside a sharp corner of a lopsided road, that can be past the barrier.
        let spot = self
            .corridor
            .follow(position, self.corridor.stretch_at(distance));
        let position = position + spot.outwards * (spot.clearance - Self::VERGE / 2.0).min(0.0);
        let transform =
            Transform::at(position).facing(self.track.direction_at(distance).to_angle());
        (transform, self.corridor.follow(position, spot.stretch))
    }

    /// Whether a kart that went from one place to another drove through an item box.
    pub(crate) fn passes_box(&self, from: &TrackPosition, to: &TrackPosition) -> bool {
        let advance = self.track.gap(from.distance, to.distance);
        self.box_rows().any(|row| {
            let ahead = self.track.gap(from.distance, row);
            let offset = from.offset + (to.offset - from.offset) * ahead / advance;
            let touches = |centre: &f32| (centre - offset).abs() <= Self::BOX_RADIUS;
            ahead > 0.0 && ahead <= advance && self.box_offsets(row).iter().any(touches)
        })
    }

    fn box_rows(&self) -> impl Iterator<Item = f32> + use<> {
        let rows = (self.track.length() / BOX_ROW_SPACING).round().max(1.0);
        let spacing = self.track.length() / rows;
        (0..rows as u32).map(move |row| (row as f32 + 0.5) * spacing)
    }

    fn box_offsets(&self, distance: f32) -> [f32; 3] {
        let point = self.track.point_at(distance);
        [0.2, 0.5, 0.8]
            .map(|share| (point.width_left + point.width_right) * share - point.width_right)
    }
}
