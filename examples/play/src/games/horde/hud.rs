//! The wave, the scores, health and weapons.

use tickwire::client::Replica;
use tickwire::glam::{Vec2, vec2};
use tickwire_horde::{Body, FULL_HEALTH, Horde, Phase, Prices, Record, Ware, Weapon};

use crate::canvas::{Align, hud_size, rect};
use crate::games::{HUD, own_state, roster, seconds};
use crate::panels::{FOOTER, MARGIN, banner, panel};
use crate::theme::{self, faded};

pub fn draw(world: &Replica<Horde>, pain: f32) {
    if pain > 0.0 {
        let middle = hud_size() / 2.0;
        let red = faded(theme::DANGER, 0.5 * pain);
        HUD.band(
            middle,
            [(middle.y, faded(red, 0.0)), (1.1 * middle.length(), red)],
            1.0,
        );
    }
    let situation = world.shared();
    let me = own_state(world);
    let body = world.own_entity().map(|body| body.state());
    let in_lobby = situation.phase() == Phase::Lobby;
    let (heading, line) = if in_lobby {
        (
            "Lobby".into(),
            world.map().map_or("", |map| map.name()).into(),
        )
    } else {
        let left = (situation.ends_at - seconds(world)).max(0.0).ceil() as u64;
        let line = match situation.phase() {
            Phase::Results => format!("Next map in {left} s"),
            _ => format!(
                "{} zombies  ·  {}:{:02} left",
                situation.zombies_left,
                left / 60,
                left % 60
            ),
        };
        (
            format!("Wave {} of {}", situation.wave.max(1), situation.last_wave),
            line,
        )
    };
    roster(
        &heading,
        &line,
        world.players().collect(),
        |player, at| match (in_lobby, player.state.ready) {
            (true, true) => HUD.text("ready", at, 15.0, Align::Right, theme::GOOD),
            (true, false) => HUD.text("not ready", at, 15.0, Align::Right, theme::MUTED),
            (false, _) => HUD.text(
                &player.state.score.to_string(),
                at,
                15.0,
                Align::Right,
                theme::TEXT,
            ),
        },
    );
    draw_kit(me, body.copied().unwrap_or_default());
    draw_purse(me, situation.shop);

    match situation.phase() {
        Phase::Lobby if me.ready => banner("Ready", "Waiting for the others"),
        Phase::Lobby => banner(
            "Press Enter when you are ready",
            "The match starts once everyone is",
        ),
        Phase::Fight if body.is_some_and(|body| body.is_down()) => {
            banner(
                "You are down",
                "A team-mate can help you up by standing near",
            );
        }
        Phase::Fight | Phase::Results => {}
    }
}

/// Above the kit. It has the shop's wares too, while that is open.
fn draw_purse(me: Record, shop: Option<Prices>) {
    let mut rows = vec![(
        format!("{} coins", me.coins),
        format!("vests {} / {}", me.vests, me.vests_max()),
        theme::TEXT,
    )];
    if let Some(prices) = shop {
        let shade = |is_possible| {
            if is_possible {
                theme::GOOD
            } else {
                theme::MUTED
            }
        };
        for (label, ware) in [
            ("V  buy a vest", Ware::Vest),
            ("B  buy the backpack", Ware::Backpack),
        ] {
            let price = prices.of(ware);
            let can_buy = me.has_room_for(ware) && me.coins >= price.into();
            rows.push((label.into(), price.to_string(), shade(can_buy)));
        }
        rows.push(("G  give a vest".into(), String::new(), shade(me.vests > 0)));
    }
    let height = 12.0 + 22.0 * rows.len() as f32;
    let corner = vec2(MARGIN, hud_size().y - FOOTER - MARGIN - 92.0 - height);
    panel(rect(corner, vec2(340.0, height)));
    for (index, (left, right, colour)) in rows.into_iter().enumerate() {
        let y = 17.0 + 22.0 * index as f32;
        HUD.text(&left, corner + vec2(16.0, y), 14.0, Align::Left, colour);
        HUD.text(&right, corner + vec2(324.0, y), 14.0, Align::Right, colour);
    }
}

fn draw_kit(me: Record, Body { health, armour, .. }: Body) {
    let corner = vec2(MARGIN, hud_size().y - FOOTER - MARGIN - 84.0);
    panel(rect(corner, vec2(340.0, 84.0)));
    let colour = if health * 3 > FULL_HEALTH {
        theme::GOOD
    } else {
        theme::DANGER
    };
    HUD.bar(
        rect(corner + 16.0, vec2(266.0, 12.0)),
        health as f32 / FULL_HEALTH as f32,
        colour,
    );
    if armour > 0 {
        let width = 266.0 * armour as f32 / FULL_HEALTH as f32;
        HUD.rounded(
            rect(corner + vec2(16.0, 31.0), vec2(width, 4.0)),
            2.0,
            theme::ACCENT,
        );
    }
    HUD.text(
        &health.to_string(),
        corner + vec2(324.0, 22.0),
        18.0,
        Align::Right,
        theme::TEXT,
    );

    for (index, weapon) in Weapon::ALL.into_iter().enumerate() {
        let slot = rect(
            corner + vec2(16.0, 42.0) + Vec2::X * 104.0 * index as f32,
            vec2(100.0, 28.0),
        );
        HUD.rounded(
            slot,
            6.0,
            if weapon == me.weapon() {
                faded(theme::ACCENT, 0.45)
            } else {
                theme::TROUGH
            },
        );
        let (label, colour) = match weapon.stats() {
            stats if weapon.is_unlocked(me.experience) => {
                (format!("{}  {}", index + 1, stats.name), theme::TEXT)
            }
            stats => (
                format!("{} / {} xp", me.experience, stats.experience),
                theme::MUTED,
            ),
        };
        HUD.text(&label, slot.centre(), 14.0, Align::Centre, colour);
    }
}
