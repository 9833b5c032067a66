//! From a datagram to its seat, cheapest checks first. Nothing is allocated for one that fails.

use tickwire_wire::Time;
use tickwire_wire::datagram::{Bind, Kind};

use super::{SessionId, Shard};
use crate::metrics::Dropped;
use crate::udp::Route;

impl Shard {
    pub(super) fn handle_datagram(&mut self, datagram: &mut [u8], route: Route, at: Time) -> Result<(), Dropped> {
        match Kind::of(datagram)? {
            Kind::Sealed => self.handle_sealed(datagram, route, at),
            Kind::Bind => self.handle_bind(&Bind::parse(datagram)?, route, at),
            Kind::Bound => Err(Dropped::Malformed),
        }
    }

    fn handle_sealed(&mut self, datagram: &mut [u8], route: Route, at: Time) -> Result<(), Dropped> {
        let seat = *self.context.peers.get(&route.peer).ok_or(Dropped::UnknownPeer)?;
        let room = self.rooms.get_mut(&seat.room).ok_or(Dropped::UnknownPeer)?;
        let (id, connection) = room.seats.connection(seat.index).ok_or(Dropped::UnknownPeer)?;
        let packet = connection.path.open(datagram, at, &mut self.context)?;
        if !packet.is_empty() {
            room.game.post(id, packet, at);
        }
        Ok(())
    }

    fn handle_bind(&mut self, bind: &Bind, route: Route, at: Time) -> Result<(), Dropped> {
        let seat = *self.context.sessions.get(&SessionId(bind.session_id())).ok_or(Dropped::NoSession)?;
        let room = self.rooms.get_mut(&seat.room).ok_or(Dropped::NoSession)?;
        let live = room.seats.connection(seat.index).filter(|(_, connection)| !connection.is_lost());
        let (_, connection) = live.ok_or(Dropped::NoSession)?;
        connection.handle_bind(bind, route, at, &mut self.context)
    }
}
