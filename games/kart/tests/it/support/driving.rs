//! How hard the bots drive, from the motion of their karts alone.

use glam::Vec2;
use tickwire_lab::LinkConditions;

use super::{Circuit, config, let_bot_drive, load, on_the_grid, own, starts_at};

const FRAMES_A_SECOND: f32 = 60.0;

/// Shares are of all frames.
#[derive(Debug, Default)]
pub struct Driving {
    pub share_at_40_m_s: f32,
    pub share_cornering_at_15_m_s2: f32,
    pub share_braking_at_10_m_s2: f32,
    pub share_sliding_by_10_degrees: f32,
    /// Sudden changes in how fast the rate of turn is changing.
    pub steering_steps_a_second: f32,
}

/// Four bots with no items, so that no boost helps them to their speed.
pub fn observe(circuit: Circuit, seconds: u32) -> Driving {
    let mode = load(&config(circuit, "", "laps = 100\nitems = false"));
    let (mut lab, seats) = on_the_grid(&mode, 1, [LinkConditions::default(); 4]);
    seats
        .into_iter()
        .for_each(|seat| let_bot_drive(&mut lab, seat));
    lab.run_for(starts_at(&lab).since(lab.now()));

    let frames = seconds as f32 * FRAMES_A_SECOND;
    let share = |holds: bool| f32::from(holds) / frames / seats.len() as f32;
    let mut driving = Driving::default();
    let mut last = seats.map(|seat| (own(&lab, seat), 0.0));
    for _ in 0..frames as u32 {
        lab.frame();
        for (seat, (before, last_twist)) in seats.into_iter().zip(&mut last) {
            let kart = own(&lab, seat);
            let (course, speed) = kart.velocity.truncate().normalize_and_length();
            let acceleration = (kart.velocity - before.velocity).truncate() * FRAMES_A_SECOND;
            let twist = (kart.angular_velocity - before.angular_velocity).z * FRAMES_A_SECOND;
            let slide = Vec2::from_angle(kart.heading())
                .angle_to(course)
                .abs()
                .to_degrees();
            driving.share_at_40_m_s += share(speed >= 40.0);
            driving.share_cornering_at_15_m_s2 +=
                share(course.perp_dot(acceleration).abs() >= 15.0);
            driving.share_braking_at_10_m_s2 += share(course.dot(acceleration) <= -10.0);
            driving.share_sliding_by_10_degrees += share(speed > 10.0 && slide >= 10.0);
            driving.steering_steps_a_second += share(
                (twist - *last_twist).abs() > 0.4
                    && (twist.abs() > last_twist.abs() || twist * *last_twist < 0.0),
            ) * FRAMES_A_SECOND;
            *before = kart;
            *last_twist = twist;
        }
    }
    driving
}
