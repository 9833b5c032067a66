//! The geometry of one drawn wall.

use glam::Vec2;

use crate::Rect;

/// Coordinates that differ by less than this many tiles are the same.
const TOLERANCE: f32 = 1e-3;

/// A filled polygon, or a line of no thickness.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outline {
    pub points: Vec<Vec2>,
    pub is_filled: bool,
}

impl Outline {
    pub fn map(&self, change: impl Fn(Vec2) -> Vec2) -> Self {
        Self {
            points: self.points.iter().copied().map(change).collect(),
            is_filled: self.is_filled,
        }
    }

    pub fn edges(&self) -> impl Iterator<Item = (Vec2, Vec2)> {
        let closing = self.points.first().filter(|_| self.is_filled);
        self.points
            .iter()
            .copied()
            .zip(self.points.iter().skip(1).chain(closing).copied())
    }

    pub fn bounds(&self) -> Rect {
        Rect::around(self.points.iter().copied()).unwrap_or(Rect {
            min: Vec2::ZERO,
            max: Vec2::ZERO,
        })
    }

    /// Whether it is a rectangle whose sides are level and upright.
    pub fn is_box(&self) -> bool {
        let is_corner = |corner: &Vec2| {
            self.points
                .iter()
                .any(|point| point.abs_diff_eq(*corner, TOLERANCE))
        };
        self.is_filled
            && self.points.len() == 4
            && self.is_rectilinear()
            && self.bounds().corners().iter().all(is_corner)
    }

    /// Whether each edge is level or upright.
    pub fn is_rectilinear(&self) -> bool {
        self.edges()
            .all(|(from, to)| (to - from).abs().min_element() < TOLERANCE)
    }

    /// Whether it is a box of whole tiles.
    pub fn is_on_grid(&self) -> bool {
        self.is_box()
            && self.bounds().size().min_element() > 0.5
            && self.points.iter().copied().all(is_whole)
    }
}

pub(crate) fn is_whole(point: Vec2) -> bool {
    point.abs_diff_eq(point.round(), TOLERANCE)
}
