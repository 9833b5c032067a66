//! Standings, speed, the item in hand, a map and the countdown.

use tickwire::client::Replica;
use tickwire::glam::{Vec2, vec2};
use tickwire_kart::{Course, Item, Kart, Phase, TOP_SPEED};

use super::{KartView, seconds_until};
use crate::canvas::{Align, Canvas, hud_size, rect};
use crate::games::{HUD, lap_time, own_state, roster};
use crate::panels::{FOOTER, MARGIN, banner, panel};
use crate::theme::{self, faded};

pub fn draw(view: &KartView, world: &Replica<Kart>) {
    let race = world.shared();
    let me = own_state(world);
    let mut players: Vec<_> = world.players().collect();
    players.sort_by_key(|player| (player.state.place == 0, player.state.place));
    let elapsed = -seconds_until(world, race.starts_at);
    let penalty = f64::from(me.penalty_ms) / 1e3;
    let (heading, line) = match race.phase() {
        Phase::Lobby => (
            "Lobby".into(),
            world.map().map_or("", |map| map.name()).into(),
        ),
        Phase::Results => (
            "Finish".into(),
            me.finish_seconds.map(lap_time).unwrap_or_default(),
        ),
        Phase::Race => {
            let lap = me.laps.saturating_add(1).min(race.laps);
            let time = me.finish_seconds.unwrap_or(elapsed + penalty);
            let heading = if me.place == 0 {
                "Watching".into()
            } else {
                ordinal(me.place)
            };
            (
                heading,
                format!("Lap {lap} of {}  ·  {}", race.laps, lap_time(time)),
            )
        }
    };
    roster(&heading, &line, players, |player, at| {
        match (player.state.finish_seconds, player.state.place) {
            (Some(time), _) => HUD.text(&lap_time(time), at, 15.0, Align::Right, theme::GOLD),
            (None, 0) => {}
            (None, place) => HUD.text(&ordinal(place), at, 15.0, Align::Right, theme::MUTED),
        }
    });
    draw_dashboard(
        view.cockpit
            .chassis()
            .map_or(0.0, |chassis| chassis.velocity.length()),
        me.item(),
    );
    view.cockpit
        .course()
        .inspect(|course| draw_map(course, world));

    let call = |text: &str, size, colour| {
        HUD.text(
            text,
            hud_size() * vec2(0.5, 0.22),
            size,
            Align::Centre,
            colour,
        )
    };
    match race.phase() {
        Phase::Lobby => banner(
            "Waiting for drivers",
            "The race starts soon after there are enough",
        ),
        Phase::Race if elapsed < 0.0 => call(&(-elapsed).ceil().to_string(), 120.0, theme::TEXT),
        Phase::Race if elapsed < 1.0 => call("Go", 120.0, faded(theme::GOOD, 1.0 - elapsed as f32)),
        Phase::Race
            if view
                .missiles
                .iter()
                .any(|(_, missile)| missile.target == world.seat().0) =>
        {
            call("Missile incoming", 34.0, theme::DANGER);
        }
        Phase::Race | Phase::Results => {}
    }
}

pub fn ordinal(place: u32) -> String {
    let suffix = match (place % 100, place % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{place}{suffix}")
}

fn draw_dashboard(speed: f32, item: Item) {
    let corner = vec2(MARGIN, hud_size().y - FOOTER - MARGIN - 84.0);
    panel(rect(corner, vec2(284.0, 84.0)));
    HUD.text(
        &format!("{:.0}", speed * 3.6),
        corner + vec2(90.0, 34.0),
        40.0,
        Align::Right,
        theme::TEXT,
    );
    HUD.text(
        "km/h",
        corner + vec2(98.0, 42.0),
        15.0,
        Align::Left,
        theme::MUTED,
    );
    HUD.bar(
        rect(corner + vec2(16.0, 62.0), vec2(130.0, 6.0)),
        speed / TOP_SPEED,
        theme::ACCENT,
    );

    let slot = rect(corner + vec2(164.0, 16.0), vec2(104.0, 52.0));
    let (name, colour) = match item {
        Item::Nothing => ("No item", theme::MUTED),
        Item::Missile => ("Missile", theme::DANGER),
        Item::Shield => ("Shield", theme::ACCENT),
        Item::Boost => ("Boost", theme::GOLD),
    };
    HUD.rounded(slot, 8.0, faded(colour, 0.2));
    HUD.text(name, slot.centre(), 18.0, Align::Centre, colour);
}

fn draw_map(course: &Course, world: &Replica<Kart>) {
    const SIZE: Vec2 = vec2(236.0, 180.0);
    const POINTS: u8 = 160;
    let area = rect(hud_size() - SIZE - vec2(MARGIN, MARGIN + FOOTER), SIZE);
    let track = course.track();
    let zoom = ((SIZE - 36.0) / track.bounds().size()).min_element();
    let map = Canvas::camera(
        track.bounds().centre(),
        area.centre(),
        vec2(zoom, -zoom),
        0.0,
    );
    let point = |index| {
        map.to_hud(
            track
                .point_at(track.length() * f32::from(index) / f32::from(POINTS))
                .position,
        )
    };
    panel(area);
    HUD.outline(
        &(0..POINTS).map(point).collect::<Vec<_>>(),
        3.0,
        theme::MUTED,
    );
    for kart in world
        .entities()
        .filter(|kart| !kart.is_own())
        .chain(world.own_entity())
    {
        let at = map.to_hud(kart.transform().xy());
        HUD.disc(at, if kart.is_own() { 7.0 } else { 0.0 }, theme::TEXT);
        HUD.disc(at, 4.5, theme::player(kart.owner()));
    }
}
