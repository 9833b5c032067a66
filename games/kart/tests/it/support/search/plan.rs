//! The quickest drive along a line for a car with given limits.

use glam::Vec2;
use tickwire_kart::{Course, GRIP, TOP_SPEED};

#[derive(Clone, Copy)]
pub struct Waypoint {
    pub position: Vec2,
    pub direction: Vec2,
    /// Positive to the left.
    pub curvature: f32,
    pub beyond_edge: f32,
}

/// What a driver takes their kart to be capable of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Car {
    pub top_speed: f32,
    pub grip: f32,
    pub braking: f32,
    /// The grip that it has within a metre of a barrier, where the room must allow for a bump.
    pub grip_at_barriers: f32,
    /// Added to what the real engine gives, up to the grip, beyond which it would only be refused.
    pub extra_engine: f32,
    pub heeds_grass: bool,
    /// Where a bend needs more grip than there is, it covers less ground and claims the same speed.
    pub dawdles: bool,
}

impl Car {
    /// The limits that the manual gives.
    pub const REAL: Self = Self {
        top_speed: TOP_SPEED,
        grip: GRIP,
        braking: GRIP,
        grip_at_barriers: GRIP,
        extra_engine: 0.0,
        heeds_grass: true,
        dawdles: false,
    };

    fn grip_at(&self, waypoint: &Waypoint) -> f32 {
        if waypoint.beyond_edge > Course::VERGE - 1.0 {
            self.grip_at_barriers.max(self.grip)
        } else {
            self.grip
        }
    }

    /// The share of its grip that cornering leaves.
    fn spare_share(&self, waypoint: &Waypoint, speed: f32) -> f32 {
        (1.0 - (speed * speed * waypoint.curvature / self.grip_at(waypoint)).powi(2))
            .max(0.0)
            .sqrt()
    }

    fn gain(&self, waypoint: &Waypoint, speed: f32) -> f32 {
        let cornering = (speed * speed * waypoint.curvature.abs()).min(GRIP);
        let push = if self.heeds_grass && waypoint.beyond_edge > 0.0 && speed > 18.5 {
            -7.0 * (1.0 - cornering / GRIP)
        } else {
            (10.0 - 5.5 * speed / TOP_SPEED + self.extra_engine).min(GRIP)
        };
        let scrub = 0.07 * speed * (cornering / (speed + 1.5)).powi(2);
        (push - scrub).min(self.grip_at(waypoint) * self.spare_share(waypoint, speed))
    }
}

/// The highest speed at each waypoint.
pub fn speeds(waypoints: &[Waypoint], car: &Car, entry_speed: f32) -> Vec<f32> {
    let cornering = |waypoint: &Waypoint| {
        (car.grip_at(waypoint) / waypoint.curvature.abs())
            .sqrt()
            .min(car.top_speed)
    };
    let mut speeds: Vec<_> = waypoints.iter().map(cornering).collect();
    let reached = |speed: f32, gain: f32, index: usize| {
        let metres = waypoints[index]
            .position
            .distance(waypoints[index + 1].position);
        (speed * speed + 2.0 * gain * metres).max(0.01).sqrt()
    };
    speeds[0] = speeds[0].min(entry_speed);
    for index in 0..speeds.len() - 1 {
        let gain = car.gain(&waypoints[index], speeds[index]);
        speeds[index + 1] = speeds[index + 1].min(reached(speeds[index], gain, index));
    }
    for index in (0..speeds.len() - 1).rev() {
        let later = speeds[index + 1];
        let braking = car.braking * car.spare_share(&waypoints[index + 1], later);
        speeds[index] = speeds[index].min(reached(later, braking, index));
    }
    speeds
}

/// A drive from rest.
pub struct Plan {
    pub waypoints: Vec<Waypoint>,
    pub speeds: Vec<f32>,
    /// When it passes each waypoint.
    seconds: Vec<f64>,
}

impl Plan {
    pub fn new(waypoints: Vec<Waypoint>, car: &Car) -> Self {
        let speeds = speeds(&waypoints, car, 0.0);
        let mut seconds = vec![0.0];
        for (index, ends) in waypoints.windows(2).enumerate() {
            let leg = ends[0].position.distance(ends[1].position)
                / speeds[index].midpoint(speeds[index + 1]);
            let overload = speeds[index].powi(2) * ends[0].curvature.abs() / GRIP;
            let stretch = if car.dawdles { overload.max(1.0) } else { 1.0 };
            seconds.push(seconds[index] + f64::from(leg * stretch));
        }
        Self {
            waypoints,
            speeds,
            seconds,
        }
    }

    /// The last waypoint that it has passed after some seconds. It never passes the very last.
    pub fn passed(&self, seconds: f64) -> usize {
        self.seconds[1..self.seconds.len() - 1].partition_point(|at| *at <= seconds)
    }

    /// Its position and velocity after some seconds.
    pub fn at(&self, seconds: f64) -> (Vec2, Vec2) {
        let index = self.passed(seconds);
        let [from, to] = [self.waypoints[index], self.waypoints[index + 1]];
        let [start, end] = [self.speeds[index], self.speeds[index + 1]];
        let elapsed =
            (seconds - self.seconds[index]) / (self.seconds[index + 1] - self.seconds[index]);
        let elapsed = elapsed.clamp(0.0, 1.0) as f32;
        let speed = start + (end - start) * elapsed;
        let share = elapsed * (start + speed) / (start + end);
        (
            from.position.lerp(to.position, share),
            from.direction.lerp(to.direction, share).normalize() * speed,
        )
    }

    /// The rest of the drive, from a standstill at a position that it passed in its first
    /// `seconds`.
    pub fn resumed_from(&self, position: Vec2, seconds: f64, car: &Car) -> Self {
        let away = |index: &usize| self.waypoints[*index].position.distance(position);
        let lately = self.passed(seconds - 5.0)..=self.passed(seconds);
        let nearest = lately.min_by(|a, b| away(a).total_cmp(&away(b))).unwrap();
        let shift = position - self.waypoints[nearest].position;
        let rest = self.waypoints[nearest..]
            .iter()
            .enumerate()
            .map(|(passed, waypoint)| {
                let fading = (1.0 - passed as f32 / 100.0).max(0.0);
                Waypoint {
                    position: waypoint.position + shift * fading,
                    ..*waypoint
                }
            });
        Self::new(rest.collect(), car)
    }
}
