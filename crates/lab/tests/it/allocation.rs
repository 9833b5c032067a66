//! Steady play allocates nothing for a packet, at either end.

use std::path::Path;

use allocation_counter::measure;
use glam::Vec2;
use tickwire_client::{Replica, ReplicaOptions};
use tickwire_codec::datagram::{Binding, MAX_DATAGRAM_BYTES, Token};
use tickwire_room::*;

use crate::sandbox::{Sandbox, bytes};

const CRATES: usize = 200;

struct Client {
    replica: Replica<Sandbox>,
    own_end: Binding,
    room_end: Binding,
}

/// Seals a packet at one end and opens it at the other.
fn carry(from: &mut Binding, to: &mut Binding, packet: &[u8], deliver: impl FnOnce(&[u8])) {
    let mut buffer = [0; MAX_DATAGRAM_BYTES];
    deliver(to.open(from.seal(packet, &mut buffer).unwrap()).unwrap());
}

/// Says how many packets crossed.
fn tick(room: &mut HostedRoom, clients: &mut [Client]) -> u64 {
    let (now, mut packets) = (room.next_tick_at(), 0);
    room.tick(now);
    for Client {
        replica,
        own_end,
        room_end,
    } in clients
    {
        let seat = replica.seat();
        room.send_packets(seat, now, |packet| {
            packets += 1;
            carry(room_end, own_end, packet, |packet| {
                replica.handle_packet(packet, now).unwrap()
            });
        });
        replica.advance(now);
        while replica.poll_event().is_some() {}
        if let Some(walker) = replica.own_entity().map(|walker| walker.id()) {
            replica
                .report_move(
                    walker,
                    Transform::at(Vec2::X * (now.as_seconds() as f32).sin() / 4.0),
                )
                .unwrap();
        }
        replica.send_packets(now, |packet| {
            packets += 1;
            carry(own_end, room_end, packet, |packet| {
                room.handle_packet(seat, packet, now).unwrap()
            });
        });
    }
    packets
}

#[test]
fn moves_and_snapshots_allocate_nothing() {
    let mode = Mode::load::<Sandbox>("sandbox", &ModeConfig::default(), Path::new(".")).unwrap();
    let mut room = mode.open(RoomOptions::default(), Time::ZERO);
    let mut clients = [1, 2, 3, 4].map(|number| {
        let seat = room.join(Joining::default()).unwrap();
        let token = Token::from_bytes(&[number; 32]).unwrap();
        let (bound, room_end) = token.answer([number; 16]);
        let replica = Replica::new(room.info(seat), ReplicaOptions::default()).unwrap();
        Client {
            replica,
            own_end: token.accept(&bound).unwrap(),
            room_end,
        }
    });
    let (game, world) = room.game_mut::<Sandbox>().unwrap();
    for index in 0..CRATES {
        let at = Vec2::from_angle(index as f32) * 10.0;
        game.spins.insert(
            world.spawn("crate", Transform::at(at), bytes("")).unwrap(),
            1.0,
        );
    }
    // By now every buffer has reached its size, the clock's half a minute of probes included.
    (0..800).for_each(|_| _ = tick(&mut room, &mut clients));
    assert!(
        clients
            .iter()
            .all(|client| client.replica.entities().count() == CRATES + 4)
    );

    let ticks: Vec<_> = (0..400)
        .map(|_| measure(|| assert!(tick(&mut room, &mut clients) >= 8)).count_total)
        .collect();
    // Once a second, everyone's pings go out as a reliable message, and arrive within that tick.
    let allocating = ticks.iter().filter(|allocations| **allocations > 0).count();
    assert!(allocating <= ticks.len() / 20, "{ticks:?}");
    assert!(room.game::<Sandbox>().unwrap().0.refusals.is_empty());
}
