//! The step alone, with no room.

use glam::Vec2;
use tickwire_arena::{Arena, BALL, Controls, Disc, PLAYER, Pitch, Play};
use tickwire_room::{Body, EntityId, PredictedStep, SeatId, Transform};

fn player(id: u32, at: Vec2, controls: Controls) -> Body<Disc> {
    let mut body = Body::new(
        EntityId(id),
        PLAYER,
        Some(SeatId(id)),
        Transform::at(at),
        Disc::default(),
    );
    body.input = controls.into();
    body
}

fn ball(id: u32, transform: Transform) -> Body<Disc> {
    Body::new(EntityId(id), BALL, None, transform, Disc::default())
}

fn running(run: Vec2) -> Controls {
    Controls {
        run,
        ..Controls::default()
    }
}

fn play(bodies: &mut [Body<Disc>], ticks: u64) -> Vec<Play> {
    let pitch = Pitch::default();
    let events = (1..=ticks).flat_map(|tick| PredictedStep::<Arena>::run(&pitch, tick, 60, bodies));
    events.map(|(_, play)| play).collect()
}

#[test]
fn a_player_pushes_another_along() {
    let mut bodies = [
        player(1, Vec2::ZERO, running(Vec2::X)),
        player(2, Vec2::X * 3.0, Controls::default()),
    ];
    play(&mut bodies, 90);
    let [pusher, pushed] = bodies.map(|body| body.transform.position.x);
    assert!(pushed > 4.0 && pushed - pusher > 1.1, "{pusher} {pushed}");
}

#[test]
fn a_scrum_comes_out_the_same_whatever_order_its_bodies_are_given_in() {
    let toward_middle = |id| {
        let at = Vec2::from_angle(id as f32) * 2.0;
        player(id, at, running(-at))
    };
    let mut forwards: Vec<_> = (1..=6).map(toward_middle).collect();
    forwards.push(ball(7, Transform::default()));
    let mut backwards: Vec<_> = forwards.iter().rev().cloned().collect();
    assert!(play(&mut forwards, 120).contains(&Play::Touch));
    play(&mut backwards, 120);
    assert_eq!(forwards, backwards);
}

#[test]
fn the_fastest_ball_stays_inside_the_walls() {
    for degrees in (0..360).step_by(7) {
        let velocity = Vec2::from_angle((degrees as f32).to_radians()) * 1_000.0;
        let mut bodies = [ball(1, Transform::default().moving(velocity))];
        play(&mut bodies, 300);
        let at = bodies[0].transform.xy().abs();
        let in_goal =
            at.y < Pitch::GOAL_HALF_WIDTH && at.x < Pitch::HALF_SIZE.x + Pitch::GOAL_DEPTH;
        assert!(
            at.cmplt(Pitch::HALF_SIZE).all() || in_goal,
            "{degrees}: {at}"
        );
    }
}

#[test]
fn dashing_at_every_tick_gives_one_dash_in_two_seconds() {
    let controls = Controls {
        dash: true,
        ..running(Vec2::ONE)
    };
    let plays = play(&mut [player(1, Vec2::ZERO, controls)], 240);
    assert_eq!(plays, [Play::Dash, Play::Dash]);
}
