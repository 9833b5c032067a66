//! Clients that write their own packets.

use rand::{RngExt, SeedableRng};
use tickwire_client::{BotRng, Replica, ReplicaOptions, SendError};
use tickwire_codec::packet::{BitWriter, Channel, write_client_time};
use tickwire_codec::prediction::{StampedInput, write_inputs};
use tickwire_codec::snapshot::{Cursor, Identity, Layout, Motion, Sender, Subject, Versions};
use tickwire_proto::{PlayerMessage, player_message};

use super::*;

/// One seat in a room, and a client that sends it whatever a test likes.
struct Forger {
    room: HostedRoom,
    seat: SeatId,
    channel: Channel,
    writer: BitWriter,
}

impl Forger {
    fn new() -> Self {
        let mode = Mode::load::<Rink>("rink", &ModeConfig::default(), ".".as_ref()).unwrap();
        let mut room = mode.open(RoomOptions::default(), Time::ZERO);
        let seat = room.join(Joining::default()).unwrap();
        let mut forger = Self {
            room,
            seat,
            channel: Channel::default(),
            writer: BitWriter::default(),
        };
        let loaded = PlayerMessage {
            kind: Some(player_message::Kind::Loaded(0)),
        };
        forger.channel.send(&loaded).unwrap();
        forger.send(&[], PlayerInput::default());
        forger.tick();
        forger
    }

    fn tick(&mut self) {
        self.room.tick(self.room.next_tick_at());
    }

    /// Sends one input for some ticks, in rising order.
    fn send(&mut self, ticks: &[u64], input: PlayerInput) {
        let stamp = |&tick| StampedInput {
            tick,
            input,
            ..StampedInput::default()
        };
        let inputs: Vec<_> = ticks.iter().rev().map(stamp).collect();
        self.channel
            .begin_packet(&mut self.writer, Time::ZERO, true);
        write_inputs(&mut self.writer, inputs.iter());
        self.writer.flag(false);
        self.deliver();
    }

    fn deliver(&mut self) {
        let at = self.room.next_tick_at();
        self.room
            .handle_packet(self.seat, self.writer.as_bytes(), at)
            .unwrap();
    }

    fn body(&self) -> Entity<'_, Rink> {
        let (game, room) = self.room.game::<Rink>().unwrap();
        room.entity(game.bodies[&self.seat]).unwrap()
    }
}

/// Runs and fires for 600 ticks. Before each, `ticks_to_send` says which to send inputs for.
fn race(input: PlayerInput, ticks_to_send: impl Fn(u64) -> Vec<u64>) -> (f32, u32, InputStats) {
    let mut forger = Forger::new();
    for tick in 2..602 {
        forger.send(&ticks_to_send(tick), input);
        forger.tick();
    }
    let body = forger.body();
    let stats = forger.room.seat_status(forger.seat).unwrap().inputs;
    (body.transform().xy().length(), *body.state(), stats)
}

#[test]
fn no_way_of_sending_inputs_gets_further_or_fires_more_than_the_honest_one() {
    let input = PlayerInput::default().with_axis(0, 1.0).pressing(FIRE);
    let (honest_distance, honest_shots, stats) = race(input, |tick| vec![tick]);
    assert_eq!((honest_distance, honest_shots), (10.0 * SPEED, 600));
    assert_eq!(stats.late + stats.too_old + stats.too_early, 0);

    let burst = |every: u64| {
        move |tick: u64| match tick % every {
            0 => (tick + 1 - every..=tick).collect(),
            _ => Vec::new(),
        }
    };
    let twice_as_many = race(input, |tick| vec![2 * tick - 2, 2 * tick - 1]);
    let fast_clock = race(input, |tick| {
        (tick * 11 / 10 - 1..=tick * 11 / 10).collect()
    });
    let short_bursts = race(input, burst(10));
    let long_bursts = race(input, burst(60));
    let mut beyond_the_stick = input;
    beyond_the_stick.steps = [i16::MIN; PlayerInput::AXES];
    let oversized = race(beyond_the_stick, |tick| vec![tick]);

    for (distance, shots, _) in [twice_as_many, fast_clock, short_bursts, long_bursts] {
        assert!(distance > 0.0 && distance <= honest_distance, "{distance}");
        assert!(shots <= honest_shots);
    }
    // Each step's rounding can add half a millimetre to each axis of a diagonal, for anyone.
    assert!(
        oversized.0 <= honest_distance + 600.0 * 0.000_71,
        "{}",
        oversized.0
    );
    assert!(twice_as_many.2.too_early > 1_000 && fast_clock.2.too_early > 100);
    assert!(long_bursts.2.too_old > 400);
    assert_eq!(oversized.2.clamped, 600);
}

#[test]
fn an_input_cannot_be_changed_once_it_has_arrived() {
    let mut forger = Forger::new();
    forger.send(&[2], PlayerInput::default().with_axis(0, 1.0));
    forger.send(&[2], PlayerInput::default().with_axis(1, 1.0));
    forger.tick();
    assert_eq!(forger.body().transform().xy(), Vec2::X * 0.1);
    assert_eq!(forger.room.take_input_stats().conflicting, 1);
}

#[test]
fn a_reported_move_does_not_move_a_predicted_body() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(0));
    let refused = lab
        .replica_mut(ana.seat)
        .report_move(ana.body, Transform::at(Vec2::X));
    assert_eq!(refused, Err(SendError::NotOwned(ana.body)));

    let layouts = [Layout::new(&lab.mode().kinds()[0])];
    for epoch in 0..3 {
        let mut forger = Forger::new();
        let identity = Identity {
            id: forger.body().id(),
            kind: 0,
            key: None,
        };
        let now = forger.room.next_tick_at();
        let subject = Subject {
            layout: &layouts[0],
            versions: Versions::default(),
            motion: &Motion {
                pose: layouts[0].quantise(&Transform::at(Vec2::X)).unwrap(),
                at: now,
                resting: false,
                epoch,
            },
            far: false,
            state: &[],
            control: Default::default(),
        };
        let mut sender = Sender::new(1, &layouts);
        sender.open(identity, ());
        let writer = &mut forger.writer;
        let sequence = forger.channel.begin_packet(writer, now, false);
        write_inputs(writer, [].iter());
        writer.flag(true);
        write_client_time(writer, now);
        assert!(sender.write(writer, &mut Cursor::new(sequence, now), 0, Some(&subject)));
        forger.deliver();
        forger.tick();
        assert_eq!(forger.body().transform().xy(), Vec2::ZERO);
    }
}

#[test]
fn corrupted_inputs_and_sets_panic_neither_end() {
    let mode = Mode::load::<Rink>("rink", &ModeConfig::default(), ".".as_ref()).unwrap();
    let mut accepted = 0;
    let mut dropped = 0;
    for seed in 0..200 {
        let mut rng = BotRng::seed_from_u64(seed);
        let mut room = mode.open(RoomOptions::default(), Time::ZERO);
        let seat = room.join(Joining::default()).unwrap();
        let mut replica = Replica::<Rink>::new(room.info(seat), ReplicaOptions::default()).unwrap();
        for tick in 0..150 {
            let now = room.next_tick_at();
            let input = PlayerInput::default()
                .with_axis(0, rng.random())
                .pressing(tick % 2);
            let mut carry = |packet: &[u8]| match tick > 40 && rng.random_bool(0.3) {
                true => crate::hostile::corrupt(packet, &mut rng),
                false => packet.to_vec(),
            };
            let mut count =
                |handled: bool| *(if handled { &mut accepted } else { &mut dropped }) += 1;
            room.tick(now);
            room.send_packets(seat, now, |packet| {
                count(replica.handle_packet(&carry(packet), now).is_ok())
            });
            replica.advance(now);
            replica.step(&Flaw::None, input);
            replica.send_packets(now, |packet| {
                count(room.handle_packet(seat, &carry(packet), now).is_ok())
            });
        }
    }
    assert!(
        accepted > 10_000 && dropped > 2_000,
        "{accepted} accepted and {dropped} dropped"
    );
}
