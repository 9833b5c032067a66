//! A real match in which one player's packets, both ways, keep their start and end in any bytes.
#![no_main]

use tickwire_fuzz::Table;
use tickwire_room::SeatId;

/// Whether it is to the room, how many bytes are kept, and what follows them.
type Damage<'a> = (bool, u8, &'a [u8]);

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<Damage>)| {
    let mut table = Table::open(input.0);
    table.seat_two();
    for (upwards, kept, tail) in input.1.into_iter().take(64) {
        table.tick(|seat, from_client, packet| {
            if (seat, from_client) != (SeatId(1), upwards) {
                return packet.to_vec();
            }
            [&packet[..packet.len().min(kept.into())], tail].concat()
        });
    }
    table.run(4);
    assert!(table.room.seat_status(SeatId(2)).is_some());
});
