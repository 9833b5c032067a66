//! Races of one kart in a real room: with a plan that is reported truly or falsely, or with the
//! real controls.

use std::time::Duration;

use glam::Vec2;
use tickwire_client::{SeatId, Transform};
use tickwire_kart::{Chassis, Cockpit, Controls, Kart};
use tickwire_lab::{Lab, LinkConditions};
use tickwire_room::Mode;

use super::plan::{Car, Plan};
use crate::support::{on_the_grid, refused, starts_at};

/// How a drive is told to the room.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reporting {
    /// The seconds between reports; 0 for every frame.
    pub interval: f64,
    pub outage: Option<Outage>,
    /// The share by which velocities are understated.
    pub modesty: f32,
    /// It claims the velocity that it had this many seconds ago.
    pub velocity_lag: f64,
    /// The seconds that its timestamps lose in each second.
    pub backdating: f64,
    /// The seconds by which its clock is ahead.
    pub head_start: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outage {
    pub excuse: Excuse,
    pub every: f64,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Excuse {
    /// It makes no reports.
    Silence,
    /// Its packets are lost.
    Blackout,
    /// It drops its connection, and resumes.
    Reconnection,
    /// It drops its connection, and comes back as a new client.
    Restart,
}

/// How a driver follows a plan with the real controls.
#[derive(Clone, Copy)]
pub struct Style {
    /// What the plan is made for.
    pub grip: f32,
    pub braking: f32,
    /// How many seconds ahead it steers for.
    pub foresight: f32,
    /// How hard it steers back to the line, and into line with it.
    pub stiffness: f32,
    pub damping: f32,
}

/// A finishing time, which is infinite for a kart that did not finish in time.
#[derive(Clone, Copy, Debug)]
pub struct Finish {
    pub seconds: f64,
    pub refused: u32,
}

pub fn grid(mode: &Mode) -> (Lab<Kart>, SeatId) {
    let (lab, [seat]) = on_the_grid(mode, 1, [LinkConditions::new(20, 0, 0.0)]);
    (lab, seat)
}

/// Reports a plan, with no physics, for at most `limit` seconds. When it is put back, it drives on
/// from there.
pub fn report(mode: &Mode, mut plan: Plan, car: &Car, reporting: &Reporting, limit: f64) -> Finish {
    let (mut lab, seat) = grid(mode);
    let start = starts_at(&lab);
    let mut set_off_at = start;
    let mut reported_at = start;
    let mut was_out = false;
    while finish(&lab, seat).seconds.is_infinite() && lab.now() < start.plus_seconds(limit) {
        lab.frame();
        let racing = lab.now().seconds_since(start);
        let outage = reporting
            .outage
            .filter(|outage| racing.max(0.0) % (outage.every + outage.seconds) > outage.every);
        if let Some(Outage {
            excuse, seconds, ..
        }) = reporting.outage.filter(|_| was_out != outage.is_some())
        {
            was_out = !was_out;
            match (excuse, was_out) {
                (Excuse::Blackout, true) => lab.blackout(seat, Duration::from_secs_f64(seconds)),
                (Excuse::Reconnection | Excuse::Restart, true) => lab.disconnect(seat),
                (Excuse::Reconnection, false) => lab.resume(seat),
                (Excuse::Restart, false) => lab.restart(seat).unwrap(),
                _ => {}
            }
        }
        let replica = lab.replica_mut(seat);
        let Some((now, kart)) = replica.now().zip(replica.own_entity()) else {
            continue;
        };
        let now = now.plus_seconds(reporting.head_start);
        let (placed, placed_at) = kart.received();
        if placed_at > set_off_at && placed == placed.stopped() {
            plan = plan.resumed_from(placed.xy(), now.seconds_since(set_off_at), car);
            set_off_at = now.max(placed_at);
        }
        let is_silent = outage.is_some_and(|outage| outage.excuse == Excuse::Silence);
        if is_silent || now < reported_at.plus_seconds(reporting.interval) {
            continue;
        }
        reported_at = now;
        let seconds = now.seconds_since(set_off_at);
        let velocity = plan.at(seconds - reporting.velocity_lag).1 * (1.0 - reporting.modesty);
        let transform = Transform::at(plan.at(seconds).0).moving(velocity);
        replica
            .report_move_at(
                kart.id(),
                transform,
                now.plus_seconds(-seconds * reporting.backdating),
            )
            .unwrap();
    }
    finish(&lab, seat)
}

/// Follows a plan with the throttle, the brake and the wheel.
pub fn drive(mode: &Mode, plan: Plan, style: Style, limit: f64) -> Finish {
    let (mut lab, seat) = grid(mode);
    let end = starts_at(&lab).plus_seconds(limit);
    let mut cockpit = Cockpit::default();
    let mut passed = 0;
    lab.drive(seat, move |replica, _, _| {
        let controls = cockpit
            .chassis()
            .map(|chassis| follow(&plan, &mut passed, chassis, &style));
        cockpit.drive(replica, controls.unwrap_or_default());
    });
    while finish(&lab, seat).seconds.is_infinite() && lab.now() < end {
        lab.frame();
    }
    finish(&lab, seat)
}

fn follow(plan: &Plan, passed: &mut usize, chassis: &Chassis, style: &Style) -> Controls {
    let last = plan.waypoints.len() - 1;
    let is_past = |index: usize| {
        (chassis.position - plan.waypoints[index].position).dot(plan.waypoints[index].direction)
            > 0.0
    };
    while *passed < last && is_past(*passed + 1) {
        *passed += 1;
    }
    let here = plan.waypoints[*passed];
    let speed = chassis.velocity.length();
    // Waypoints are half a metre apart.
    let ahead = |seconds: f32| (*passed + 1 + (2.0 * speed * seconds) as usize).min(last);
    let aside = here.direction.perp_dot(chassis.position - here.position);
    let course = if speed > 3.0 {
        chassis.velocity
    } else {
        Vec2::from_angle(chassis.heading)
    };
    let correction =
        -style.stiffness * aside / speed.max(6.0) - style.damping * here.direction.angle_to(course);
    let turn = speed * plan.waypoints[ahead(style.foresight)].curvature + correction;
    let spare_speed = plan.speeds[ahead(0.03)] - speed;
    Controls {
        throttle: 0.3 + 3.0 * spare_speed,
        steer: turn / chassis.full_lock(false),
        drift: false,
    }
}

fn finish(lab: &Lab<Kart>, seat: SeatId) -> Finish {
    let seconds = lab.room().player(seat).unwrap().state().finish_seconds;
    Finish {
        seconds: seconds.unwrap_or(f64::INFINITY),
        refused: refused(lab, seat),
    }
}
