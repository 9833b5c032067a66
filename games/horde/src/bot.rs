//! A player that is a program. It knows only what its replica shows, and plays through the same
//! controls as a person.

use std::ops::Range;

use glam::Vec2;
use rand::RngExt;
use rand::seq::IteratorRandom;
use tickwire_client::{Bot, BotRng, Replica};
use tickwire_wire::EntityId;

use crate::controls::living_zombies;
use crate::level::Ways;
use crate::{
    Command, Controls, Horde, Intent, Level, Phase, REVIVE_DISTANCE, SURVIVOR, Ware, Weapon,
};

/// The seconds from one decision to the next: about a person's reaction time.
const REACTION_SECONDS: Range<f32> = 0.15..0.3;
/// In radians a second.
const TURN_RATE: f32 = 7.0;
/// It fires when its aim is within this many radians of its target.
const AIM_TOLERANCE: f32 = 0.08;
/// It backs away from zombies that are nearer than this.
const COMFORT_DISTANCE: f32 = 3.5;
/// The seconds from one purchase to the next, in which its record shows the first.
const SHOPPING_SECONDS: f32 = 1.0;
/// It has arrived when it is this near to its goal.
const ARRIVAL_DISTANCE: f32 = 2.0;

/// Patrols the map, shoots the nearest zombie, backs away from the rest, and helps team-mates up.
/// It is always ready, and spends its coins between waves.
#[derive(Debug, Default)]
pub struct HordeBot {
    controls: Controls,
    intent: Intent,
    target: Option<EntityId>,
    errand: Option<Errand>,
    seconds_to_decision: f32,
    has_chosen_weapon: bool,
    has_said_ready: bool,
    seconds_to_shopping: f32,
}

/// Where a bot is going.
#[derive(Debug)]
struct Errand {
    goal: Vec2,
    ways: Ways,
}

impl Bot for HordeBot {
    type Schema = Horde;

    const LAB_SCENE: &'static str = "byte_budget = 0\ntime_limit = '2h'\nsettings.crowd = 200";

    fn new(_: &mut BotRng) -> Self {
        Self::default()
    }

    fn frame(&mut self, replica: &mut Replica<Horde>, dt: f32, rng: &mut BotRng) {
        self.get_ready(replica, rng);
        self.shop(replica, dt);
        if !matches!(self.controls.load(replica), Ok(false)) {
            self.errand = None;
        }
        let Some(here) = replica.own_entity().map(|body| body.transform().xy()) else {
            return;
        };
        self.seconds_to_decision -= dt;
        if self.seconds_to_decision <= 0.0 {
            self.seconds_to_decision = rng.random_range(REACTION_SECONDS);
            self.decide(replica, here, rng);
        }
        self.aim(replica, here, dt);
        // What could not be sent in this frame is tried again in the next.
        self.controls.apply(replica, self.intent).ok();
    }
}

impl HordeBot {
    fn get_ready(&mut self, replica: &mut Replica<Horde>, rng: &mut BotRng) {
        let Some(record) = replica.player(replica.seat()).map(|player| player.state) else {
            return;
        };
        // A bot that was given a loadout keeps it.
        if !std::mem::replace(&mut self.has_chosen_weapon, true)
            && record.weapon() == Weapon::default()
        {
            let unlocked = Weapon::ALL
                .into_iter()
                .filter(|weapon| weapon.is_unlocked(record.experience));
            replica
                .send(&Command::equip(unlocked.choose(rng).unwrap_or_default()))
                .ok();
        }
        let is_awaited = !record.ready && replica.shared().phase() != Phase::Fight;
        self.has_said_ready =
            is_awaited && (self.has_said_ready || replica.send(&Command::ready(true)).is_ok());
    }

    fn shop(&mut self, replica: &mut Replica<Horde>, dt: f32) {
        self.seconds_to_shopping -= dt;
        if self.seconds_to_shopping <= 0.0
            && let Some(command) = choose_purchase(replica)
        {
            self.seconds_to_shopping = SHOPPING_SECONDS;
            replica.send(&command).ok();
        }
    }

    fn decide(&mut self, replica: &Replica<Horde>, here: Vec2, rng: &mut BotRng) {
        let Some(level) = self.controls.level() else {
            return;
        };
        self.target = choose_target(replica, level, here);

        let fallen = replica
            .entities()
            .find(|it| it.kind() == SURVIVOR && !it.is_own() && it.state().is_down());
        let fallen = fallen.map(|friend| friend.transform().xy());
        self.errand.take_if(|errand| match fallen {
            Some(friend) => errand.goal.distance(friend) > REVIVE_DISTANCE / 2.0,
            None => errand.goal.distance(here) < ARRIVAL_DISTANCE,
        });
        let errand = self.errand.get_or_insert_with(|| {
            let goal = fallen.unwrap_or_else(|| level.random_ground(rng));
            Errand {
                goal,
                ways: level.ways_to([goal]),
            }
        });
        let onwards = if level.is_way_straight(here, errand.goal) {
            (errand.goal - here).clamp_length_max(1.0)
        } else {
            errand.ways.direction(level, here)
        };
        self.intent.walk = onwards + fear(replica, here);
    }

    fn aim(&mut self, replica: &Replica<Horde>, here: Vec2, dt: f32) {
        let target = self
            .target
            .and_then(|id| replica.entity(id))
            .filter(|target| !target.state().is_down());
        let wanted = target.map_or(self.intent.walk, |target| target.transform().xy() - here);
        let facing = Vec2::from_angle(self.intent.heading);
        let wanted = wanted.normalize_or(facing);
        let facing = facing.rotate_towards(wanted, TURN_RATE * dt);
        self.intent.heading = facing.to_angle();
        self.intent.fire = target.is_some() && facing.angle_to(wanted).abs() < AIM_TOLERANCE;
    }
}

/// The backpack as soon as it can, and otherwise vests. It shares them with a team-mate who has none.
fn choose_purchase(replica: &Replica<Horde>) -> Option<Command> {
    let prices = replica.shared().shop?;
    let me = replica.player(replica.seat())?.state;
    let can_buy = |ware: &Ware| me.has_room_for(*ware) && me.coins >= prices.of(*ware).into();
    if let Some(ware) = [Ware::Backpack, Ware::Vest].into_iter().find(can_buy) {
        return Some(Command::buy(ware, prices));
    }
    let friend = replica.players().find(|player| player.state.vests == 0)?;
    (me.vests > 1).then(|| Command::give_vest(friend.seat))
}

/// The nearest zombie that its weapon can reach.
fn choose_target(replica: &Replica<Horde>, level: &Level, here: Vec2) -> Option<EntityId> {
    let range = replica.player(replica.seat())?.state.weapon().stats().range;
    living_zombies(replica)
        .map(|zombie| (zombie.id(), zombie.transform().xy()))
        .filter(|&(_, there)| {
            here.distance(there) < range && level.walls().line_of_sight(here, there)
        })
        .min_by(|a, b| here.distance(a.1).total_cmp(&here.distance(b.1)))
        .map(|(id, _)| id)
}

/// A push away from the zombies that are too close. One at arm's length outweighs any errand.
fn fear(replica: &Replica<Horde>, here: Vec2) -> Vec2 {
    let push = |away: Vec2| {
        away.normalize_or_zero() * 2.0 * (1.0 - away.length() / COMFORT_DISTANCE).max(0.0)
    };
    living_zombies(replica)
        .map(|zombie| push(here - zombie.transform().xy()))
        .sum()
}
