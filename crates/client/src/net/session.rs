//! The game loop's side of one stay in a room.

use std::fmt;
use std::sync::{Arc, Mutex};

use tickwire_wire::LinkConditions;
use tickwire_wire::{PacketError, Schema};

use super::network::Network;
use super::packets::PacketQueue;
use super::shared::{Intent, Shared};
use super::{EndReason, NetStats, Status, clock, driver, lock};
use crate::{InvalidRoom, Replica, ReplicaOptions};

/// One stay in a room, from asking for a seat until leaving it. No method blocks.
///
/// Each frame, call [`update`](Self::update), use the [`Replica`] that it gives, and call
/// [`flush`](Self::flush). The connection is kept up on another thread, so a long frame or a
/// loading screen does not drop it.
///
/// Dropping a session only disconnects, as a crash would, and the seat is held.
/// [`leave`](Self::leave) frees it.
pub struct Session<S: Schema> {
    shared: Arc<Shared>,
    link: Arc<Mutex<LinkConditions>>,
    status: Status,
    options: ReplicaOptions,
    replica: Option<Replica<S>>,
    /// Swapped with the shared queue, so that packets are decoded without holding its lock.
    incoming: PacketQueue,
    _network: Arc<Network>,
}

impl<S: Schema> Session<S> {
    pub(super) fn new(
        shared: Arc<Shared>,
        link: Arc<Mutex<LinkConditions>>,
        options: ReplicaOptions,
        network: Arc<Network>,
    ) -> Self {
        Self {
            shared,
            link,
            status: Status::Joining,
            options,
            replica: None,
            incoming: PacketQueue::default(),
            _network: network,
        }
    }

    /// Takes in what has arrived and moves the world on to the present.
    ///
    /// There is a replica from the moment that the room is joined. It is the same one through every
    /// reconnection, move and door, and can still be read after the session has ended.
    pub fn update(&mut self) -> Option<&mut Replica<S>> {
        if !matches!(self.status, Status::Ended(_))
            && let Err(problem) = self.take_in()
        {
            self.status = Status::Ended(EndReason::Incompatible(problem.to_string()));
            self.leave();
        }
        let replica = self.replica.as_mut()?;
        replica.advance(clock::now());
        Some(replica)
    }

    /// Sends this frame's moves and commands, and acknowledges what was received.
    pub fn flush(&mut self) {
        let (Status::Playing(_), Some(replica)) = (&self.status, &mut self.replica) else {
            return;
        };
        let now = clock::now();
        let mut queued = false;
        replica.send_packets(now, |packet| {
            self.shared.lock().push_outgoing(packet, now);
            queued = true;
        });
        if queued {
            driver::send_in_frame(&self.shared);
        }
    }

    /// How things stood at the last [`update`](Self::update).
    pub fn status(&self) -> &Status {
        &self.status
    }

    /// While a join is being tried again, why its last attempt failed. The session would end with
    /// that if its patience ran out now.
    pub fn setback(&self) -> Option<EndReason> {
        self.shared.lock().setback.clone()
    }

    /// The world as of the last [`update`](Self::update).
    pub fn replica(&self) -> Option<&Replica<S>> {
        self.replica.as_ref()
    }

    /// The same, for sending and for taking events.
    pub fn replica_mut(&mut self) -> Option<&mut Replica<S>> {
        self.replica.as_mut()
    }

    /// The address of the game server, once it has been reached.
    pub fn server(&self) -> Option<String> {
        self.shared.lock().server.clone()
    }

    /// Totals since the session began.
    pub fn stats(&self) -> NetStats {
        self.shared.lock().stats
    }

    /// Gives up the seat, or the place in the queue. The status becomes `Ended(Left)` once the
    /// server knows, or after a few seconds of trying to tell it.
    pub fn leave(&self) {
        self.shared.set_intent(Intent::Leave);
    }

    /// Closes the sockets, for an app that is going into the background. The seat is held for the
    /// mode's `seat_hold`.
    pub fn suspend(&self) {
        self.shared.set_intent(Intent::Suspend);
    }

    /// Undoes [`suspend`](Self::suspend). If the hold has run out, the session ends as `SeatLost`.
    pub fn resume(&self) {
        self.shared.set_intent(Intent::Play);
    }

    /// Drops the TCP and UDP sockets without a word, and reconnects. Use it to test a game, or when
    /// the system says that the network has changed.
    pub fn cut_connection(&self) {
        self.shared.control(|controls| controls.cut = true);
    }

    /// Gives up the UDP socket and binds a new one, while play goes on over TCP.
    pub fn rebind(&self) {
        self.shared.control(|controls| controls.rebind = true);
    }

    /// Adds delay, jitter and loss in each direction, from now on. Only datagrams are lost, so a
    /// loss of 100% is a network that blocks UDP.
    pub fn simulate_link(&self, conditions: LinkConditions) {
        *lock(&self.link) = conditions;
        self.shared.notify();
    }

    fn take_in(&mut self) -> Result<(), InvalidRoom> {
        driver::receive_in_frame(&self.shared);
        let room = {
            let mut state = self.shared.lock();
            self.status.clone_from(&state.status);
            std::mem::swap(&mut self.incoming, &mut state.incoming);
            state.room.take()
        };
        match (room, &mut self.replica) {
            (Some(room), Some(replica)) => replica.follow(*room)?,
            (Some(room), None) => self.replica = Some(Replica::new(*room, self.options.clone())?),
            (None, _) => {}
        }
        self.incoming.drain(|packet, at| {
            if self
                .replica
                .as_mut()
                .map(|replica| replica.handle_packet(packet, at))
                == Some(Err(PacketError::Malformed))
            {
                self.shared.lock().stats.packets_malformed += 1;
            }
        });
        Ok(())
    }
}

impl<S: Schema> Drop for Session<S> {
    fn drop(&mut self) {
        self.shared.set_intent(Intent::Abandon);
    }
}

impl<S: Schema> fmt::Debug for Session<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Session")
            .field("status", &self.status)
            .finish_non_exhaustive()
    }
}
