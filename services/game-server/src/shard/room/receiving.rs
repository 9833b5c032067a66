//! What a room does with its players' datagrams.

use tickwire_codec::datagram::Bind;
use tickwire_wire::{SeatId, Time};

use super::Room;
use crate::metrics::Dropped;
use crate::shard::Context;
use crate::udp::Route;

impl Room {
    pub(in crate::shard) fn prefetch_queue(&self) {
        self.datagrams.prefetch();
    }

    /// Leaves a datagram for [`open_datagrams`](Self::open_datagrams).
    pub(in crate::shard) fn queue_datagram(
        &mut self,
        seat: SeatId,
        datagram: &[u8],
        at: Time,
        context: &mut Context,
    ) {
        if self.datagrams.is_full() {
            self.open_datagrams(context);
        }
        self.datagrams.push(seat, datagram, at);
    }

    /// It must come before whatever else changes the room, or that would overtake them.
    pub(in crate::shard) fn open_datagrams(&mut self, context: &mut Context) {
        let mut datagrams = std::mem::take(&mut self.datagrams);
        datagrams.drain(|seat, datagram, at| {
            context.prefetcher.step();
            if let Err(reason) = self.handle_sealed(seat, datagram, at, context) {
                context.drop_datagram(reason, at);
            }
        });
        self.datagrams = datagrams;
    }

    pub(in crate::shard) fn handle_sealed(
        &mut self,
        seat: SeatId,
        datagram: &mut [u8],
        at: Time,
        context: &mut Context,
    ) -> Result<(), Dropped> {
        let connection = self.seating.connection(seat).ok_or(Dropped::UnknownPeer)?;
        let packet = connection.path.open(datagram, at, context)?;
        context.prefetcher.step();
        if !packet.is_empty() && !self.is_paused(at) {
            self.handle_packet(seat, packet, at, context);
        }
        Ok(())
    }

    pub(in crate::shard) fn handle_bind(
        &mut self,
        seat: SeatId,
        bind: &Bind,
        route: Route,
        at: Time,
        context: &mut Context,
    ) -> Result<(), Dropped> {
        let live = self
            .seating
            .connection(seat)
            .filter(|connection| !connection.is_lost());
        live.ok_or(Dropped::NoSession)?
            .handle_bind(bind, route, at, context)
    }

    pub(super) fn handle_packet(
        &mut self,
        seat: SeatId,
        packet: &[u8],
        at: Time,
        context: &Context,
    ) {
        if let Some(Err(error)) = self.game.run(|game| game.handle_packet(seat, packet, at)) {
            context.metrics.dropped.count(error.into());
        }
    }
}
