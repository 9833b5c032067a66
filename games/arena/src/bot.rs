//! A footballer that is a program. It sees what a person would, and decides about six times a second.

use std::ops::Range;

use glam::Vec2;
use rand::RngExt;
use tickwire_client::{Bot, BotRng, Entity, Replica};

use crate::{Arena, BALL, BALL_RADIUS, Controls, PLAYER, PLAYER_RADIUS, Pitch, Side};

const SECONDS_TO_DECIDE: Range<f32> = 0.12..0.22;
const SECONDS_TO_DASH: Range<f32> = 2.5..4.0;
/// A thumb is never quite steady, in radians.
const WOBBLE: f32 = 0.08;
/// From this near, it winds up for a kick.
const WIND_UP_DISTANCE: f32 = 4.0;
/// It eases off within this distance of where it wants to stand.
const ARRIVAL_DISTANCE: f32 = 1.5;

/// Plays [`Arena`]. The nearest of a side goes for the ball, the hindmost of the rest keeps goal, and
/// the other waits for a rebound.
pub struct ArenaBot {
    pitch: Pitch,
    controls: Controls,
    seconds_to_decide: f32,
    seconds_to_dash: f32,
}

/// The match as one player sees it.
struct View {
    side: Side,
    here: Vec2,
    is_free_to_move: bool,
    /// Where the ball will be by about the time that this player could reach it.
    ball: Vec2,
    mates: Vec<Vec2>,
    /// The part of the goal that its keeper leaves most open.
    target: Vec2,
}

impl Bot for ArenaBot {
    type Schema = Arena;

    const LAB_SCENE: &'static str = r#"time_limit = "55s""#;

    fn new(rng: &mut BotRng) -> Self {
        Self {
            pitch: Pitch::default(),
            controls: Controls::default(),
            seconds_to_decide: 0.0,
            seconds_to_dash: rng.random_range(SECONDS_TO_DASH),
        }
    }

    fn frame(&mut self, replica: &mut Replica<Arena>, dt: f32, rng: &mut BotRng) {
        self.seconds_to_decide -= dt;
        self.seconds_to_dash -= dt;
        if self.seconds_to_decide <= 0.0
            && let Some(view) = View::of(replica)
        {
            self.seconds_to_decide = rng.random_range(SECONDS_TO_DECIDE);
            self.controls = view.decide();
            let wobble = Vec2::from_angle(rng.random_range(-WOBBLE..WOBBLE));
            self.controls.run = wobble.rotate(self.controls.run);
            if self.seconds_to_dash <= 0.0 && view.is_free_to_move {
                self.seconds_to_dash = rng.random_range(SECONDS_TO_DASH);
                self.controls.dash = true;
            }
        }
        replica.step(&self.pitch, self.controls.into());
        self.controls.dash = false;
    }
}

impl View {
    fn of(replica: &Replica<Arena>) -> Option<Self> {
        let own = replica.own_entity()?;
        let side = own.state().side();
        let here = own.transform().xy();
        let ball = replica
            .entities()
            .find(|entity| entity.kind() == BALL)?
            .transform();
        let seconds_away = (here.distance(ball.xy()) / 12.0).min(0.6);
        let ahead = ball.xy() + ball.velocity.truncate() * seconds_away;
        let others = |of: Side| {
            let is_other = move |entity: &&Entity<Arena>| {
                entity.kind() == PLAYER && !entity.is_own() && entity.state().side() == of
            };
            replica
                .entities()
                .filter(is_other)
                .map(|other| other.transform().xy())
        };
        Some(Self {
            side,
            here,
            is_free_to_move: own.drawn_at().tick(replica.info().tick_rate)
                >= own.state().moves_from,
            ball: within_pitch(ahead),
            mates: others(side).collect(),
            target: open_corner(side, ahead, others(side.opponent())),
        })
    }

    fn decide(&self) -> Controls {
        let own_goal = Pitch::target_of(self.side.opponent());
        let is_nearer = |mate: &Vec2, to: Vec2| mate.distance(to) < self.here.distance(to);
        let by_ball =
            |a: &&Vec2, b: &&Vec2| a.distance(self.ball).total_cmp(&b.distance(self.ball));
        let chaser = self
            .mates
            .iter()
            .min_by(by_ball)
            .filter(|mate| is_nearer(mate, self.ball));
        let mut free_mates = self.mates.iter().filter(|mate| Some(*mate) != chaser);
        let run = if chaser.is_none() {
            self.attack()
        } else if free_mates.any(|mate| is_nearer(mate, own_goal)) {
            self.go_to(Vec2::new(
                self.ball.x - 5.0 * self.side.forward(),
                -0.4 * self.ball.y,
            ))
        } else {
            self.go_to(own_goal.move_towards(self.ball, 3.5))
        };
        let to_ball = self.ball - self.here;
        let is_facing_forward = to_ball.normalize_or_zero().dot(self.aim()) > 0.3;
        Controls {
            run,
            kick: is_facing_forward && to_ball.length() < WIND_UP_DISTANCE,
            dash: false,
        }
    }

    /// The way from the ball to the goal that it attacks.
    fn aim(&self) -> Vec2 {
        (self.target - self.ball).normalize_or_zero()
    }

    /// Runs through the ball from behind, and round it if it is on the wrong side.
    fn attack(&self) -> Vec2 {
        let aim = self.aim();
        let from_ball = self.here - self.ball;
        let contact = PLAYER_RADIUS + BALL_RADIUS;
        let target = if from_ball.dot(aim) < 0.0 {
            self.ball - aim * (0.5 * from_ball.length()).min(contact)
        } else {
            let flank = aim.perp() * aim.perp_dot(from_ball).signum();
            self.ball + (flank * 1.3 - aim) * contact
        };
        (within_pitch(target) - self.here).normalize_or(aim)
    }

    fn go_to(&self, target: Vec2) -> Vec2 {
        ((within_pitch(target) - self.here) / ARRIVAL_DISTANCE).clamp_length_max(1.0)
    }
}

/// The corner of the goal that is further from the line between the ball and the keeper.
fn open_corner(side: Side, ball: Vec2, rivals: impl Iterator<Item = Vec2>) -> Vec2 {
    let goal = Pitch::target_of(side);
    let keeper = rivals.min_by(|a, b| a.distance(goal).total_cmp(&b.distance(goal)));
    let covered = keeper.map_or(0.0, |keeper| {
        (goal - ball).perp_dot(keeper - ball) * side.forward()
    });
    goal + Vec2::new(
        side.forward(),
        -0.65 * Pitch::GOAL_HALF_WIDTH * covered.signum(),
    )
}

fn within_pitch(point: Vec2) -> Vec2 {
    let reach = Pitch::HALF_SIZE - Pitch::WALL_RADIUS - BALL_RADIUS;
    point.clamp(-reach, reach)
}
