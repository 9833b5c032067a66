//! A continuous kind is judged along its whole path, whatever is lost or left out.

use std::time::Duration;

use glam::Vec2;
use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_room::*;

use crate::sandbox::SECOND;

const RADIUS: f32 = 20.0;

/// Cars that must keep off an island at the origin.
#[derive(Clone, Default)]
struct Roundabout {
    /// The longest move that was accepted, and the furthest that one ended from the circle.
    longest: Duration,
    furthest: f32,
    last_followed: Option<Move>,
}

impl Schema for Roundabout {
    type Command = ();
    type Event = ();
    type State = ();
    type Shared = ();
    type Player = ();
}

impl Game for Roundabout {
    type Settings = NoSettings;

    fn load(_: NoSettings, setup: &mut Setup) -> Result<Self, LoadError> {
        setup.kind(
            Kind::new("car")
                .continuous()
                .max_speed(30.0)
                .max_acceleration(30.0),
        );
        Ok(Self::default())
    }

    fn check_move(&self, _: &Room<Self>, attempt: &Move) -> Passage {
        if attempt.to.xy().length() < RADIUS / 2.0 {
            Passage::Blocked
        } else {
            Passage::Straight
        }
    }

    fn follow_move(&mut self, room: &mut Room<Self>, step: &Move) -> Result<(), RoomError> {
        assert_eq!(room.entity(step.entity).unwrap().transform(), step.to);
        self.longest = self.longest.max(step.at.since(step.from_at));
        self.furthest = self.furthest.max((step.to.xy().length() - RADIUS).abs());
        self.last_followed = Some(*step);
        Ok(())
    }

    fn tick(&mut self, room: &mut Room<Self>, inbox: Inbox<Self>) -> Result<(), RoomError> {
        for input in inbox {
            if let Input::Loaded(seat) = input {
                room.spawn_owned(seat, "car", Transform::at(Vec2::X * RADIUS), ())?;
            }
        }
        Ok(())
    }
}

fn enter(link: LinkConditions, cars: usize) -> (Lab<Roundabout>, SeatId) {
    let mut lab = Lab::<Roundabout>::load("", 1).unwrap();
    let seat = lab.join(PlayerSetup::on(link)).unwrap();
    assert!(lab.run_until(10 * SECOND, |lab| lab.replica(seat).own_entity().is_some()));
    for _ in 1..cars {
        lab.game_mut()
            .1
            .spawn_owned(seat, "car", Transform::at(Vec2::X * RADIUS), ())
            .unwrap();
    }
    lab.run_for(5 * SECOND);
    (lab, seat)
}

#[test]
fn what_is_lost_in_a_blackout_is_judged_as_it_was_driven() {
    // The paths of twelve cars take several packets.
    for cars in [1, 12] {
        let (mut lab, seat) = enter(LinkConditions::new(200, 50, 20.0), cars);
        let start = lab.now();
        lab.drive(seat, move |replica, _, _| {
            let seconds = replica.now().unwrap().since(start).as_secs_f32();
            let speed = (10.0 * seconds).min(20.0);
            let outwards = Vec2::from_angle((speed * seconds - speed * speed / 20.0) / RADIUS);
            for car in replica.entities().map(|car| car.id()).collect::<Vec<_>>() {
                replica
                    .report_move(
                        car,
                        Transform::at(outwards * RADIUS).moving(outwards.perp() * speed),
                    )
                    .unwrap();
            }
        });
        for _ in 0..5 {
            lab.run_for(5 * SECOND);
            lab.blackout(seat, 3 * SECOND);
        }
        let game = lab.game();
        assert_eq!(
            (
                lab.room().player(seat).unwrap().refused_moves(),
                lab.malformed_packets()
            ),
            (0, 0)
        );
        assert!(
            game.longest <= Duration::from_millis(60) && game.furthest < 0.02,
            "{:?} {}",
            game.longest,
            game.furthest
        );
        assert!(game.last_followed.unwrap().at > lab.now() - SECOND);
    }
}

#[test]
fn a_gap_that_its_owner_leaves_is_judged_along_the_curve_across_it() {
    for (to, refused) in [(Vec2::Y * RADIUS, 0), (Vec2::NEG_X * RADIUS, 1)] {
        let (mut lab, seat) = enter(LinkConditions::default(), 1);
        let car = lab.replica(seat).own_entity().unwrap().id();
        lab.replica_mut(seat)
            .report_move(car, Transform::at(to))
            .unwrap();
        lab.run_for(SECOND);
        assert_eq!(lab.room().player(seat).unwrap().refused_moves(), refused);
    }
}
