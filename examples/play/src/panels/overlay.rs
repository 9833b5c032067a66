//! The network overlay: how the link is doing, and sliders that make it worse.

use std::time::{Duration, Instant};

use tickwire::client::net::{LinkConditions, NetStats, Session, Status, Transport};
use tickwire::client::{Kind, PredictionStats, Replica, Schema};
use tickwire::glam::{Vec2, vec2};
use tickwire::maps::Rect;

use super::{HUD, MARGIN, panel};
use crate::args::{MAX_DELAY_MS, MAX_JITTER_MS};
use crate::canvas::{Align, centred, hud_size, rect};
use crate::input::{self, KeyCode};
use crate::theme;

const SIZE: Vec2 = vec2(236.0, 388.0);
const PADDING: f32 = 16.0;
const ROW: f32 = 23.0;

pub struct Overlay {
    is_open: bool,
    /// Delay, jitter and loss.
    sliders: [Slider; 3],
    meter: Meter,
    /// How many rows prediction adds, in a room that has it.
    extra_rows: usize,
}

struct Slider {
    name: &'static str,
    unit: &'static str,
    value: u64,
    max: u64,
    is_held: bool,
}

/// Bytes down, bytes up, rollbacks and replayed ticks, each a second, over the last whole second.
struct Meter {
    since: Instant,
    totals: [u64; 4],
    rates: [f32; 4],
}

impl Overlay {
    /// It starts open if the link starts bad.
    pub fn new(link: LinkConditions) -> Self {
        let slider = |name, unit, value, max| Slider {
            name,
            unit,
            value,
            max,
            is_held: false,
        };
        Self {
            is_open: link != LinkConditions::default(),
            sliders: [
                slider(
                    "Add delay each way",
                    "ms",
                    link.delay.as_millis() as u64,
                    MAX_DELAY_MS,
                ),
                slider(
                    "Add jitter",
                    "ms",
                    link.jitter.as_millis() as u64,
                    MAX_JITTER_MS,
                ),
                slider("Add loss", "%", (link.loss * 100.0).round() as u64, 100),
            ],
            meter: Meter {
                since: Instant::now(),
                totals: [0; 4],
                rates: [0.0; 4],
            },
            extra_rows: 0,
        }
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    pub fn covered_width(&self) -> f32 {
        if self.is_open { SIZE.x + MARGIN } else { 0.0 }
    }

    pub fn has_pointer(&self) -> bool {
        self.is_open
            && (self.area().contains(input::pointer())
                || self.sliders.iter().any(|slider| slider.is_held))
    }

    pub fn link(&self) -> LinkConditions {
        let [delay, jitter, loss] = &self.sliders;
        LinkConditions::new(delay.value, jitter.value, loss.value as f64)
    }

    pub fn show<S: Schema>(&mut self, session: &Session<S>) {
        let prediction = session.replica().map(|world| world.stats().prediction);
        self.meter
            .read(session.stats(), prediction.unwrap_or_default());
        let extra = self.prediction_readings(session);
        self.extra_rows = extra.len();
        self.is_open ^= input::tapped(KeyCode::Tab);
        if !self.is_open {
            return;
        }
        panel(self.area());
        let mut at = self.area().min + vec2(PADDING, 26.0);
        for (name, value) in self.readings(session).into_iter().chain(extra) {
            row(at, name, &value);
            at.y += ROW;
        }
        HUD.ring(at + Vec2::X * 6.0, 5.5, 1.5, theme::GHOST);
        HUD.text(
            "Where last received",
            at + Vec2::X * 20.0,
            15.0,
            Align::Left,
            theme::MUTED,
        );
        at.y += 38.0;
        for slider in &mut self.sliders {
            slider.show(at);
            at.y += 46.0;
        }
    }

    fn readings<S: Schema>(&self, session: &Session<S>) -> [(&'static str, String); 8] {
        let (stats, smoothing) = session
            .replica()
            .map(|world| (world.stats(), world.smoothing()))
            .unwrap_or_default();
        let milliseconds = |time: Duration| format!("{} ms", time.as_millis());
        let [down, up, ..] = self
            .meter
            .rates
            .map(|rate| format!("{:.1} kB/s", rate / 1000.0));
        let transport = match session.status() {
            Status::Playing(Transport::Udp) => "UDP",
            Status::Playing(_) => "TCP",
            _ => "none",
        };
        [
            ("Transport", transport.into()),
            ("Ping", milliseconds(stats.ping)),
            ("Jitter", milliseconds(stats.jitter)),
            ("Loss", format!("{:.1} %", stats.loss * 100.0)),
            ("Down", down),
            ("Up", up),
            ("Smoothing", format!("{} s", smoothing.seconds())),
            ("Snaps", stats.snaps.to_string()),
        ]
    }

    fn prediction_readings<S: Schema>(&self, session: &Session<S>) -> Vec<(&'static str, String)> {
        let is_predicted = |world: &&Replica<S>| world.kinds().any(Kind::is_predicted);
        let Some(world) = session.replica().filter(is_predicted) else {
            return Vec::new();
        };
        let stats = world.stats().prediction;
        let buffer_ticks = stats.input_buffer.as_secs_f32() * world.info().tick_rate as f32;
        let [.., rollbacks, replayed_ticks] = self.meter.rates;
        let depth = if rollbacks > 0.0 {
            replayed_ticks / rollbacks
        } else {
            0.0
        };
        vec![
            (
                "Ahead of the server",
                format!("{} ms", stats.lead.as_millis()),
            ),
            ("Input buffer", format!("{buffer_ticks:.1} ticks")),
            ("Rollbacks", format!("{rollbacks:.0}/s of {depth:.0} ticks")),
        ]
    }

    fn area(&self) -> Rect {
        let size = SIZE + Vec2::Y * ROW * self.extra_rows as f32;
        rect(vec2(hud_size().x - MARGIN - size.x, MARGIN), size)
    }
}

impl Slider {
    fn show(&mut self, at: Vec2) {
        let track = rect(at + Vec2::Y * 16.0, vec2(SIZE.x - 2.0 * PADDING, 4.0));
        let is_grabbed = input::clicked()
            && centred(track.centre(), track.size() + 20.0).contains(input::pointer());
        self.is_held = is_grabbed || self.is_held && input::button_held();
        if self.is_held {
            // Squared, since the small values are the ones that real links have.
            let along = ((input::pointer().x - track.min.x) / track.size().x).clamp(0.0, 1.0);
            self.value = (along * along * self.max as f32).round() as u64;
        }
        let along = (self.value as f32 / self.max as f32).sqrt();
        row(at, self.name, &format!("{} {}", self.value, self.unit));
        HUD.bar(track, along, theme::ACCENT);
        HUD.disc(
            vec2(track.min.x + along * track.size().x, track.centre().y),
            7.0,
            theme::TEXT,
        );
    }
}

impl Meter {
    fn read(&mut self, stats: NetStats, prediction: PredictionStats) {
        let seconds = self.since.elapsed().as_secs_f32();
        if seconds >= 1.0 {
            let totals = [
                stats.udp_bytes_down + stats.tcp_bytes_down,
                stats.udp_bytes_up + stats.tcp_bytes_up,
                prediction.rollbacks,
                prediction.replayed_ticks,
            ];
            let rates = std::array::from_fn(|index| {
                totals[index].saturating_sub(self.totals[index]) as f32 / seconds
            });
            *self = Self {
                since: Instant::now(),
                totals,
                rates,
            };
        }
    }
}

fn row(at: Vec2, name: &str, value: &str) {
    HUD.text(name, at, 15.0, Align::Left, theme::MUTED);
    HUD.text(
        value,
        at + Vec2::X * (SIZE.x - 2.0 * PADDING),
        15.0,
        Align::Right,
        theme::TEXT,
    );
}
