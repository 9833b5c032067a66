//! A smooth line from the grid to the finish, and the search for the quickest one for a car.

use glam::Vec2;
use rand::RngExt;
use tickwire_client::BotRng;
use tickwire_kart::Course;

use super::plan::{Car, Waypoint, speeds};

/// The metres of road between the control points of a line's B-spline.
const SPACING: f32 = 6.0;
/// The waypoints for each control point while a line is improved, and when it is driven.
const COARSE: usize = 3;
const FINE: usize = 12;
/// A change of line is timed from this many control points before it to this many after: to brake,
/// and to speed up.
const BEFORE: usize = 12;
const AFTER: usize = 30;
/// How far a line runs on past the finish, so that even a rare report comes from beyond it.
const RUN_OFF: f32 = 200.0;

/// A cut across the road.
#[derive(Clone, Copy)]
struct Section {
    centre: Vec2,
    left: Vec2,
    width_left: f32,
    width_right: f32,
}

#[derive(Clone)]
pub struct Line {
    /// `FINE` of them for each control point.
    sections: Vec<Section>,
    points: Vec<Vec2>,
}

impl Line {
    /// The line that keeps as far from the centre as the grid is, for a race of this many laps.
    pub fn from_grid(course: &Course, grid: Vec2, laps: u32) -> Self {
        let track = course.track();
        let start = track.gap(0.0, track.locate_near(grid, 0.0, 40.0).distance);
        let count = ((laps as f32 * track.length() + RUN_OFF - start) / SPACING) as usize;
        let section = |index: usize| {
            let distance = start + index as f32 * SPACING / FINE as f32;
            let point = track.point_at(distance);
            let left = track.direction_at(distance).perp();
            Section {
                centre: point.position,
                left,
                width_left: point.width_left,
                width_right: point.width_right,
            }
        };
        let sections: Vec<_> = (0..count * FINE).map(section).collect();
        let aside = grid - sections[0].centre;
        let fading = |(index, section): (usize, &Section)| {
            section.centre + aside * (1.0 - index as f32 / 8.0).max(0.0)
        };
        let points = sections
            .iter()
            .step_by(FINE)
            .enumerate()
            .map(fading)
            .collect();
        Self { sections, points }
    }

    pub fn waypoints(&self) -> Vec<Waypoint> {
        self.sample(0, self.points.len() - 2, FINE)
    }

    /// Bends the line at random, this many times for each control point, and keeps what is quicker
    /// for a car that goes at most `beyond_edge` metres off the road.
    pub fn improved(mut self, car: &Car, beyond_edge: f32, tries: usize, rng: &mut BotRng) -> Self {
        let spans = self.points.len() - 2;
        for round in 0..tries / 10 {
            let entry_speeds = speeds(&self.sample(0, spans, COARSE), car, 0.0);
            // Broad strokes come first.
            let boldness = 1.0 - round as f32 * 10.0 / tries as f32;
            for middle in 1..spans {
                let first = middle.saturating_sub(2 * BEFORE);
                let last = (middle + BEFORE + AFTER).min(spans);
                let cost = |line: &Self| {
                    let waypoints = line.sample(first, last, COARSE);
                    let trespass = waypoints
                        .iter()
                        .map(|waypoint| (waypoint.beyond_edge - beyond_edge).max(0.0));
                    seconds(&waypoints, car, entry_speeds[first * COARSE]) + trespass.sum::<f32>()
                };
                let mut best = cost(&self);
                for _ in 0..10 {
                    let reach = rng.random_range(2..=BEFORE);
                    let metres = rng.random_range(-1.0_f32..1.0).powi(3)
                        * reach as f32
                        * (0.02 + 0.3 * boldness);
                    self.bend(middle, reach, metres);
                    let bent = cost(&self);
                    if bent < best {
                        best = bent;
                    } else {
                        self.bend(middle, reach, -metres);
                    }
                }
            }
        }
        self
    }

    /// Moves the line to the left at one control point, fading out over `reach` more to each side.
    /// The grid stays.
    fn bend(&mut self, middle: usize, reach: usize, metres: f32) {
        for index in middle.saturating_sub(reach).max(1)..(middle + reach).min(self.points.len()) {
            let away = index.abs_diff(middle) as f32 / reach as f32;
            self.points[index] +=
                self.sections[index * FINE].left * metres * (1.0 - away * away).powi(3);
        }
    }

    fn sample(&self, first: usize, last: usize, each: usize) -> Vec<Waypoint> {
        let mut waypoints = Vec::with_capacity((last - first) * each);
        for span in first..last {
            let [b, c, d] = [0, 1, 2].map(|ahead| self.points[span + ahead]);
            // A mirrored point before the first makes the curve start on the grid.
            let a = if span == 0 {
                2.0 * b - c
            } else {
                self.points[span - 1]
            };
            let start = (a + 4.0 * b + c) / 6.0;
            let slope = (c - a) / 2.0;
            let bend = a - 2.0 * b + c;
            let twist = d - a + 3.0 * (b - c);
            for part in 0..each {
                let t = part as f32 / each as f32;
                let position = start + t * (slope + t * (bend / 2.0 + t * twist / 6.0));
                let (direction, rate) =
                    (slope + t * (bend + t * twist / 2.0)).normalize_and_length();
                let section = &self.sections[span * FINE + part * FINE / each];
                let offset = (position - section.centre).dot(section.left);
                waypoints.push(Waypoint {
                    position,
                    direction,
                    curvature: direction.perp_dot(bend + t * twist) / (rate * rate),
                    beyond_edge: (offset - section.width_left).max(-offset - section.width_right),
                });
            }
        }
        waypoints
    }
}

fn seconds(waypoints: &[Waypoint], car: &Car, entry_speed: f32) -> f32 {
    let speeds = speeds(waypoints, car, entry_speed);
    let legs = waypoints.windows(2).zip(speeds.windows(2));
    legs.map(|(ends, speeds)| {
        ends[0].position.distance(ends[1].position) / speeds[0].midpoint(speeds[1])
    })
    .sum()
}
