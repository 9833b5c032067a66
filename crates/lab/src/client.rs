//! One simulated player: a replica, its own clock, and a link in each direction.

use std::collections::VecDeque;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use tickwire_client::{BotRng, Event, Replica, ReplicaOptions};
use tickwire_proto::CloseReason;
use tickwire_room::{Game, Joining};
use tickwire_wire::link::{Link, LinkConditions};
use tickwire_wire::{SeatId, Time};

pub(crate) const FRAME: Duration = Duration::from_nanos(16_666_667);
/// When full, the oldest event goes.
const MAX_KEPT_EVENTS: usize = 65_536;

/// How a player joins a [`Lab`](crate::Lab). The default has a perfect link and a true clock.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PlayerSetup {
    /// Who they are. An empty id or name is made up.
    pub joining: Joining,
    /// What happens to packets, in each direction.
    pub link: LinkConditions,
    /// How much faster than the room's their clock runs, in parts per million.
    pub drift_ppm: f64,
    /// Their replica's options.
    pub options: ReplicaOptions,
}

impl PlayerSetup {
    /// A player on this link.
    pub fn on(link: LinkConditions) -> Self {
        Self { link, ..Self::default() }
    }

    /// With a clock that drifts.
    pub fn drifting(self, drift_ppm: f64) -> Self {
        Self { drift_ppm, ..self }
    }
}

pub(crate) type Brain<G> = Box<dyn FnMut(&mut Replica<G>, f32, &mut BotRng)>;

pub(crate) struct Client<G: Game> {
    pub seat: SeatId,
    pub setup: PlayerSetup,
    pub replica: Replica<G>,
    pub brain: Option<Brain<G>>,
    pub rng: BotRng,
    pub up: Link<Vec<u8>>,
    pub down: Link<Vec<u8>>,
    pub joined_at: Time,
    pub next_frame_at: Time,
    pub frozen_until: Time,
    pub dark_until: Time,
    pub connected: bool,
    pub removed: Option<(CloseReason, String)>,
    pub events: VecDeque<Event<G::Event>>,
    pub bytes_down: u64,
    pub datagrams_down: u64,
    pub bytes_up: u64,
    clock_start: f64,
    events_in_frame: usize,
}

impl<G: Game> Client<G> {
    pub fn new(seat: SeatId, setup: PlayerSetup, replica: Replica<G>, now: Time, rng: &mut BotRng) -> Self {
        Self {
            seat,
            replica,
            brain: None,
            up: Link::new(setup.link, rng.random()),
            down: Link::new(setup.link, rng.random()),
            setup,
            joined_at: now,
            next_frame_at: now + FRAME.mul_f64(rng.random()),
            frozen_until: now,
            dark_until: now,
            connected: true,
            removed: None,
            events: VecDeque::new(),
            events_in_frame: 0,
            bytes_down: 0,
            datagrams_down: 0,
            bytes_up: 0,
            clock_start: rng.random_range(0.0..1e5),
            rng: BotRng::from_rng(rng),
        }
    }

    /// What this client's own clock shows at a true time.
    pub fn local(&self, time: Time) -> Time {
        Time::from_seconds(self.clock_start + time.as_seconds() * (1.0 + self.setup.drift_ppm * 1e-6))
    }

    pub fn is_reachable(&self, now: Time) -> bool {
        self.connected && now >= self.dark_until
    }

    /// When the next packet is handed to the replica. Those that reach a frozen client wait for it.
    pub fn next_delivery_at(&self) -> Option<Time> {
        Some(self.down.next_due()?.max(self.frozen_until))
    }

    /// Drops whatever is on its way, as the end of a connection does.
    pub fn cut(&mut self) {
        self.connected = false;
        for link in [&mut self.up, &mut self.down] {
            while link.next_due().and_then(|at| link.pop(at)).is_some() {}
        }
    }

    /// The events that the last frame began with.
    pub fn frame_events(&self) -> impl Iterator<Item = &Event<G::Event>> {
        self.events.iter().rev().take(self.events_in_frame)
    }

    pub fn play_frame(&mut self, now: Time) {
        let local = self.local(now);
        self.replica.advance(local);
        self.events_in_frame = self.replica.events().count();
        self.events.extend(self.replica.events().cloned());
        self.events.drain(..self.events.len().saturating_sub(MAX_KEPT_EVENTS));
        if let Some(brain) = &mut self.brain {
            let dt = self.replica.dt();
            brain(&mut self.replica, dt, &mut self.rng);
        }
        while self.replica.poll_event().is_some() {}

        let reachable = self.is_reachable(now);
        self.replica.send_packets(local, |packet| {
            self.bytes_up += datagram_bytes(packet);
            if reachable {
                self.up.push(packet.to_vec(), now);
            }
        });
    }
}

/// The UDP payload that carries a packet.
pub(crate) fn datagram_bytes(packet: &[u8]) -> u64 {
    (packet.len() + tickwire_wire::datagram::MAX_DATAGRAM_BYTES - tickwire_wire::MAX_PACKET_BYTES) as u64
}
