//! The pitch: its walls, its goals and where players start.

use glam::Vec2;

use crate::Side;

const CORNER: f32 = 3.0;
/// Blue's places at a kick-off. Orange's are opposite.
const FORMATION: [Vec2; 3] = [
    Vec2::new(-4.0, 0.0),
    Vec2::new(-9.0, 4.0),
    Vec2::new(-13.0, -2.0),
];

/// What never changes, and both ends have. It is centred on the origin.
#[derive(Clone, Debug)]
pub struct Pitch {
    outline: Vec<Vec2>,
}

impl Default for Pitch {
    fn default() -> Self {
        let Vec2 { x, y } = Self::HALF_SIZE;
        let right_end = [
            Vec2::new(x - CORNER, -y),
            Vec2::new(x, CORNER - y),
            Vec2::new(x, -Self::GOAL_HALF_WIDTH),
            Vec2::new(x + Self::GOAL_DEPTH, -Self::GOAL_HALF_WIDTH),
            Vec2::new(x + Self::GOAL_DEPTH, Self::GOAL_HALF_WIDTH),
            Vec2::new(x, Self::GOAL_HALF_WIDTH),
            Vec2::new(x, y - CORNER),
            Vec2::new(x - CORNER, y),
        ];
        let left_end = right_end.map(|point| -point);
        Self {
            outline: [right_end, left_end].concat(),
        }
    }
}

impl Pitch {
    /// From the centre to a goal line, and to a side wall.
    pub const HALF_SIZE: Vec2 = Vec2::new(18.0, 11.0);
    /// From the middle of a goal to a post.
    pub const GOAL_HALF_WIDTH: f32 = 4.0;
    /// From a goal line to the back of the net.
    pub const GOAL_DEPTH: f32 = 2.5;
    /// How far a wall reaches on each side of its line.
    pub const WALL_RADIUS: f32 = 0.3;

    /// The line of the walls, as a closed shape that takes in both goals.
    pub fn outline(&self) -> &[Vec2] {
        &self.outline
    }

    /// The ends of each wall.
    pub fn walls(&self) -> impl Iterator<Item = (Vec2, Vec2)> {
        let corners = self.outline.iter().copied();
        corners.clone().zip(corners.cycle().skip(1))
    }

    /// The middle of the goal that a side attacks.
    pub fn target_of(side: Side) -> Vec2 {
        Vec2::X * Self::HALF_SIZE.x * side.forward()
    }

    /// Where the `nth` player of a side stands at a kick-off.
    pub fn place_of(side: Side, nth: usize) -> Vec2 {
        let row = (nth / FORMATION.len() % 4) as f32;
        (FORMATION[nth % FORMATION.len()] - Vec2::Y * 2.0 * row) * side.forward()
    }
}
