//! A track as it is raced: its barriers, grid, checkpoints and item boxes.

use glam::Vec2;
use tickwire_maps::{Track, TrackPosition};
use tickwire_wire::Transform;

const CHECKPOINT_SPACING: f32 = 100.0;
const BOX_ROW_SPACING: f32 = 400.0;
const GRID_SPACING: f32 = 4.0;
/// How far along the track a kart is first looked for.
const FIRST_REACH: f32 = 10.0;
/// How far past a barrier a position still counts as inside it, for rounding.
const BARRIER_TOLERANCE: f32 = 0.5;

/// A track with what the game puts on it. Both ends work it out from the track alone.
#[derive(Clone, Debug)]
pub struct Course {
    track: Track,
    /// For each point and then the lap's end: its distance, and the least that any kart drives to get there.
    marks: Vec<(f32, f32)>,
}

impl Course {
    /// The metres of grass between each edge of the road and its barrier.
    pub const VERGE: f32 = 3.0;
    /// How near a kart must pass to an item box.
    pub const BOX_RADIUS: f32 = 1.2;

    /// Lays out a track.
    pub fn new(track: Track) -> Self {
        let gates: Vec<_> = barriers(&track).collect();
        let points = track.points();
        let mut marks = vec![(0.0, 0.0)];
        for (index, next) in (0..points.len()).zip((1..points.len()).chain([0])) {
            let (distance, least) = marks[index];
            let length = points[index].position.distance(points[next].position);
            marks.push((distance + length, least + between(gates[index], gates[next])));
        }
        Self { track, marks }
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
        self.box_rows().flat_map(|row| self.box_offsets(row).map(|offset| self.beside(row, offset)))
    }

    /// The point `offset` metres to the left of the centre line, at a distance along it.
    pub fn beside(&self, distance: f32, offset: f32) -> Vec2 {
        self.track.point_at(distance).position + self.track.direction_at(distance).perp() * offset
    }

    /// Where a position is, given the distance at which it was last seen; or `None` if it is outside the barriers of
    /// all the road within `reach` of that. Where roads cross or run side by side, the one nearest along the lap wins.
    pub fn find(&self, position: Vec2, last_seen: f32, reach: f32) -> Option<TrackPosition> {
        let reach = reach.min(self.track.length() / 2.0);
        let mut reaches = std::iter::successors(Some(FIRST_REACH), |tried| (*tried < reach).then_some(tried * 2.0));
        reaches.find_map(|reach| {
            let place = self.track.locate_near(position, last_seen, reach);
            // A search that ran into the end of its reach has not found the nearest point yet.
            let settled = self.track.gap(last_seen, place.distance).abs() < reach - 0.01;
            (settled && clearance(&place) >= -BARRIER_TOLERANCE).then_some(place)
        })
    }

    /// No way between the barriers from one distance to another is shorter than this.
    pub(crate) fn least_path(&self, from: f32, to: f32) -> f32 {
        let (first, last) = if self.track.gap(from, to) >= 0.0 { (from, to) } else { (to, from) };
        let least = |index: usize| self.marks[index.min(self.marks.len() - 1)].1;
        let after = |distance: f32| self.marks.partition_point(|(mark, _)| *mark <= distance);
        let lap = if last < first { least(usize::MAX) } else { 0.0 };
        (lap + least(after(last).saturating_sub(1)) - least(after(first))).max(0.0)
    }

    /// A place on the starting grid, counted from 0, and its distance, which is negative.
    pub(crate) fn grid_slot(&self, slot: usize) -> (Transform, f32) {
        let distance = -GRID_SPACING * (slot + 1) as f32;
        let [right, _, left] = self.box_offsets(distance);
        let position = self.beside(distance, if slot.is_multiple_of(2) { left } else { right });
        (Transform::at(position).facing(self.track.direction_at(distance).to_angle()), distance)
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
        [0.2, 0.5, 0.8].map(|share| (point.width_left + point.width_right) * share - point.width_right)
    }
}

/// The metres from a place to the nearer barrier: negative beyond it.
pub(crate) fn clearance(place: &TrackPosition) -> f32 {
    Course::VERGE - place.beyond_edge()
}

fn barriers(track: &Track) -> impl Iterator<Item = (Vec2, Vec2)> {
    track.edges().map(|(left, right)| {
        let verge = (left - right).normalize_or_zero() * Course::VERGE;
        (left + verge, right - verge)
    })
}

/// The least distance between two line segments.
fn between(a: (Vec2, Vec2), b: (Vec2, Vec2)) -> f32 {
    let splits = |(from, to): (Vec2, Vec2), (p, q): (Vec2, Vec2)| {
        (to - from).perp_dot(p - from) * (to - from).perp_dot(q - from) < 0.0
    };
    if splits(a, b) && splits(b, a) {
        return 0.0;
    }
    let to_segment = |(point, (from, to)): (Vec2, (Vec2, Vec2))| {
        let share = (point - from).dot(to - from) / from.distance_squared(to).max(f32::MIN_POSITIVE);
        point.distance(from.lerp(to, share.clamp(0.0, 1.0)))
    };
    [(a.0, b), (a.1, b), (b.0, a), (b.1, a)].into_iter().map(to_segment).fold(f32::INFINITY, f32::min)
}
