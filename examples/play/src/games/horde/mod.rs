//! Horde: walk with the keys, and aim with the mouse.

mod hud;
mod scene;

use std::collections::BTreeMap;

use anyhow::Result;
use tickwire::client::{Entity, EntityId, Event, Replica, SeatId, Transform};
use tickwire::glam::Vec2;
use tickwire::maps::Rect;
use tickwire_horde::{
    BODY_RADIUS, Command, Controls, Ending, Horde, HordeBot, Intent, News, Phase, SURVIVOR, Ware,
    Weapon, ZOMBIE,
};

use super::{View, easing, name_of, own_state};
use crate::canvas::{Canvas, hud_size};
use crate::effects::{Effects, Mark};
use crate::input::{self, KeyCode};
use crate::theme;

const ZOOM: f32 = 32.0;
const WEAPON_KEYS: [KeyCode; 3] = [KeyCode::Key1, KeyCode::Key2, KeyCode::Key3];

#[derive(Default)]
pub struct HordeView {
    controls: Controls,
    walls: Vec<Rect>,
    focus: Vec2,
    zombies: BTreeMap<EntityId, Look>,
    /// From 1 when the player is struck, fading to 0.
    pain: f32,
}

/// What the room does not send about a zombie.
#[derive(Clone, Copy, Default)]
struct Look {
    heading: f32,
    health: u32,
}

impl View for HordeView {
    type Game = Horde;
    type Bot = HordeBot;

    const NAME: &str = "horde";
    const PLAYER_KIND: &str = SURVIVOR;
    const KEYS: &str = "WASD walk  ·  Mouse aim  ·  Click fire  ·  1 2 3 weapon";
    const STATS: &[(&str, &str)] = &[
        ("Kills", "kills"),
        ("Revives", "revives"),
        ("Downs", "downs"),
    ];
    const SCORE: &str = "Score";

    fn play(
        &mut self,
        world: &mut Replica<Horde>,
        effects: &mut Effects,
        pointer_is_free: bool,
    ) -> Result<()> {
        if self.controls.load(world)? {
            self.walls = self
                .controls
                .level()
                .map(|level| level.walls().rectangles())
                .unwrap_or_default();
        }
        while let Some(event) = world.poll_event() {
            match event {
                Event::Game {
                    body, entity, key, ..
                } => {
                    // The player's own shots were shown as they left.
                    if let Some(news) = body.news.filter(|_| key.is_none()) {
                        self.show_news(world, news, entity, effects);
                    }
                }
                Event::Refused { reason, .. } => effects.tell(reason),
                _ => {}
            }
        }
        give_orders(world);

        let here = world
            .own_entity()
            .map_or(self.focus, |body| body.transform().xy());
        let heading = (self.camera().point_under(input::pointer()) - here).to_angle();
        let fire = pointer_is_free && input::button_held() || input::held(&[KeyCode::Space]);
        // What cannot be sent in this frame is tried again in the next.
        if let Ok(Some(fired)) = self.controls.apply(
            world,
            Intent {
                walk: input::stick(),
                heading,
                fire,
            },
        ) {
            self.trace(fired.weapon, fired.path.from, heading, effects);
        }

        let is_far = self.focus.distance(here) > 10.0;
        self.focus = self.focus.lerp(
            here,
            if is_far {
                1.0
            } else {
                easing(world.dt(), 0.12)
            },
        );
        self.pain = (self.pain - 2.0 * world.dt()).max(0.0);
        self.watch_zombies(world, effects);
        Ok(())
    }

    fn camera(&self) -> Canvas {
        Canvas::camera(self.focus, hud_size() / 2.0, Vec2::splat(ZOOM), 0.0)
    }

    fn draw_world(&self, world: &Replica<Horde>) {
        scene::draw(self, world);
    }

    fn draw_ghost(camera: Canvas, entity: &Entity<Horde>, received: Transform) {
        let radius = match entity.kind() {
            ZOMBIE => entity.state().breed().stats().radius,
            SURVIVOR => BODY_RADIUS,
            _ => 0.15,
        };
        camera.ring(received.xy(), radius, 0.045, theme::GHOST);
    }

    fn draw_hud(&self, world: &Replica<Horde>) {
        hud::draw(world, self.pain);
    }

    fn verdict(world: &Replica<Horde>) -> Option<String> {
        let situation = world.shared();
        (situation.phase() == Phase::Results).then(|| match situation.ending() {
            Ending::Overrun => format!("Overrun in wave {}", situation.wave),
            Ending::Cleared => "Every wave is beaten".into(),
            Ending::Survived | Ending::Undecided => "The team survived".into(),
        })
    }
}

impl HordeView {
    fn show_news(
        &mut self,
        world: &Replica<Horde>,
        news: News,
        source: Option<EntityId>,
        effects: &mut Effects,
    ) {
        match (news, source.and_then(|id| world.entity(id))) {
            (News::Shot(shot), Some(shooter)) => {
                self.trace(
                    shot.weapon(),
                    shooter.transform().xy(),
                    shot.heading,
                    effects,
                );
            }
            (News::Blow(1..), Some(zombie)) => {
                let victim = SeatId(zombie.state().victim);
                if let Some(body) = survivor(world, victim) {
                    effects.mark(body.transform().xy(), Mark::Burst(1.2), theme::DANGER);
                }
                if victim == world.seat() {
                    self.pain = 1.0;
                }
            }
            (News::Downed(seat), _) => effects.tell(name_of(world, SeatId(seat)) + " is down"),
            (News::Revived(seat), _) => effects.tell(name_of(world, SeatId(seat)) + " is up again"),
            (News::Wave(wave), _) => effects.tell(format!("Wave {wave} is coming")),
            (News::Unlocked(_), _) => effects.tell("You have earned a new weapon"),
            _ => {}
        }
    }

    fn trace(&self, weapon: Weapon, from: Vec2, heading: f32, effects: &mut Effects) {
        let Some(level) = self
            .controls
            .level()
            .filter(|_| weapon.stats().bolt_speed.is_none())
        else {
            return;
        };
        for ray in weapon.rays(level, from, heading) {
            effects.mark(
                ray.at(ray.length.min(0.9)),
                Mark::Tracer(ray.at(ray.length)),
                theme::GOLD,
            );
        }
    }

    /// Turns each zombie the way that it walks or strikes, and marks those that have been hit.
    fn watch_zombies(&mut self, world: &Replica<Horde>, effects: &mut Effects) {
        self.zombies.retain(|id, _| world.entity(*id).is_some());
        for zombie in world.entities().filter(|entity| entity.kind() == ZOMBIE) {
            let body = zombie.state();
            let transform = zombie.transform();
            let look = self.zombies.entry(zombie.id()).or_default();
            if body.health < std::mem::replace(&mut look.health, body.health) {
                effects.mark(
                    transform.xy(),
                    Mark::Burst(if body.is_down() { 1.3 } else { 0.7 }),
                    theme::TEXT,
                );
            }
            let victim = survivor(world, SeatId(body.victim));
            let wanted = victim.map_or(transform.velocity.truncate(), |it| {
                it.transform().xy() - transform.xy()
            });
            if wanted.length() > 0.2 {
                look.heading +=
                    Vec2::from_angle(look.heading).angle_to(wanted) * easing(world.dt(), 0.1);
            }
        }
    }
}

fn give_orders(world: &mut Replica<Horde>) {
    let weapon = Weapon::ALL
        .into_iter()
        .zip(WEAPON_KEYS)
        .find(|(_, key)| input::tapped(*key));
    let ready = input::tapped(KeyCode::Enter).then(|| Command::ready(!own_state(world).ready));
    for command in weapon
        .map(|(weapon, _)| Command::equip(weapon))
        .into_iter()
        .chain(ready)
        .chain(shopping(world))
    {
        world.send(&command).ok();
    }
}

fn shopping(world: &Replica<Horde>) -> Option<Command> {
    let prices = world.shared().shop?;
    if input::tapped(KeyCode::V) {
        Some(Command::buy(Ware::Vest, prices))
    } else if input::tapped(KeyCode::B) {
        Some(Command::buy(Ware::Backpack, prices))
    } else if input::tapped(KeyCode::G) {
        let friends = world.players().filter(|player| player.seat != world.seat());
        let neediest = friends.min_by_key(|player| player.state.vests)?;
        Some(Command::give_vest(neediest.seat))
    } else {
        None
    }
}

fn survivor(world: &Replica<Horde>, seat: SeatId) -> Option<&Entity<Horde>> {
    world
        .entities()
        .find(|entity| entity.kind() == SURVIVOR && entity.owner() == Some(seat))
}
