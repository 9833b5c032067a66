//! Wave: run and jump, seen from the side.

mod scene;

use anyhow::Result;
use tickwire::client::{Entity, Event, Replica, SeatId, Transform};
use tickwire::glam::{Vec2, vec2};
use tickwire_wave::rule::{Condition, STRUGGLES_TO_ESCAPE};
use tickwire_wave::{Controls, Wave, WaveBot, WaveClient};

use super::{HUD, View, easing, own_state, roster};
use crate::canvas::{Align, Canvas, centred, hud_size};
use crate::effects::{Effects, Mark};
use crate::input::{self, KeyCode};
use crate::panels::{FOOTER, MARGIN, banner, panel};
use crate::theme;

/// A level that does not fit in the window at this zoom scrolls.
const LEAST_ZOOM: f32 = 22.0;

#[derive(Default)]
pub struct WaveView {
    client: WaveClient,
    focus: Vec2,
    zoom: f32,
    /// From 1 when the boss is struck, fading to 0.
    flinch: f32,
}

impl View for WaveView {
    type Game = Wave;
    type Bot = WaveBot;

    const NAME: &str = "wave";
    const PLAYER_KIND: &str = tickwire_wave::CHARACTER;
    const KEYS: &str = "A D run  ·  Space jump  ·  S drop  ·  E or click push, strike";
    const STATS: &[(&str, &str)] = &[("Caught", "caught")];
    const SCORE: &str = "Damage";

    fn play(
        &mut self,
        world: &mut Replica<Wave>,
        effects: &mut Effects,
        pointer_is_free: bool,
    ) -> Result<()> {
        let stick = input::stick();
        let controls = Controls {
            run: stick.x,
            jump: stick.y < 0.0 || input::held(&[KeyCode::Space]),
            drop: stick.y > 0.0,
            act: pointer_is_free && input::button_held() || input::held(&[KeyCode::E]),
        };
        // What cannot be sent in this frame is tried again in the next.
        let events = self.client.frame(world, controls).unwrap_or_default();
        let Some(level) = self.client.level() else {
            return Ok(());
        };

        self.flinch = (self.flinch - 6.0 * world.dt()).max(0.0);
        for event in events {
            if let Event::Game { body: blow, .. } = event {
                let boss = level.boss.rect();
                let colour = theme::player(Some(SeatId(blow.seat)));
                let at = boss.min + vec2(boss.size().x * (blow.seat % 6) as f32 / 5.0, -1.0);
                effects.mark(at, Mark::Label(blow.damage.to_string()), colour);
                self.flinch = 1.0;
            }
        }

        let bounds = level.bounds();
        let window = window();
        self.zoom = (window / bounds.size()).min_element().max(LEAST_ZOOM);
        let slack = (bounds.size() - window / self.zoom).max(Vec2::ZERO);
        let feet = self
            .client
            .character()
            .map_or(bounds.centre(), |character| character.feet);
        let followed = self.focus.lerp(feet, easing(world.dt(), 0.2));
        self.focus = centred(bounds.centre(), slack).nearest(followed);
        // A level that is lower than the window stands on its bottom edge.
        self.focus.y = self.focus.y.min(bounds.max.y - window.y / self.zoom / 2.0);
        Ok(())
    }

    fn camera(&self) -> Canvas {
        Canvas::camera(self.focus, window() / 2.0, Vec2::splat(self.zoom), 0.0)
    }

    fn draw_world(&self, world: &Replica<Wave>) {
        scene::draw(self, world);
    }

    fn draw_ghost(camera: Canvas, _: &Entity<Wave>, received: Transform) {
        camera.outline(&scene::body_at(received.xy()).corners(), 0.05, theme::GHOST);
    }

    fn draw_hud(&self, world: &Replica<Wave>) {
        let arena = world.shared();
        let line = format!("Waves sealed: {}", arena.waves_sealed);
        roster(
            world.map().map_or("", |map| map.name()),
            &line,
            world.players().collect(),
            |player, at| {
                for heart in 0..player.state.hearts.min(6) {
                    draw_heart(at - Vec2::X * (6.0 + 15.0 * heart as f32));
                }
            },
        );

        let middle = vec2(hud_size().x / 2.0, MARGIN + 30.0);
        let (title, colour) = match is_stunned(world) {
            true => ("The boss is stunned: strike now", theme::GOLD),
            false => (
                "Steer a wave into the gold gate to stun the boss",
                theme::DANGER,
            ),
        };
        panel(centred(middle, vec2(460.0, 60.0)));
        HUD.text(
            title,
            middle - Vec2::Y * 11.0,
            16.0,
            Align::Centre,
            theme::TEXT,
        );
        let health = arena.boss_health as f32 / arena.boss_full_health.max(1) as f32;
        HUD.bar(
            centred(middle + Vec2::Y * 13.0, vec2(428.0, 10.0)),
            health,
            colour,
        );

        if let Condition::Swept { struggles, .. } = self.client.condition() {
            let left = STRUGGLES_TO_ESCAPE.saturating_sub(struggles);
            banner(
                "Swept away",
                &format!("Tap Space to struggle free: {left} more"),
            );
        } else if world.match_id().is_some()
            && self.client.character().is_some()
            && own_state(world).hearts == 0
        {
            banner("Out of hearts", "You are back for the next fight");
        }
    }

    fn verdict(world: &Replica<Wave>) -> Option<String> {
        Some(
            if world.shared().boss_health == 0 {
                "The boss is beaten"
            } else {
                "The boss wins"
            }
            .into(),
        )
    }
}

fn window() -> Vec2 {
    hud_size() - Vec2::Y * FOOTER
}

fn is_stunned(world: &Replica<Wave>) -> bool {
    world
        .now()
        .is_some_and(|now| now.tick(world.info().tick_rate) < world.shared().stunned_until)
}

fn draw_heart(at: Vec2) {
    HUD.disc(at + vec2(-2.8, -2.0), 3.4, theme::DANGER);
    HUD.disc(at + vec2(2.8, -2.0), 3.4, theme::DANGER);
    HUD.polygon(
        [
            at + vec2(-5.6, 0.0),
            at + vec2(5.6, 0.0),
            at + vec2(0.0, 6.0),
        ],
        theme::DANGER,
    );
}
