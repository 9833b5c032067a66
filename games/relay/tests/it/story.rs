//! What the tests tell their stories with.

use std::time::Duration;

use tickwire_client::glam::Vec2;
use tickwire_client::{EntityId, Event, SeatId, Transform};
use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_relay::{Command, Relay};

pub const SECOND: Duration = Duration::from_secs(1);

pub const TANKS: &str = r#"
    [[settings.kinds]]
    name = "tank"
    max_speed = 8

    [[settings.room_kinds]]
    name = "drone"
"#;

pub struct Story {
    pub lab: Lab<Relay>,
}

impl Story {
    /// The first of the players leads. `keys` go before the kinds in the mode's table.
    pub fn of<const N: usize>(keys: &str) -> (Self, [SeatId; N]) {
        let mut story = Self {
            lab: Lab::load(&format!("{keys}\n{TANKS}"), 7).unwrap(),
        };
        let seats = [(); N].map(|()| story.join());
        (story, seats)
    }

    pub fn join(&mut self) -> SeatId {
        self.join_as("")
    }

    /// Leaves, and joins again with the same account.
    pub fn rejoin(&mut self, seat: SeatId) -> SeatId {
        let player_id = self.lab.room().player(seat).unwrap().player_id().to_owned();
        self.lab.leave(seat);
        self.join_as(&player_id)
    }

    pub fn join_as(&mut self, player_id: &str) -> SeatId {
        let mut setup = PlayerSetup::on(LinkConditions::new(40, 10, 5.0));
        setup.joining.player_id = player_id.into();
        let seat = self.lab.join(setup).unwrap();
        self.until(|lab| {
            lab.replica(seat)
                .player(seat)
                .is_some_and(|player| player.loaded)
        });
        seat
    }

    #[track_caller]
    pub fn until(&mut self, condition: impl FnMut(&Lab<Relay>) -> bool) {
        assert!(
            self.lab.run_until(10 * SECOND, condition),
            "it never happened; failure: {:?}",
            self.lab.failure()
        );
    }

    /// Sends a command, lets it take effect, and gives the reason if it was refused.
    pub fn ask(&mut self, seat: SeatId, command: impl Into<Command>) -> Result<(), String> {
        let sent = self.lab.replica_mut(seat).send(&command.into()).unwrap();
        self.lab.run_for(SECOND);
        assert_eq!(self.lab.failure(), None);
        let refusal = self.lab.events(seat).find_map(|event| match event {
            Event::Refused { key, reason } if *key == sent => Some(reason.clone()),
            _ => None,
        });
        refusal.map_or(Ok(()), Err)
    }

    #[track_caller]
    pub fn assert_refused(&mut self, seat: SeatId, command: impl Into<Command>, start: &str) {
        let reason = self.ask(seat, command).expect_err("it was allowed");
        assert!(reason.starts_with(start), "{reason}");
    }

    #[track_caller]
    pub fn spawn(&mut self, seat: SeatId, kind: &str, x: f32) -> EntityId {
        let key = self
            .lab
            .replica_mut(seat)
            .send(&Command::spawn(kind, at(x), &[]))
            .unwrap();
        let find = |lab: &Lab<Relay>| {
            lab.replica(seat)
                .entities()
                .find(|own| own.key() == Some(key))
                .map(|own| own.id())
        };
        self.until(|lab| find(lab).is_some());
        find(&self.lab).unwrap()
    }

    /// Moves an entity along x for a second, and then waits for everyone to see where it stopped.
    pub fn drive(&mut self, seat: SeatId, entity: EntityId, speed: f32) {
        for _ in 0..60 {
            self.lab.frame();
            let x = self.x(seat, entity).unwrap() + speed / 60.0;
            self.lab
                .replica_mut(seat)
                .report_move(entity, at(x))
                .unwrap();
        }
        self.lab.run_for(2 * SECOND);
    }

    /// Where a player draws an entity.
    pub fn x(&self, seat: SeatId, entity: EntityId) -> Option<f32> {
        Some(
            self.lab
                .replica(seat)
                .entity(entity)?
                .transform()
                .position
                .x,
        )
    }

    #[track_caller]
    pub fn assert_draws(&self, seat: SeatId, entity: EntityId, x: f32) {
        let drawn = self.x(seat, entity).expect("it is not drawn");
        assert!((drawn - x).abs() < 0.02, "it is drawn at {drawn}, not {x}");
    }

    pub fn owns(&self, seat: SeatId, entity: EntityId) -> bool {
        self.lab
            .replica(seat)
            .entity(entity)
            .is_some_and(|entity| entity.is_own())
    }
}

pub fn at(x: f32) -> Transform {
    Transform::at(Vec2::new(x, 0.0))
}
