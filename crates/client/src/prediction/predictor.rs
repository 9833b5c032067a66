//! Decides which steps a client runs: new ticks as they come due, and old ones after a mismatch.

use std::sync::Arc;
use std::time::Duration;

use tickwire_codec::packet::{Acks, BitWriter};
use tickwire_codec::prediction::{INPUT_GRACE, PressTimes};
use tickwire_codec::snapshot::Layout;
use tickwire_wire::{Body, CommandKey, Payload, PlayerInput, SeatId, StepTrace, Time};

use super::history::{History, PredictedBody};
use super::input_clock::InputClock;
use super::input_log::{InputLog, RepeatWindow};
use super::{DueStep, PredictionAudit, PredictionStats};

/// The furthest that a client predicts past the room's last word, which bounds a replay. Beyond it,
/// bodies wait.
const MAX_PREDICTION: Duration = Duration::from_secs(1);
/// A frame's input stands for the ticks of at most this long before it. After a longer frame, the
/// room has run the earlier ones already.
const MAX_FRAME: Duration = Duration::from_millis(250);
/// Inputs are repeated for this many ticks after they should have been used, in case they were
/// early.
const SPARE_REPEATS: u64 = 2;

/// A step that has been handed out.
struct Running<T> {
    tick: u64,
    bodies: Vec<Body<T>>,
    trace: Option<StepTrace>,
}

pub(crate) struct Predictor<T> {
    seat: SeatId,
    tick_rate: u32,
    kind_names: Vec<Arc<str>>,
    clock: InputClock,
    inputs: InputLog,
    history: History<T>,
    /// The newest whole set, until the next frame takes it.
    arrived: Option<(u64, Vec<PredictedBody<T>>)>,
    running: Option<Running<T>>,
    /// The newest tick that has been run, and so has given its events.
    newest_run: u64,
    stats: PredictionStats,
    /// Kept only once the lab has asked for it.
    pub audit: Option<PredictionAudit>,
}

impl<T: Payload> Predictor<T> {
    pub fn new(seat: SeatId, tick_rate: u32, kind_names: Vec<Arc<str>>) -> Self {
        Self {
            seat,
            tick_rate,
            kind_names,
            clock: InputClock::new(tick_rate),
            inputs: InputLog::default(),
            history: History::new(tick_rate),
            arrived: None,
            running: None,
            newest_run: 0,
            stats: PredictionStats::default(),
            audit: None,
        }
    }

    pub fn history(&self) -> &History<T> {
        &self.history
    }

    pub fn stats(&self) -> PredictionStats {
        let duration = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default();
        PredictionStats {
            lead: duration(self.clock.lead()),
            input_buffer: duration(self.clock.buffer()),
            ..self.stats
        }
    }

    /// Whether a set for a tick would be the room's last word.
    pub fn is_news(&self, tick: u64) -> bool {
        let arrived_tick = self.arrived.as_ref().map(|(tick, _)| *tick);
        tick > arrived_tick.unwrap_or(self.history.confirmed_tick())
    }

    /// Takes a set that [`is_news`](Self::is_news).
    pub fn handle_set(&mut self, tick: u64, bodies: Vec<PredictedBody<T>>) {
        self.arrived = Some((tick, bodies));
    }

    /// Learns how many seconds one of this client's packets took to reach the room.
    pub fn handle_transit(&mut self, seconds: f64) {
        self.clock.handle_transit(seconds);
    }

    pub fn handle_acks(&mut self, acks: &Acks) {
        self.inputs
            .handle_acks(acks, |arrived| self.clock.handle_fate(arrived));
    }

    /// Learns the seconds from the start of one frame until the next one sent its packets.
    pub fn handle_frame(&mut self, seconds: f64) {
        self.clock.handle_frame(seconds);
    }

    /// Starts a frame with its input, and gives the time at which to draw it. That is a tick before
    /// the inputs' time, so that there is a tick on each side of it.
    pub fn begin_frame(&mut self, input: PlayerInput, now: Time, dt: f32, view_time: Time) -> Time {
        self.running = None;
        if let Some((tick, bodies)) = self.arrived.take() {
            self.stats.rollbacks += u64::from(self.history.confirm(tick, bodies));
        }
        let input_time = self.clock.advance(now, dt.into());
        let last = input_time.tick(self.tick_rate);
        let first = match self.inputs.newest_tick() {
            0 => last,
            _ => last.saturating_sub(self.ticks_in(MAX_FRAME)),
        };
        let times = PressTimes {
            lead: Time::of_tick(last, self.tick_rate).since(now),
            view_delay: now.since(view_time),
        };
        self.inputs.record(input, first, last, times);
        input_time - Duration::from_secs(1) / self.tick_rate
    }

    /// Keeps the result of the step that was handed out, and returns whether another is due.
    pub fn advance(&mut self, layouts: &[Layout]) -> bool {
        if let Some(running) = self.running.take() {
            self.finish(running, layouts);
        }
        self.running = self.start(layouts);
        self.running.is_some()
    }

    /// The step that [`advance`](Self::advance) found due.
    pub fn due_step(&mut self) -> Option<DueStep<'_, T>> {
        let Running { tick, bodies, .. } = self.running.as_mut()?;
        let is_pressed = self
            .inputs
            .get(*tick)
            .is_some_and(|input| input.pressed != 0);
        Some(DueStep {
            tick: *tick,
            is_replay: *tick <= self.newest_run,
            key: is_pressed.then(|| CommandKey::of_press(*tick)),
            bodies,
        })
    }

    pub fn has_unsent_inputs(&self) -> bool {
        self.inputs.has_unsent()
    }

    pub fn write_inputs(&mut self, writer: &mut BitWriter, packet: u64) {
        let buffer_ticks = (self.clock.buffer() * f64::from(self.tick_rate)).ceil() as u64;
        let held = buffer_ticks.saturating_add(SPARE_REPEATS);
        let window = RepeatWindow {
            held,
            pressed: held.saturating_add(self.ticks_in(INPUT_GRACE)),
        };
        self.inputs.write(writer, packet, window);
    }

    fn start(&self, layouts: &[Layout]) -> Option<Running<T>> {
        let (newest_tick, before) = self.history.newest()?;
        let tick = newest_tick + 1;
        let furthest = self.history.confirmed_tick() + self.ticks_in(MAX_PREDICTION);
        if tick > self.inputs.newest_tick().min(furthest) {
            return None;
        }
        let own_input = self.inputs.get(tick).unwrap_or_default();
        let bodies = before.iter().map(|known| {
            let kind = usize::from(known.kind);
            let transform = layouts[kind].restore(&known.pose);
            let name = self.kind_names[kind].clone();
            let mut body = Body::new(known.id, name, known.owner, transform, known.state.clone());
            body.input = if known.owner == Some(self.seat) {
                own_input
            } else {
                known.inputs.next()
            };
            body
        });
        let bodies: Vec<_> = bodies.collect();
        Some(Running {
            tick,
            trace: self.audit.as_ref().map(|_| StepTrace::begin(tick, &bodies)),
            bodies,
        })
    }

    fn finish(&mut self, running: Running<T>, layouts: &[Layout]) {
        let Running {
            tick,
            bodies,
            trace,
        } = running;
        let Some((_, before)) = self.history.newest() else {
            return;
        };
        let is_replay = tick <= self.newest_run;
        if let Some((audit, trace)) = self.audit.as_mut().zip(trace) {
            audit.traces.push(trace.end(&bodies));
        }
        let after = before
            .iter()
            .zip(bodies)
            .map(|(known, body)| PredictedBody {
                pose: layouts[usize::from(known.kind)].round_step(&known.pose, &body.transform),
                epoch: known.epoch.wrapping_add(body.is_teleported().into()),
                state: body.state,
                inputs: known.inputs.advanced(),
                ..*known
            });
        let after: Vec<_> = after.collect();
        if let Some(audit) = self.audit.as_mut().filter(|_| !is_replay) {
            for own in after.iter().filter(|body| body.owner == Some(self.seat)) {
                let position = layouts[usize::from(own.kind)].restore(&own.pose).position;
                audit.own_positions.push((tick, own.id, position));
            }
        }
        self.history.push(after);
        self.stats.replayed_ticks += u64::from(is_replay);
        self.newest_run = self.newest_run.max(tick);
    }

    fn ticks_in(&self, duration: Duration) -> u64 {
        (Time::ZERO + duration).tick(self.tick_rate)
    }
}
