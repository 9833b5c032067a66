//! A player for any relay room, whatever its kinds.

use std::collections::BTreeMap;

use glam::Vec2;
use rand::RngExt;
use tickwire_client::{Bot, BotRng, EntityId, Event, Kind, Replica, Time, Transform};

use crate::messages::command::Action;
use crate::messages::emit::Audience;
use crate::messages::{Finish, Standing, StartMatch};
use crate::{Command, PublicSettings, Relay};

const ROOM_ENTITIES: usize = 8;
/// It stays this near the origin, where a newcomer will see it.
const ROAM_METRES: f32 = 8.0;
const SPEED: f32 = 4.0;
const ACCELERATION: f32 = 6.0;
/// After a longer frame it falls behind, and does not leap.
const MAX_STEP_SECONDS: f32 = 0.1;
/// Between chores: longer than a round trip, so that it has seen what came of the last ones.
const CHORE_SECONDS: f64 = 2.0;

/// Spawns one entity of the first kind, walks about, and answers [`PING`](Self::PING) events.
///
/// As leader it also keeps eight entities of the first room kind moving, starts matches, and
/// finishes them on time.
#[derive(Debug, Default)]
pub struct RelayBot {
    goals: BTreeMap<EntityId, Vec2>,
    next_chores_at: Time,
}

impl Bot for RelayBot {
    type Schema = Relay;

    fn new(_: &mut BotRng) -> Self {
        Self::default()
    }

    fn frame(&mut self, replica: &mut Replica<Relay>, dt: f32, rng: &mut BotRng) {
        let Some(now) = replica
            .now()
            .filter(|_| replica.shared().leader_seat().is_some())
        else {
            return;
        };
        let mut commands = answers(replica);
        if now >= self.next_chores_at && replica.player(replica.seat()).is_some_and(|me| me.loaded)
        {
            self.next_chores_at = now.plus_seconds(CHORE_SECONDS);
            commands.extend(chores(replica, now, rng));
        }
        // Only a backlog refuses one, and chores come round again.
        commands
            .iter()
            .for_each(|command| _ = replica.send(command));
        self.walk(replica, dt.min(MAX_STEP_SECONDS), rng);
    }
}

impl RelayBot {
    /// The code of an event that the bot answers.
    pub const PING: u32 = 1;
    /// The code of its answer, which has the same body and goes to the sender alone.
    pub const PONG: u32 = 2;

    fn walk(&mut self, replica: &mut Replica<Relay>, dt: f32, rng: &mut BotRng) {
        self.goals
            .retain(|id, _| replica.entity(*id).is_some_and(|entity| entity.is_own()));
        let own = replica.entities().filter(|entity| entity.is_own());
        let steps = own.filter_map(|entity| {
            let kind = replica.kinds().nth(entity.kind_index())?;
            let from = entity.transform();
            let goal = self.goals.entry(entity.id()).or_insert(from.xy());
            if goal.distance(from.xy()) < roam(kind) / 8.0 {
                *goal = somewhere(kind, rng);
            }
            Some((entity.id(), step(kind, from, *goal, dt)))
        });
        for (entity, to) in steps.collect::<Vec<_>>() {
            // A step out of the kind's range is not taken, and the next one turns back.
            _ = replica.report_move(entity, to);
        }
    }
}

fn answers(replica: &mut Replica<Relay>) -> Vec<Command> {
    let pong = |event| match event {
        Event::Game {
            body:
                crate::Event {
                    sender,
                    code: RelayBot::PING,
                    body,
                },
            ..
        } => Some(Command::emit(
            Some(Audience::Seat(sender)),
            RelayBot::PONG,
            &body,
        )),
        _ => None,
    };
    std::iter::from_fn(|| replica.poll_event())
        .filter_map(pong)
        .collect()
}

/// The commands that bring the room to how the bot wants it.
fn chores(replica: &Replica<Relay>, now: Time, rng: &mut BotRng) -> Vec<Command> {
    let settings: PublicSettings = replica.settings().unwrap_or_default();
    let mut commands = top_up(
        replica,
        &settings.kinds,
        settings.quotas.entities_per_player.min(1),
        rng,
    );
    if replica.shared().leader_seat() == Some(replica.seat()) {
        commands.extend(top_up(
            replica,
            &settings.room_kinds,
            settings.quotas.room_entities.min(ROOM_ENTITIES),
            rng,
        ));
        if replica.match_id().is_none() {
            commands.push(Action::StartMatch(StartMatch {}).into());
        } else if replica.shared().ends_at().is_some_and(|end| now >= end) {
            commands.push(Action::Finish(by_nearness_to_origin(replica)).into());
        }
    }
    commands
}

/// Spawns entities of the first of these kinds until the bot owns as many as it wants.
fn top_up(
    replica: &Replica<Relay>,
    kinds: &[String],
    wanted: usize,
    rng: &mut BotRng,
) -> Vec<Command> {
    let Some(kind) = replica
        .kinds()
        .find(|kind| kinds.first() == Some(&kind.name))
    else {
        return Vec::new();
    };
    let owned = replica
        .entities()
        .filter(|entity| entity.is_own() && entity.kind() == kind.name)
        .count();
    (owned..wanted)
        .map(|_| Command::spawn(&kind.name, Transform::at(somewhere(kind, rng)), &[]))
        .collect()
}

/// A game to have a result of: whoever's first entity ends nearest to the origin wins.
fn by_nearness_to_origin(replica: &Replica<Relay>) -> Finish {
    let distances = replica.players().filter_map(|player| {
        let first = replica
            .entities()
            .find(|entity| entity.owner() == Some(player.seat))?;
        Some((first.transform().position.length(), player.seat))
    });
    let mut distances: Vec<_> = distances.collect();
    distances.sort_by(|a, b| a.0.total_cmp(&b.0));
    let standings = (1..).zip(distances).map(|(rank, (metres, seat))| Standing {
        seat: seat.0,
        rank,
        score: Some((f64::from(metres) * 100.0).round() / 100.0),
        stats_json: String::new(),
    });
    Finish {
        standings: standings.collect(),
        ..Finish::default()
    }
}

fn roam(kind: &Kind) -> f32 {
    ROAM_METRES.min(kind.range / 2.0)
}

fn somewhere(kind: &Kind, rng: &mut BotRng) -> Vec2 {
    Vec2::new(rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0)) * roam(kind)
}

fn step(kind: &Kind, from: Transform, goal: Vec2, dt: f32) -> Transform {
    let top_speed = SPEED.min(kind.max_speed.unwrap_or(f32::INFINITY) * 0.9);
    let wanted = ((goal - from.xy()) * 2.0).clamp_length_max(top_speed);
    let velocity = from
        .velocity
        .truncate()
        .move_towards(wanted, ACCELERATION * dt);
    Transform::at_3d(from.position + velocity.extend(0.0) * dt)
        .moving(velocity)
        .facing(velocity.to_angle())
}
