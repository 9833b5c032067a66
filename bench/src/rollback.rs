//! `rollback`: what a rollback of 16 ticks of `arena` costs a client.
//!
//! The lab would add its own checks to each step, so this joins a room and six replicas itself.

use std::collections::VecDeque;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rand::SeedableRng;
use serde::Serialize;
use tickwire_arena::{Arena, ArenaBot, BALL, Controls, Disc, PLAYER, Pitch};
use tickwire_client::glam::Vec2;
use tickwire_client::{Body, Bot, BotRng, EntityId, PredictedStep, Replica, ReplicaOptions};
use tickwire_room::{HostedRoom, Joining, Mode, ModeConfig, RoomOptions, SeatId, Time, Transform};

use crate::machine::timed;
use crate::rounds::{Figure, ROUNDS};

const ROLLBACK_TICKS: u64 = 16;
const TICK_RATE: u32 = 60;
const PLAYERS: u32 = 6;
const MATCH_TICKS: u32 = 170 * TICK_RATE;
/// Each way. With the input buffer, it puts a client 16 ticks past the room's last word.
const DELAY: Duration = Duration::from_millis(132);
const SCRUMS: u32 = 500;

/// All are microseconds of CPU time.
#[derive(Serialize)]
pub struct Report {
    frames_with_rollback: usize,
    mean_replayed_ticks: f64,
    without_rollback_us: Figure,
    with_rollback_us: Figure,
    with_rollback_p99_us: Figure,
    /// The steps alone, with every body in contact throughout.
    scrum_us: Figure,
    /// The room's side of the same matches, from packets in to packets out, with no sockets.
    room_tick_us: Figure,
}

struct Client {
    seat: SeatId,
    replica: Replica<Arena>,
    bot: ArenaBot,
    uplink: DelayLine,
    downlink: DelayLine,
}

#[derive(Default)]
struct DelayLine(VecDeque<(Time, Vec<u8>)>);

#[derive(Clone, Copy)]
struct Frame {
    replayed_ticks: u64,
    microseconds: f64,
}

pub fn run() -> Result<Report> {
    let mut plain = Vec::new();
    let mut rolled_back = Vec::new();
    let mut scrums = Vec::new();
    let mut room_ticks = Vec::new();
    for seed in 0..ROUNDS as u64 {
        let (frames, room_time) = play_match(seed)?;
        room_ticks.push(room_time.as_secs_f64() * 1e6 / f64::from(MATCH_TICKS));
        let only = |keep: fn(&Frame) -> bool| Vec::from_iter(frames.iter().copied().filter(keep));
        plain.push(only(|frame| frame.replayed_ticks == 0));
        rolled_back.push(only(|frame| frame.replayed_ticks >= ROLLBACK_TICKS));
        scrums.push(time_scrum()?);
    }
    let figure = |rounds: &[Vec<Frame>], measure: fn(&[Frame]) -> Option<f64>| {
        Figure::of(rounds.iter().filter_map(|frames| measure(frames))).context("no such frames")
    };
    let all = rolled_back.concat();
    let replayed_ticks: u64 = all.iter().map(|frame| frame.replayed_ticks).sum();
    Ok(Report {
        frames_with_rollback: all.len(),
        mean_replayed_ticks: replayed_ticks as f64 / all.len() as f64,
        without_rollback_us: figure(&plain, mean)?,
        with_rollback_us: figure(&rolled_back, mean)?,
        with_rollback_p99_us: figure(&rolled_back, p99)?,
        scrum_us: Figure::of(scrums).context("no rounds")?,
        room_tick_us: Figure::of(room_ticks).context("no rounds")?,
    })
}

/// Gives every client's frames, and the room's CPU time.
fn play_match(seed: u64) -> Result<(Vec<Frame>, Duration)> {
    let mut rng = BotRng::seed_from_u64(seed);
    let mode = Mode::load::<Arena>("arena", &ModeConfig::default(), Path::new("."))?;
    let mut room = mode.open(RoomOptions::default(), Time::ZERO);
    let mut clients = Vec::new();
    for _ in 0..PLAYERS {
        clients.push(Client::join(&mut room, &mut rng)?);
    }
    let mut frames = Vec::new();
    let mut room_time = Duration::ZERO;
    for _ in 0..MATCH_TICKS {
        let now = room.next_tick_at();
        timed(&mut room_time, || serve_tick(&mut room, &mut clients, now))??;
        for client in &mut clients {
            frames.push(client.time_frame(now, &mut rng)?);
        }
    }
    Ok((frames, room_time))
}

fn serve_tick(room: &mut HostedRoom, clients: &mut [Client], now: Time) -> Result<()> {
    for client in clients.iter_mut() {
        while let Some((at, packet)) = client.uplink.poll(now) {
            room.handle_packet(client.seat, &packet, at)?;
        }
    }
    room.tick(now);
    for client in clients {
        room.send_packets(client.seat, now, |packet| client.downlink.push(packet, now));
    }
    Ok(())
}

/// Six players who all run at a ball between them.
fn time_scrum() -> Result<f64> {
    let pitch = Pitch::default();
    let ball = Body::new(
        EntityId(1),
        BALL,
        None,
        Transform::default(),
        Disc::default(),
    );
    let mut scrum = vec![ball];
    for seat in 1..=PLAYERS {
        let outwards = Vec2::from_angle(std::f32::consts::TAU * seat as f32 / PLAYERS as f32);
        let id = EntityId(seat + 1);
        let place = Transform::at(outwards * 1.1);
        let mut player = Body::new(id, PLAYER, Some(SeatId(seat)), place, Disc::default());
        let controls = Controls {
            run: -outwards,
            ..Controls::default()
        };
        player.input = controls.into();
        scrum.push(player);
    }
    let mut total = Duration::ZERO;
    for _ in 0..SCRUMS {
        let mut bodies = scrum.clone();
        timed(&mut total, || {
            for tick in 1..=ROLLBACK_TICKS {
                PredictedStep::<Arena>::run(&pitch, tick, TICK_RATE, &mut bodies);
            }
        })?;
    }
    Ok(total.as_secs_f64() * 1e6 / f64::from(SCRUMS))
}

fn mean(frames: &[Frame]) -> Option<f64> {
    let total: f64 = frames.iter().map(|frame| frame.microseconds).sum();
    (!frames.is_empty()).then(|| total / frames.len() as f64)
}

fn p99(frames: &[Frame]) -> Option<f64> {
    let mut times: Vec<_> = frames.iter().map(|frame| frame.microseconds).collect();
    times.sort_by(f64::total_cmp);
    times.get(times.len() * 99 / 100).copied()
}

impl Client {
    fn join(room: &mut HostedRoom, rng: &mut BotRng) -> Result<Self> {
        let seat = room.join(Joining::default()).map_err(anyhow::Error::msg)?;
        Ok(Self {
            seat,
            replica: Replica::new(room.info(seat), ReplicaOptions::default())?,
            bot: ArenaBot::new(rng),
            uplink: DelayLine::default(),
            downlink: DelayLine::default(),
        })
    }

    fn time_frame(&mut self, now: Time, rng: &mut BotRng) -> Result<Frame> {
        let replayed_before = self.replica.stats().prediction.replayed_ticks;
        let mut cpu_time = Duration::ZERO;
        timed(&mut cpu_time, || self.play_frame(now, rng))??;
        Ok(Frame {
            replayed_ticks: self.replica.stats().prediction.replayed_ticks - replayed_before,
            microseconds: cpu_time.as_secs_f64() * 1e6,
        })
    }

    fn play_frame(&mut self, now: Time, rng: &mut BotRng) -> Result<()> {
        while let Some((at, packet)) = self.downlink.poll(now) {
            self.replica.handle_packet(&packet, at)?;
        }
        self.replica.advance(now);
        let dt = self.replica.dt();
        self.bot.frame(&mut self.replica, dt, rng);
        while self.replica.poll_event().is_some() {}
        self.replica
            .send_packets(now, |packet| self.uplink.push(packet, now));
        Ok(())
    }
}

impl DelayLine {
    fn push(&mut self, packet: &[u8], now: Time) {
        self.0.push_back((now + DELAY, packet.to_vec()));
    }

    fn poll(&mut self, now: Time) -> Option<(Time, Vec<u8>)> {
        self.0.pop_front_if(|(arrival, _)| *arrival <= now)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "µs of CPU time")?;
        writeln!(
            f,
            "a frame with no rollback     {}",
            self.without_rollback_us
        )?;
        writeln!(f, "with one of 16 ticks or more {}", self.with_rollback_us)?;
        writeln!(
            f,
            "  at p99                     {}",
            self.with_rollback_p99_us
        )?;
        writeln!(f, "16 steps of a scrum          {}", self.scrum_us)?;
        writeln!(f, "a tick of the room           {}", self.room_tick_us)?;
        write!(
            f,
            "{} frames had such a rollback, of {:.1} ticks on average.",
            self.frames_with_rollback, self.mean_replayed_ticks
        )
    }
}
