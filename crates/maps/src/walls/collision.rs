//! Circles and rays against the walls. No position, however wild, makes these panic or run long.

use glam::{IVec2, Vec2};

use super::WallGrid;
use crate::Rect;

/// How far from a wall a sliding circle comes to rest, so that rounding does not leave it touching.
const SKIN_METRES: f32 = 0.001;

impl WallGrid {
    /// Whether a circle overlaps a wall or the outside.
    pub fn blocks_circle(&self, centre: Vec2, radius: f32) -> bool {
        self.is_wall(self.cell_at(centre))
            || self
                .walls_near(centre, radius)
                .any(|wall| wall.nearest(centre).distance_squared(centre) < radius * radius)
    }

    /// The same grid, with a wall also in each cell that the middle of a circle of this radius
    /// cannot be in.
    ///
    /// It errs towards open, so a circle's path never enters one of its walls.
    pub fn inflated(&self, radius: f32) -> Self {
        let clearance = radius - self.cell_size * std::f32::consts::FRAC_1_SQRT_2;
        let mut inflated = self.clone();
        for cell in self
            .cells()
            .filter(|&cell| clearance > 0.0 && self.blocks_circle(self.centre_of(cell), clearance))
        {
            inflated.build_wall(cell);
        }
        inflated
    }

    /// Whether a circle can go straight from `from` to `to` without overlapping a wall on the way.
    pub fn circle_can_pass(&self, from: Vec2, to: Vec2, radius: f32) -> bool {
        if self.blocks_circle(from, radius)
            || self.blocks_circle(to, radius)
            || !self.line_of_sight(from, to)
        {
            return false;
        }
        // With both ends and the middle line clear, only a wall's corner can still reach into the
        // circle's path.
        let stops = (from.distance(to) / self.cell_size).ceil().max(1.0);
        (0..=stops as u32)
            .flat_map(|stop| {
                self.walls_near(
                    from.lerp(to, stop as f32 / stops),
                    radius + self.cell_size / 2.0,
                )
            })
            .flat_map(Rect::corners)
            .all(|corner| distance_to_segment(corner, from, to) >= radius)
    }

    /// Where a circle ends up when it tries to move by `motion`, sliding along walls and round
    /// their corners.
    ///
    /// A circle that starts clear of the walls ends clear of them, and never passes through one.
    pub fn slide_circle(&self, from: Vec2, motion: Vec2, radius: f32) -> Vec2 {
        if !motion.is_finite() {
            return from;
        }
        let motion = motion.clamp_length_max(self.bounds().size().length());
        let longest_step = (radius / 2.0)
            .max(self.cell_size / 16.0)
            .min(self.cell_size / 2.0);
        let steps = (motion.length() / longest_step).ceil().max(1.0);
        let mut position = from;
        for _ in 0..steps as u32 {
            let next = self.pushed_clear(position + motion / steps, radius);
            if self.blocks_circle(next, radius) || !self.line_of_sight(position, next) {
                break;
            }
            position = next;
        }
        position
    }

    /// How far a ray goes before it meets a wall or the outside; `None` if it goes `max_distance`
    /// without.
    pub fn cast_ray(&self, from: Vec2, direction: Vec2, max_distance: f32) -> Option<f32> {
        let mut cell = self.cell_at(from);
        if self.is_wall(cell) {
            return Some(0.0);
        }
        let direction = direction.try_normalize()?;
        let step = direction.signum().as_ivec2();
        loop {
            let ground = self.span(cell, cell + 1);
            let to_edge = |axis: usize| {
                let edge = if step[axis] > 0 {
                    ground.max[axis]
                } else {
                    ground.min[axis]
                };
                if direction[axis] == 0.0 {
                    f32::INFINITY
                } else {
                    (edge - from[axis]) / direction[axis]
                }
            };
            // One axis at a time, so that a ray cannot slip between two walls that touch at a
            // corner.
            let axis = usize::from(to_edge(1) < to_edge(0));
            let distance = to_edge(axis).max(0.0);
            if distance > max_distance {
                return None;
            }
            cell[axis] += step[axis];
            if self.is_wall(cell) {
                return Some(distance);
            }
        }
    }

    /// Whether the straight line between two points meets no wall.
    pub fn line_of_sight(&self, from: Vec2, to: Vec2) -> bool {
        !self.is_wall(self.cell_at(to))
            && self.cast_ray(from, to - from, from.distance(to)).is_none()
    }

    /// Moves a circle out of the walls that it overlaps, nearest first so that the seams in a flat
    /// wall do not snag.
    fn pushed_clear(&self, mut centre: Vec2, radius: f32) -> Vec2 {
        const MOST_PUSHES: usize = 4;
        for _ in 0..MOST_PUSHES {
            let nearest = self
                .walls_near(centre, radius)
                .map(|wall| wall.nearest(centre))
                .min_by(|a, b| {
                    a.distance_squared(centre)
                        .total_cmp(&b.distance_squared(centre))
                });
            let Some(contact) =
                nearest.filter(|contact| contact.distance_squared(centre) < radius * radius)
            else {
                break;
            };
            centre = contact + (centre - contact).normalize_or_zero() * (radius + SKIN_METRES);
        }
        centre
    }

    /// The walls in the square that reaches `reach` from `centre`.
    fn walls_near(&self, centre: Vec2, reach: f32) -> impl Iterator<Item = Rect> {
        let first = self.cell_at(centre - reach);
        let last = self.cell_at(centre + reach);
        (first.y..=last.y)
            .flat_map(move |y| (first.x..=last.x).map(move |x| IVec2::new(x, y)))
            .filter(|&cell| self.is_wall(cell))
            .map(|cell| self.span(cell, cell + 1))
    }
}

fn distance_to_segment(point: Vec2, from: Vec2, to: Vec2) -> f32 {
    let along = (point - from).dot(to - from) / from.distance_squared(to).max(f32::MIN_POSITIVE);
    point.distance(from.lerp(to, along.clamp(0.0, 1.0)))
}
