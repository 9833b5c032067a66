//! Any commands and moves, to each bundled game.
#![no_main]

use tickwire_client::glam::{Vec2, Vec3};
use tickwire_client::{Opaque, Transform};
use tickwire_fuzz::Table;

/// Who acts and how long the room then runs, a move, and a command.
type Turn<'a> = (u8, [i16; 4], &'a [u8]);

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<Turn>)| {
    let mut table = Table::open(input.0);
    table.seat_two();
    // Some games take commands only after a countdown.
    table.run(if input.0 > 200 { 120 } else { 0 });
    for (choice, [x, y, speed, late], command) in input.1.into_iter().take(64) {
        let client = &mut table.clients[usize::from(choice % 2)];
        if let Some((own, now)) = client.own_entity().zip(client.now()) {
            let position = own.transform().position + Vec3::new(x.into(), y.into(), 0.0) / 100.0;
            let moved = Transform::at_3d(position).moving(Vec2::X * f32::from(speed) / 100.0);
            _ = client.report_move_at(own.id(), moved, now.plus_seconds(f64::from(late) / 1e4));
        }
        _ = client.send(&Opaque(command.to_vec()));
        table.run(choice / 32);
    }
    table.run(20);
});
