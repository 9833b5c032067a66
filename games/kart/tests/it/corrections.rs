//! What a viewer sees when a rival's reports stop, and when they come back.

use tickwire_client::{Drawing, SeatId, Transform};
use tickwire_kart::Kart;
use tickwire_lab::{Lab, LinkConditions};

use crate::support::ring::{self, Rail, report};
use crate::support::{SECOND, on_the_grid, own, starts_at};

/// One kart that laps the ring, and two viewers who stay on the grid.
struct Scene {
    lab: Lab<Kart>,
    rival: SeatId,
    viewers: [SeatId; 2],
    rail: Rail,
}

impl Scene {
    /// The rival is at 40 m/s, this many seconds before it passes the viewers.
    fn before_passing(seconds: f64) -> Self {
        let (lab, [rival, viewers @ ..]) =
            on_the_grid(&ring::mode("", ""), 1, [LinkConditions::new(50, 0, 0.0); 3]);
        let passes_at = starts_at(&lab) + 23 * SECOND;
        let rail = Rail::finishing_at(own(&lab, rival), passes_at);
        let mut scene = Self {
            lab,
            rival,
            viewers,
            rail,
        };
        scene.drive(passes_at.seconds_since(scene.lab.now()) - seconds);
        scene
    }

    fn drive(&mut self, seconds: f64) {
        let until = self.lab.now().plus_seconds(seconds);
        while self.lab.now() < until {
            self.lab.frame();
            let transform = self.rail.at(self.lab.last_frame_at(self.rival));
            report(&mut self.lab, self.rival, transform, 0.0);
        }
    }

    /// Changes how the second viewer draws karts.
    fn tune(&mut self, change: impl FnOnce(&mut Drawing)) {
        change(
            self.lab
                .replica_mut(self.viewers[1])
                .drawing_mut("kart")
                .unwrap(),
        );
    }

    /// The rival's reports are lost for long enough that it is drawn at rest, about 7 m short. They
    /// then arrive again.
    fn lose_reports(&mut self) {
        self.lab.blackout(self.rival, SECOND * 8 / 10);
        self.drive(1.0);
    }

    fn drawn(&self, viewer: usize) -> Transform {
        self.lab
            .replica(self.viewers[viewer])
            .entities()
            .find(|it| it.owner() == Some(self.rival))
            .unwrap()
            .transform()
    }

    fn truth(&self, viewer: usize) -> Transform {
        self.rail.at(self.lab.last_frame_at(self.viewers[viewer]))
    }

    fn snaps(&self) -> [u64; 2] {
        self.viewers
            .map(|viewer| self.lab.replica(viewer).stats().snaps)
    }
}

#[test]
fn a_silent_rival_is_carried_round_the_bend_for_a_capped_time_and_then_held() {
    let mut scene = Scene::before_passing(8.0);
    let last_heard = scene.lab.now();
    scene.lab.blackout(scene.rival, 3 * SECOND);
    scene.drive(0.6);
    assert!(scene.drawn(0).xy().distance(scene.truth(0).xy()) < 0.3);
    scene.drive(2.0);
    assert!(
        scene
            .drawn(0)
            .xy()
            .distance(scene.rail.at(last_heard.plus_seconds(0.75)).xy())
            < 3.0
    );
    assert_eq!(scene.drawn(0).velocity.length(), 0.0);
}

#[test]
fn the_same_error_snaps_near_a_viewer_and_blends_far_from_them() {
    let snaps = [1.0, 8.0].map(|seconds_away| {
        let mut scene = Scene::before_passing(seconds_away);
        scene.lose_reports();
        scene.snaps()
    });
    assert_eq!(snaps, [[1, 1], [0, 0]]);
}

#[test]
fn each_viewer_has_their_own_threshold_which_can_grow_with_speed() {
    let mut scene = Scene::before_passing(1.0);
    scene.tune(|drawing| drawing.snap_per_speed = 0.5);
    scene.lose_reports();
    assert_eq!(scene.snaps(), [1, 0]);
}

#[test]
fn position_rotation_and_velocity_are_smoothed_on_their_own_scales() {
    for slow in 0..3 {
        let mut scene = Scene::before_passing(8.0);
        scene.tune(|it| {
            *[
                &mut it.position_smoothing,
                &mut it.rotation_smoothing,
                &mut it.velocity_smoothing,
            ][slow] = 20.0
        });
        scene.lose_reports();
        scene.drive(0.3);
        let is_off = [0, 1].map(|viewer| {
            let (drawn, truth) = (scene.drawn(viewer), scene.truth(viewer));
            [
                drawn.position.distance(truth.position) > 0.3,
                drawn.rotation.angle_between(truth.rotation) > 0.01,
                drawn.velocity.distance(truth.velocity) > 2.0,
            ]
        });
        assert_eq!(is_off, [[false; 3], [0, 1, 2].map(|part| part == slow)]);
    }
}
