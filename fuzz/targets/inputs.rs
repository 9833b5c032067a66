//! Any bytes as a player's inputs: to the parser alone, and then to a running match of `arena`.

#![no_main]

use tickwire_arena::{Arena, Pitch};
use tickwire_codec::packet::{BitReader, BitWriter, Channel};
use tickwire_codec::prediction::{read_inputs, write_inputs};
use tickwire_fuzz::Table;
use tickwire_proto::{PlayerMessage, player_message};
use tickwire_room::{Joining, Time};

/// How many ticks run first, and what follows a packet's header.
type Turn<'a> = (u8, &'a [u8]);

libfuzzer_sys::fuzz_target!(|turns: Vec<Turn>| {
    let mut table = Table::open(Table::ARENA);
    table.seat_two();
    let seat = table.room.join(Joining::default()).unwrap();
    let mut channel = Channel::default();
    let loaded = PlayerMessage {
        kind: Some(player_message::Kind::Loaded(0)),
    };
    channel.send(&loaded).unwrap();
    let mut writer = BitWriter::default();
    for (ticks, bytes) in turns.into_iter().take(64) {
        table.run(ticks % 8);
        let bytes = &bytes[..bytes.len().min(1_000)];
        check_round_trip(bytes, table.room.status().tick);
        channel.begin_packet(&mut writer, Time::ZERO, true);
        for &byte in bytes {
            writer.bits(byte.into(), 8);
        }
        let at = table.room.next_tick_at();
        _ = table.room.handle_packet(seat, writer.as_bytes(), at);
    }
    table.run(40);

    let (_, room) = table.room.game::<Arena>().unwrap();
    for body in room.entities() {
        let at = body.transform().xy().abs();
        assert!(
            at.cmplt(Pitch::HALF_SIZE + 3.0).all(),
            "{at} is off the pitch"
        );
    }
});

fn check_round_trip(bytes: &[u8], tick: u64) {
    let Ok(mut inputs) = read_inputs(&mut BitReader::new(bytes), tick) else {
        return;
    };
    // A press of no buttons is none, and its times do not travel again.
    for stamped in inputs.iter_mut().filter(|it| it.input.pressed == 0) {
        stamped.times = Default::default();
    }
    let mut writer = BitWriter::default();
    write_inputs(&mut writer, inputs.iter());
    assert_eq!(
        read_inputs(&mut BitReader::new(writer.as_bytes()), tick),
        Ok(inputs)
    );
}
