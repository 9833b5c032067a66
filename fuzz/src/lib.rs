//! What several fuzz targets need: a room of a bundled game with real clients in it. `scripts/fuzz`
//! runs them.

use std::path::Path;
use std::sync::LazyLock;

use tickwire_client::{Opaque, PlayerInput, Replica, ReplicaOptions};
use tickwire_room::{
    Game, HostedRoom, Joining, Mode, ModeConfig, Output, RoomOptions, SeatId, Time,
};

static MODES: LazyLock<[Mode; 5]> = LazyLock::new(|| {
    fn load<G: Game>() -> Mode {
        Mode::load::<G>("fuzz", &ModeConfig::default(), Path::new("."))
            .expect("a bundled game loads with no settings")
    }
    [
        load::<tickwire_arena::Arena>(),
        load::<tickwire_horde::Horde>(),
        load::<tickwire_kart::Kart>(),
        load::<tickwire_relay::Relay>(),
        load::<tickwire_wave::Wave>(),
    ]
});

/// A room and its clients, on a perfect link.
pub struct Table {
    /// The room.
    pub room: HostedRoom,
    /// Those who got a seat.
    pub clients: Vec<Replica<Opaque>>,
}

impl Table {
    /// The choice of `arena`, whose players send inputs.
    pub const ARENA: u8 = 0;

    /// Opens a room of the bundled game that `choice` picks.
    pub fn open(choice: u8) -> Self {
        let mode = &MODES[usize::from(choice) % MODES.len()];
        Self {
            room: mode.open(RoomOptions::default(), Time::ZERO),
            clients: Vec::new(),
        }
    }

    /// Seats a player, if the game lets them in.
    pub fn join(&mut self, joining: Joining) {
        if let Ok(seat) = self.room.join(joining) {
            self.clients.extend(Replica::new(
                self.room.info(seat),
                ReplicaOptions::default(),
            ));
        }
    }

    /// Seats two players, and runs until they have loaded.
    pub fn seat_two(&mut self) {
        for player_id in ["first", "second"] {
            self.join(Joining::new(player_id, ""));
        }
        self.run(10);
    }

    /// Runs some ticks.
    pub fn run(&mut self, ticks: u8) {
        (0..ticks).for_each(|_| self.tick(|_, _, packet| packet.to_vec()));
    }

    /// Runs a tick. `carry` is told a packet's seat and whether it is from the client, and gives
    /// what arrives.
    ///
    /// It panics if the game fails, since nothing that a player sends may close a room.
    pub fn tick(&mut self, mut carry: impl FnMut(SeatId, bool, &[u8]) -> Vec<u8>) {
        let now = self.room.next_tick_at();
        self.room.tick(now);
        for client in &mut self.clients {
            let seat = client.seat();
            self.room.send_packets(seat, now, |packet| {
                _ = client.handle_packet(&carry(seat, false, packet), now)
            });
            client.advance(now);
            // A step that changes nothing is enough to fill a history and roll it back.
            client.set_input(PlayerInput::default().with_axis(0, 1.0));
            while client.poll_step().is_some() {}
            while client.poll_event().is_some() {}
            client.send_packets(now, |packet| {
                _ = self
                    .room
                    .handle_packet(seat, &carry(seat, true, packet), now)
            });
        }
        while let Some(output) = self.room.poll_output() {
            assert!(!matches!(output, Output::Failed(_)), "{output:?}");
        }
    }
}
