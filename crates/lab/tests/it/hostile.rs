//! Packets that no correct peer sends.

use std::time::Duration;

use glam::Vec2;
use rand::{RngExt, SeedableRng};
use tickwire_client::{BotRng, Replica, ReplicaOptions};
use tickwire_room::{Joining, Mode, ModeConfig, RoomOptions, Time, Transform};
use tickwire_wire::MAX_PACKET_BYTES;

use crate::sandbox::*;

/// Real traffic with a few bits flipped gets much further into the parsers than noise does.
pub fn corrupt(packet: &[u8], rng: &mut BotRng) -> Vec<u8> {
    assert!(packet.len() <= MAX_PACKET_BYTES);
    let mut packet = packet.to_vec();
    for _ in 0..rng.random_range(1..4) {
        let index = rng.random_range(0..packet.len());
        packet[index] ^= 1 << rng.random_range(0..8);
    }
    packet.resize(packet.len() + rng.random_range(0..3) - 1, rng.random());
    packet
}

#[test]
fn corrupted_packets_panic_neither_end_and_leave_other_players_alone() {
    let mode = Mode::load::<Sandbox>("sandbox", &ModeConfig::default(), ".".as_ref()).unwrap();
    let (mut accepted, mut dropped) = (0, 0);
    for seed in 0..200 {
        let mut rng = BotRng::seed_from_u64(seed);
        let mut room = mode.open(RoomOptions::default(), Time::ZERO);
        let mut players = [false, true].map(|hostile| {
            let seat = room.join(Joining::default()).unwrap();
            (
                seat,
                hostile,
                Replica::<Sandbox>::new(room.info(seat), ReplicaOptions::default()).unwrap(),
            )
        });
        for tick in 0..120 {
            let now = room.next_tick_at();
            room.tick(now);
            for (seat, hostile, replica) in &mut players {
                let mut carry = |packet: &[u8]| {
                    if *hostile && tick > 20 && rng.random_bool(0.3) {
                        corrupt(packet, &mut rng)
                    } else {
                        packet.to_vec()
                    }
                };
                let mut count =
                    |handled: bool| *(if handled { &mut accepted } else { &mut dropped }) += 1;
                room.send_packets(*seat, now, |packet| {
                    count(replica.handle_packet(&carry(packet), now).is_ok())
                });
                replica.advance(now + Duration::from_millis(1));
                if let Some(me) = replica.own_entity().map(|me| me.id()) {
                    replica
                        .report_move(me, Transform::at(Vec2::X * tick as f32 / 20.0))
                        .unwrap();
                    replica.send(&bytes("hello")).unwrap();
                }
                replica.send_packets(now, |packet| {
                    count(room.handle_packet(*seat, &carry(packet), now).is_ok())
                });
            }
        }
        let (game, room) = room.game::<Sandbox>().unwrap();
        assert!(
            room.entity(game.walkers[&players[0].0])
                .unwrap()
                .transform()
                .position
                .x
                > 5.8
        );
    }
    assert!(
        accepted > 50_000 && dropped > 5_000,
        "{accepted} accepted and {dropped} dropped"
    );
}
