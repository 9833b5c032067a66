//! Kart: the camera turns with the kart, so up is always ahead.

mod hud;
mod scene;

use std::f32::consts::FRAC_PI_2;

use anyhow::Result;
use tickwire::client::{Entity, Event, Replica, SeatId, Transform};
use tickwire::glam::{Vec2, vec2};
use tickwire_kart::{
    Action, Cockpit, Controls, Incident, Item, Kart, KartBot, KartEvent, MISSILE_RANGE, Missile,
    Phase, TOP_SPEED,
};

use super::{View, easing, lap_time, name_of, own_state, seconds};
use crate::canvas::{Canvas, hud_size};
use crate::effects::{Effects, Mark};
use crate::input::{self, KeyCode};
use crate::theme;

/// The camera draws back with speed, so that there is always room to brake.
const ZOOM_AT_REST: f32 = 17.0;
const ZOOM_AT_TOP_SPEED: f32 = 9.0;
/// Keys have no half-way, so the wheel turns at this many full locks a second.
const STEERING_RATE: f32 = 7.0;

#[derive(Default)]
pub struct KartView {
    cockpit: Cockpit,
    steer: f32,
    focus: Vec2,
    heading: f32,
    speed: f32,
    /// Those in flight, each with the seat that fired it.
    missiles: Vec<(SeatId, Missile)>,
}

impl View for KartView {
    type Game = Kart;
    type Bot = KartBot;

    const NAME: &str = "kart";
    const PLAYER_KIND: &str = tickwire_kart::KART;
    const KEYS: &str = "W S throttle, brake  ·  A D steer  ·  Shift drift  ·  Space item";
    const STATS: &[(&str, &str)] = &[("Laps", "laps"), ("Best lap", "best_lap")];
    const SCORE: &str = "Time";

    fn play(
        &mut self,
        world: &mut Replica<Kart>,
        effects: &mut Effects,
        pointer_is_free: bool,
    ) -> Result<()> {
        while let Some(event) = world.poll_event() {
            match event {
                Event::Game { body, .. } => self.show_incident(world, body, effects),
                Event::Refused { reason, .. } => effects.tell(reason),
                _ => {}
            }
        }
        self.missiles
            .retain(|(_, missile)| is_before(world, missile.lands_at));

        let stick = input::stick();
        let turn = STEERING_RATE * world.dt();
        self.steer += (-stick.x - self.steer).clamp(-turn, turn);
        let drift = input::held(&[KeyCode::LeftShift, KeyCode::RightShift]);
        self.cockpit.drive(
            world,
            Controls {
                throttle: -stick.y,
                steer: self.steer,
                drift,
            },
        );
        if input::tapped(KeyCode::Space) || pointer_is_free && input::clicked() {
            self.use_item(world, effects);
        }
        self.follow(world);
        Ok(())
    }

    fn camera(&self) -> Canvas {
        let zoom = ZOOM_AT_REST + (ZOOM_AT_TOP_SPEED - ZOOM_AT_REST) * self.speed / TOP_SPEED;
        Canvas::camera(
            self.focus,
            hud_size() * vec2(0.5, 0.74),
            vec2(zoom, -zoom),
            FRAC_PI_2 - self.heading,
        )
    }

    fn draw_world(&self, world: &Replica<Kart>) {
        scene::draw(self, world);
    }

    fn draw_ghost(camera: Canvas, _: &Entity<Kart>, received: Transform) {
        camera
            .of_body(received.xy(), received.heading())
            .outline(&scene::HULL, 0.12, theme::GHOST);
    }

    fn draw_hud(&self, world: &Replica<Kart>) {
        hud::draw(self, world);
    }

    fn verdict(world: &Replica<Kart>) -> Option<String> {
        (world.shared().phase() == Phase::Results).then(|| match own_state(world).place {
            0 => "The race is over".into(),
            1 => "You won".into(),
            place => format!("You came {}", hud::ordinal(place)),
        })
    }
}

impl KartView {
    fn show_incident(&mut self, world: &Replica<Kart>, event: KartEvent, effects: &mut Effects) {
        let seat = SeatId(event.seat);
        let at = position_of(world, seat).unwrap_or_default();
        match event.incident {
            Some(Incident::Fired(missile)) => self.missiles.push((seat, missile)),
            Some(Incident::PickedUp(_)) => effects.mark(at, Mark::Burst(3.0), theme::GOLD),
            Some(Incident::Hit(_)) => effects.mark(at, Mark::Burst(7.0), theme::DANGER),
            Some(Incident::Blocked(_)) => effects.mark(at, Mark::Burst(7.0), theme::ACCENT),
            Some(Incident::Lapped(time)) if seat == world.seat() => {
                effects.tell(format!("Lap in {}", lap_time(time)))
            }
            Some(Incident::Finished(time)) => {
                effects.tell(format!(
                    "{} finished in {}",
                    name_of(world, seat),
                    lap_time(time)
                ));
            }
            _ => {}
        }
    }

    fn use_item(&self, world: &mut Replica<Kart>, effects: &mut Effects) {
        let action = match (own_state(world).item(), self.target(world)) {
            (Item::Nothing, _) => return,
            (Item::Missile, None) => return effects.tell("Nobody is ahead and in range"),
            (Item::Missile, Some(target)) => Action::Fire(target.0),
            (Item::Shield, _) => Action::Shield(()),
            (Item::Boost, _) => Action::Boost(()),
        };
        world.send(&action.into()).ok();
    }

    fn target(&self, world: &Replica<Kart>) -> Option<SeatId> {
        self.cockpit.rival_ahead(world, 0.0..MISSILE_RANGE)
    }

    /// Follows the player's kart, or another if they have none, or else waits at the start.
    fn follow(&mut self, world: &Replica<Kart>) {
        let Some(course) = self.cockpit.course() else {
            return;
        };
        let start = Transform::at(course.beside(-10.0, 0.0))
            .facing(course.track().direction_at(0.0).to_angle());
        let kart = world
            .own_entity()
            .or(world.entities().next())
            .map_or(start, Entity::transform);
        let has_jumped = self.focus.distance(kart.xy()) > 30.0;
        let turn = Vec2::from_angle(self.heading).angle_to(Vec2::from_angle(kart.heading()));
        self.heading += turn
            * if has_jumped {
                1.0
            } else {
                easing(world.dt(), 0.25)
            };
        self.speed +=
            (kart.velocity.length().min(TOP_SPEED) - self.speed) * easing(world.dt(), 0.8);
        self.focus = kart.xy();
    }
}

fn position_of(world: &Replica<Kart>, seat: SeatId) -> Option<Vec2> {
    world
        .entities()
        .find(|kart| kart.owner() == Some(seat))
        .map(|kart| kart.transform().xy())
}

/// The game's instants are microseconds on the room's clock.
fn seconds_until(world: &Replica<Kart>, instant: u64) -> f64 {
    instant as f64 / 1e6 - seconds(world)
}

fn is_before(world: &Replica<Kart>, instant: u64) -> bool {
    seconds_until(world, instant) > 0.0
}
