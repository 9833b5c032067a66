//! The vectors in `docs/packets.md`, written and read.

use glam::Vec2;
use tickwire_proto::{RoomMessage, room_message};

use tickwire_wire::{EntityId, Kind, Time, Transform};

use super::*;
use crate::packet::{BitReader, BitWriter, Channel, RoomTime};

#[test]
fn the_documented_packets_are_what_is_sent_and_decode_to_their_values() {
    let doc = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/packets.md"
    ))
    .unwrap();
    let rows: Vec<_> = doc
        .lines()
        .filter(|line| line.starts_with("| 10"))
        .collect();
    assert_eq!(rows.len(), 3);

    let layouts = [Layout::new(&Kind::new("walker").heading())];
    let identity = Identity {
        id: EntityId(7),
        kind: 0,
        key: None,
    };
    let mut room = Channel::default();
    let mut sender = Sender::new(1, &layouts);
    let mut client = Channel::default();
    let mut receiver = Receiver::new(1);
    let slot = sender.open(identity, ()).unwrap();
    let greeting = RoomMessage {
        kind: Some(room_message::Kind::Announcement("hi".into())),
    };
    room.send(&greeting).unwrap();

    for row in rows {
        let cells: Vec<_> = row
            .split('|')
            .map(|cell| cell.trim_matches([' ', '`']))
            .collect();
        let [tick, x, y, heading] =
            [1, 2, 3, 4].map(|column| cells[column].parse::<f32>().unwrap());
        let at = Time::of_tick(tick as u64, 20);
        let pose = layouts[0]
            .quantise(&Transform::at(Vec2::new(x, y)).facing(heading.to_radians()))
            .unwrap();
        let motion = Motion {
            pose,
            at,
            ..Motion::default()
        };
        let versions = Versions {
            motion: tick as u32,
            ..Versions::default()
        };

        let mut writer = BitWriter::default();
        let mut cursor = Cursor::new(room.begin_packet(&mut writer, at, true), at);
        RoomTime {
            tick: tick as u64,
            sent_at: at,
        }
        .write(&mut writer, 20);
        let subject = Subject {
            layout: &layouts[0],
            versions,
            motion: &motion,
            far: false,
            state: &[0x2a],
            control: Control::default(),
        };
        assert!(sender.write(&mut writer, &mut cursor, slot, Some(&subject)));
        assert_eq!(hex::encode(writer.as_bytes()), cells[5]);

        let mut reader = BitReader::new(writer.as_bytes());
        let incoming = client.read(&mut reader).unwrap();
        assert_eq!(RoomTime::read(&mut reader, 0, 20).unwrap().sent_at, at);
        let updates: Vec<_> = receiver
            .read(&mut reader, incoming.sequence, at, &layouts)
            .unwrap()
            .collect();
        assert_eq!(
            (updates[0].identity, updates[0].motion),
            (identity, Some(motion))
        );
        client.accept(&incoming, at);

        client.begin_packet(&mut writer, at, true);
        let answer = room.read(&mut BitReader::new(writer.as_bytes())).unwrap();
        room.accept(&answer, at);
        sender.handle_acks(&answer.acks, |_| {});
    }
    assert_eq!(client.poll_message(), Ok(Some(greeting)));
}
