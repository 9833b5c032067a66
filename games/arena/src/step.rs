//! The step that both ends run: running, dashing, kicking and contact.

use glam::Vec2;
use tickwire_room::{Body, Predicted, PredictedStep, Transform};

use crate::physics::{self, Material, Slider};
use crate::{Arena, Controls, Disc, Pitch, Side};

/// The kind of a player's body.
pub const PLAYER: &str = "player";
/// The kind of the ball.
pub const BALL: &str = "ball";
/// In metres.
pub const PLAYER_RADIUS: f32 = 0.6;
/// In metres.
pub const BALL_RADIUS: f32 = 0.4;
/// The seconds from one dash to the next.
pub const DASH_COOLDOWN: f32 = 2.0;

/// The seconds for which players stand in their places.
const KICK_OFF_WAIT: f32 = 1.0;
const RUN_SPEED: f32 = 6.0;
const RUN_ACCELERATION: f32 = 16.0;
const DASH_SPEED: f32 = 11.0;
/// The furthest that the ball's centre can be from a kicker's.
const KICK_REACH: f32 = PLAYER_RADIUS + BALL_RADIUS + 0.3;
const KICK_SPEED: f32 = 15.0;
const KICK_COOLDOWN: f32 = 0.4;
/// The share of its speed that the ball loses in a second, and what it loses besides, so that it
/// stops.
const BALL_DRAG: f32 = 0.6;
const BALL_FRICTION: f32 = 0.3;
/// Slow enough that it cannot pass the middle of a wall in a tick.
const MAX_BALL_SPEED: f32 = 20.0;

const PLAYER_MATERIAL: Material = Material {
    radius: PLAYER_RADIUS,
    mass: 4.0,
    restitution: 0.1,
};
const BALL_MATERIAL: Material = Material {
    radius: BALL_RADIUS,
    mass: 1.0,
    restitution: 0.8,
};

/// What a step tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Play {
    /// A player has dashed.
    Dash,
    /// A player has kicked the ball.
    Kick,
    /// A player is in contact with the ball.
    Touch,
    /// The whole ball is over the line that this side attacks.
    Goal(Side),
}

impl Predicted for Arena {
    type World = Pitch;
    type StepEvent = Play;

    fn step(pitch: &Pitch, step: &mut PredictedStep<'_, Self>) {
        let clock = Clock {
            tick: step.tick,
            dt: step.dt,
        };
        for body in step.bodies.iter_mut() {
            line_up(body, clock);
        }
        let (mut balls, mut players): (Vec<_>, Vec<_>) =
            step.bodies.iter_mut().partition(|body| body.kind() == BALL);
        players.retain(|player| clock.tick >= player.state.moves_from);
        for player in &mut players {
            if run(player, clock) {
                step.events.push((player.id(), Play::Dash));
            }
        }
        for ball in &mut balls {
            // Kicks add up, so that no player wins a tackle by their id.
            let mut kicks = Vec2::ZERO;
            for player in &mut players {
                if let Some(direction) = kick(player, ball.transform.xy(), clock) {
                    kicks += direction;
                    step.events.push((player.id(), Play::Kick));
                }
            }
            roll(&mut ball.transform, kicks, clock.dt);
        }
        collide(pitch, step);
    }
}

#[derive(Clone, Copy)]
struct Clock {
    tick: u64,
    dt: f32,
}

impl Clock {
    fn tick_after(self, seconds: f32) -> u64 {
        self.tick + (seconds / self.dt).round() as u64
    }
}

fn line_up(body: &mut Body<Disc>, clock: Clock) {
    if body
        .state
        .lines_up_at
        .take_if(|at| *at <= clock.tick)
        .is_none()
    {
        return;
    }
    let place = match body.kind() {
        BALL => Vec2::ZERO,
        _ => Pitch::place_of(body.state.side(), body.state.place as usize),
    };
    body.teleport(Transform::at(place));
    body.state.moves_from = clock.tick_after(KICK_OFF_WAIT);
}

/// Returns whether the player dashed.
fn run(player: &mut Body<Disc>, clock: Clock) -> bool {
    let controls = Controls::from(player.input);
    let is_ready = clock.tick >= player.state.dashes_from;
    let dash = controls
        .run
        .try_normalize()
        .filter(|_| controls.dash && is_ready);
    let velocity = match dash {
        Some(direction) => {
            player.state.dashes_from = clock.tick_after(DASH_COOLDOWN);
            direction * DASH_SPEED
        }
        None => {
            let velocity = player.transform.velocity.truncate();
            velocity.move_towards(controls.run * RUN_SPEED, RUN_ACCELERATION * clock.dt)
        }
    };
    player.transform = player.transform.moving(velocity);
    dash.is_some()
}

/// The direction of the player's kick, if they make one.
fn kick(player: &mut Body<Disc>, ball: Vec2, clock: Clock) -> Option<Vec2> {
    let offset = ball - player.transform.xy();
    let is_ready = Controls::from(player.input).kick && clock.tick >= player.state.kicks_from;
    if !is_ready || offset.length() > KICK_REACH {
        return None;
    }
    player.state.kicks_from = clock.tick_after(KICK_COOLDOWN);
    offset.try_normalize()
}

fn roll(ball: &mut Transform, kicks: Vec2, dt: f32) {
    let velocity = if kicks == Vec2::ZERO {
        let velocity = ball.velocity.truncate();
        let slowing = BALL_DRAG * velocity.length() + BALL_FRICTION;
        velocity.move_towards(Vec2::ZERO, slowing * dt)
    } else {
        kicks * KICK_SPEED
    };
    *ball = ball.moving(velocity.clamp_length_max(MAX_BALL_SPEED));
}

fn collide(pitch: &Pitch, step: &mut PredictedStep<'_, Arena>) {
    let sliders = step.bodies.iter().map(|body| Slider {
        position: body.transform.xy(),
        velocity: body.transform.velocity.truncate(),
        material: if body.kind() == BALL {
            BALL_MATERIAL
        } else {
            PLAYER_MATERIAL
        },
    });
    let mut sliders: Vec<_> = sliders.collect();
    physics::advance(pitch, &mut sliders, step.dt);

    for (body, slider) in step.bodies.iter_mut().zip(sliders) {
        if body.kind() == BALL
            && let Some(side) = scorer_at(slider.position)
        {
            step.events.push((body.id(), Play::Goal(side)));
        }
        body.transform = Transform::at(slider.position).moving(slider.velocity);
    }
    for ball in step.bodies.iter().filter(|body| body.kind() == BALL) {
        let touches = |player: &&Body<Disc>| {
            let distance = player.transform.xy().distance(ball.transform.xy());
            player.kind() == PLAYER && distance <= PLAYER_RADIUS + BALL_RADIUS
        };
        let touching = step.bodies.iter().filter(touches);
        step.events
            .extend(touching.map(|player| (player.id(), Play::Touch)));
    }
}

fn scorer_at(ball: Vec2) -> Option<Side> {
    let is_over_line = |side: &Side| ball.x * side.forward() > Pitch::HALF_SIZE.x + BALL_RADIUS;
    let is_between_posts = ball.y.abs() < Pitch::GOAL_HALF_WIDTH;
    Side::ALL
        .into_iter()
        .find(is_over_line)
        .filter(|_| is_between_posts)
}
