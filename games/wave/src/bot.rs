//! A bot that steers waves into a sealing gate, hits the boss, and gets out of the water's way when
//! it notices it.

use glam::Vec2;
use rand::RngExt;
use tickwire_client::{Bot, BotRng, Replica, Rule};
use tickwire_maps::Rect;

use crate::character::{JUMP_HEIGHT, JUMP_LENGTH};
use crate::rule::{Condition, Flow, FlowSpawn, MAX_SPEED, Place, metres};
use crate::{Character, Controls, Level, Wave, WaveClient};

/// How far a trial wave is followed, in steps of [`MAX_SPEED`].
const TRIAL_STEPS: u32 = 200;
/// How near the water must be for a bot to run from it, in metres.
const ALARM: f32 = 4.0;
/// After hiding for this many seconds, a bot takes its chances for half as long.
const PATIENCE: f32 = 5.0;

/// Plays the fight as a fair player would, through a [`WaveClient`].
#[derive(Default)]
pub struct WaveBot {
    client: WaveClient,
    controls: Controls,
    /// The notches that the crystals were last seen in, and what to do about them.
    plan: Option<(Vec<usize>, Option<Shove>)>,
    /// Seconds until it next looks at the water, and whether it saw any coming when it last did.
    next_glance: f32,
    is_alarmed: bool,
    /// Seconds for which it has been hiding; below zero while it is being bold.
    hidden_for: f32,
}

/// A crystal to push, and which way.
#[derive(Clone, Copy)]
struct Shove {
    crystal: usize,
    right: bool,
}

impl Bot for WaveBot {
    type Schema = Wave;

    const LAB_SCENE: &'static str = "settings.practice = true";

    fn new(_: &mut BotRng) -> Self {
        Self::default()
    }

    fn frame(&mut self, replica: &mut Replica<Wave>, dt: f32, rng: &mut BotRng) {
        self.next_glance -= dt;
        if self.next_glance <= 0.0 {
            self.next_glance = rng.random_range(0.1..0.45);
            self.is_alarmed = self.hidden_for >= 0.0 && self.sees_water_coming();
        }
        self.hidden_for = match self.hidden_for + dt {
            waited if waited > PATIENCE => -PATIENCE / 2.0,
            waited if self.is_alarmed => waited,
            waited => waited.min(0.0),
        };
        self.controls = match self.client.condition() {
            Condition::Swept { .. } => Controls {
                jump: self.controls.jump ^ rng.random_bool((f64::from(dt) * 12.0).clamp(0.0, 1.0)),
                ..Controls::default()
            },
            _ => self.decide(replica).unwrap_or_default(),
        };
        // Sending fails only for a client that the room is about to drop, and a bot has nobody to
        // tell.
        self.client.frame(replica, self.controls).ok();
    }
}

impl WaveBot {
    fn sees_water_coming(&self) -> bool {
        let Some(&Character { feet, .. }) = self.client.character() else {
            return false;
        };
        let mut segments = self
            .client
            .waves()
            .objects()
            .flat_map(|(_, flow)| flow.segments().iter().step_by(5));
        segments.any(|segment| {
            let apart = metres(segment.position) - feet;
            segment.place == Place::Open
                && apart.x.abs() < ALARM
                && (-2.0..JUMP_HEIGHT).contains(&apart.y)
        })
    }

    fn decide(&mut self, replica: &Replica<Wave>) -> Option<Controls> {
        let level = self.client.level()?;
        let character = *self.client.character()?;
        let notches: Vec<_> = replica
            .shared()
            .crystals
            .iter()
            .map(|place| place.notch as usize)
            .collect();
        if self.plan.as_ref().is_none_or(|(seen, _)| *seen != notches) {
            self.plan = Some((notches.clone(), plan(level, &notches)));
        }
        // The first player who is still up minds the crystals.
        let minder = replica
            .players()
            .find(|player| player.state.hearts > 0)?
            .seat;
        let shove = self.plan.as_ref()?.1.filter(|_| minder == replica.seat());
        let target = match shove {
            Some(shove) => level.crystals_at(notches).nth(shove.crystal)?.rect(),
            None => level.boss.rect(),
        };

        if self.is_alarmed
            && let Some(refuge) = self.refuge(level, character.feet)
        {
            return Some(steer(level, character, refuge));
        }
        if !Character::can_reach(character.feet, target) {
            return Some(steer(
                level,
                character,
                Vec2::new(target.centre().x, target.max.y),
            ));
        }
        // A nudge turns it the way that it means to push.
        let turn = shove
            .filter(|shove| shove.right != character.faces_right)
            .map(|shove| if shove.right { 0.1 } else { -0.1 });
        Some(Controls {
            run: turn.unwrap_or(0.0),
            act: true,
            ..Controls::default()
        })
    }

    /// The nearest dry place that it is on or can jump to.
    fn refuge(&self, level: &Level, feet: Vec2) -> Option<Vec2> {
        let is_dry = |foothold: &Rect| {
            let above = Rect {
                min: foothold.min - Vec2::new(0.5, 3.0),
                max: foothold.max.with_y(foothold.min.y) + Vec2::X * 0.5,
            };
            let mut segments = self
                .client
                .waves()
                .objects()
                .flat_map(|(_, flow)| flow.segments().iter().step_by(5));
            !segments.any(|segment| {
                segment.place == Place::Open && above.contains(metres(segment.position))
            })
        };
        let in_reach = level
            .footholds()
            .filter(|foothold| (-0.1..JUMP_HEIGHT).contains(&(foothold.min.y - feet.y).abs()));
        let spots = in_reach
            .filter(is_dry)
            .map(|foothold| spot_on(foothold, feet.x));
        spots
            .filter(|spot| (spot.x - feet.x).abs() < JUMP_LENGTH)
            .min_by(|a, b| a.distance(feet).total_cmp(&b.distance(feet)))
    }
}

/// The push that leads soonest to waves being sealed, unless they will be as things are.
fn plan(level: &Level, notches: &[usize]) -> Option<Shove> {
    if notches.len() != level.crystals.len() || seals(level, notches) {
        return None;
    }
    let moves = level
        .crystals
        .iter()
        .enumerate()
        .flat_map(|(index, crystal)| (0..crystal.notches.len()).map(move |notch| (index, notch)));
    let works = |&(index, notch): &(usize, usize)| {
        let mut trial = notches.to_vec();
        trial[index] = notch;
        seals(level, &trial)
    };
    let (crystal, notch) = moves
        .filter(works)
        .min_by_key(|&(index, notch)| notch.abs_diff(notches[index]))?;
    Some(Shove {
        crystal,
        right: notch > notches[crystal],
    })
}

/// Whether a wave from the first source ends in a sealing gate.
fn seals(level: &Level, notches: &[usize]) -> bool {
    let crystals = level
        .crystals_at(notches.iter().copied())
        .map(Into::into)
        .collect();
    Flow::spawn(
        &level.terrain,
        &FlowSpawn {
            source: 0,
            segments: 1,
            spacing: 1,
            speed: 1,
            crystals,
        },
    )
    .is_some_and(|mut flow| {
        (0..TRIAL_STEPS).for_each(|_| flow.run_on(&level.terrain, MAX_SPEED));
        flow.is_sealed()
    })
}

/// Heads for a place to stand, climbing by the platform that is least out of the way.
fn steer(
    level: &Level,
    Character {
        feet,
        velocity,
        is_grounded,
        ..
    }: Character,
    goal: Vec2,
) -> Controls {
    let is_above = |y: f32| y < feet.y - 0.1;
    let detour = |spot: &Vec2| (spot.x - feet.x).abs() + (spot.x - goal.x).abs();
    let steps = level.footholds().filter(|foothold| {
        is_above(foothold.min.y) && foothold.min.y > (feet.y - JUMP_HEIGHT).max(goal.y - 0.1)
    });
    let step = steps
        .map(|foothold| spot_on(foothold, feet.x))
        .min_by(|a, b| detour(a).total_cmp(&detour(b)));
    let aim = step.filter(|_| is_grounded).unwrap_or(goal);

    let across = aim.x - feet.x;
    // On the way up it keeps to the line of its jump, or it would miss the platform that it jumped
    // for.
    let is_climbing = !is_grounded && velocity.y < 8.0 && is_above(goal.y);
    Controls {
        run: if is_climbing || across.abs() < 0.15 {
            0.0
        } else {
            across.signum()
        },
        jump: is_above(aim.y) && across.abs() < 0.3,
        drop: goal.y > feet.y + 0.1 && across.abs() < 2.0,
        act: false,
    }
}

/// The place on top of a foothold that is nearest to `x`, a little in from its ends.
fn spot_on(foothold: Rect, x: f32) -> Vec2 {
    let inset = (foothold.size().x / 2.0).min(0.5);
    Vec2::new(
        x.max(foothold.min.x + inset).min(foothold.max.x - inset),
        foothold.min.y,
    )
}
