//! Any packets, to a channel that has messages of its own in flight.
#![no_main]

use tickwire_codec::packet::{BitReader, BitWriter, Channel};
use tickwire_proto::RoomMessage;
use tickwire_wire::Time;

libfuzzer_sys::fuzz_target!(|packets: Vec<(u16, &[u8])>| {
    let mut channel = Channel::default();
    let mut writer = BitWriter::default();
    let mut now = Time::ZERO;
    for (amount, packet) in packets {
        now = now.plus_seconds(f64::from(amount) / 1e4);
        _ = channel.send(&vec![0_u8; usize::from(amount % 4_096)]);
        channel.begin_packet(&mut writer, now, true);
        assert!(writer.fits());
        if let Ok(incoming) = channel.read(&mut BitReader::new(packet)) {
            channel.accept(&incoming, now);
            while let Ok(Some(RoomMessage { .. })) = channel.poll_message() {}
        }
    }
});
