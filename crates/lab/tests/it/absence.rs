//! Players who are away for a while, and come back.

use glam::Vec2;
use tickwire_client::Event;
use tickwire_lab::{Lab, LinkConditions};
use tickwire_room::SeatId;
use tickwire_wire::Opaque;

use crate::sandbox::*;

#[test]
fn a_client_that_is_not_updated_for_half_an_hour_or_an_hour_catches_up() {
    for minutes in [30, 60] {
        let mut lab = open(1);
        let ana = lab.enter(bad_link());
        let (entity, walker) = (lab.put("crate", -5.0, 1.0), lab.game().walkers[&ana]);
        lab.run_for(SECOND);
        // A session that is not updated keeps only the newest packets.
        let pause = minutes * 60 * SECOND;
        lab.freeze(ana, pause);
        lab.blackout(ana, pause - 10 * SECOND);
        lab.room_mut().set_shared(bytes("later")).unwrap();
        lab.run_for(pause + SECOND / 10);

        lab.push(entity, Vec2::X);
        lab.walk(ana, Vec2::Y);
        lab.expect_within(5 * SECOND, |lab| {
            let sees_it_move = lab
                .drawn_xy(ana, entity)
                .is_some_and(|drawn| drawn.x > -4.0);
            sees_it_move
                && lab.replica(ana).shared() == &bytes("later")
                && lab.true_xy(walker).y > 1.0
        });
    }
}

#[test]
fn a_client_catches_up_after_more_than_half_the_range_of_ticks() {
    let mut lab = open(4);
    let ana = lab.enter(slow_link());
    lab.skip(500_000 * SECOND);
    let entity = lab.put("crate", 1.0, 1.0);
    assert!(lab.run_until(5 * SECOND, |lab| lab.drawn_xy(ana, entity).is_some()));
}

fn roster(lab: &Lab<Sandbox>, seat: SeatId) -> Vec<(SeatId, bool, Opaque)> {
    lab.replica(seat)
        .players()
        .map(|player| (player.seat, player.connected, player.state.clone()))
        .collect()
}

#[test]
fn a_seat_is_kept_however_the_roster_changes_while_it_is_held_or_dark() {
    for is_dropped in [true, false] {
        let mut lab = open(2);
        let [ana, ben, cat] = [(); 3].map(|()| lab.enter(LinkConditions::default()));
        if is_dropped {
            lab.disconnect(ana);
        } else {
            lab.blackout(ana, 25 * SECOND);
        }
        let mut visitor = cat;
        for round in 0..400_u32 {
            lab.room_mut()
                .set_player_state(ben, Opaque(round.to_le_bytes().repeat(1_000)))
                .unwrap();
            if round % 50 == 49 {
                lab.leave(visitor);
                visitor = lab.enter(LinkConditions::default());
            }
            lab.run_for(SECOND / 20);
        }
        lab.resume(ana);
        lab.run_for(10 * SECOND);

        assert_eq!(lab.removal(ana), None);
        assert_eq!(roster(&lab, ana), roster(&lab, ben));
        assert!(
            lab.replica(ana)
                .players()
                .map(|player| player.seat)
                .eq([ana, ben, visitor])
        );
        assert!(
            lab.events(ana)
                .any(|event| *event == Event::PlayerLeft(cat))
        );
    }
}

#[test]
fn the_chat_of_others_does_not_cost_a_held_seat() {
    let mut lab = open(3);
    let seats = [(); 8].map(|()| lab.enter(LinkConditions::default()));
    lab.disconnect(seats[0]);
    for _ in 0..160 {
        seats[1..]
            .iter()
            .for_each(|&seat| lab.replica_mut(seat).chat(&"🦀".repeat(256)).unwrap());
        lab.run_for(SECOND);
    }
    lab.resume(seats[0]);
    lab.room_mut().set_shared(bytes("back")).unwrap();
    lab.expect_within(10 * SECOND, |lab| {
        lab.replica(seats[0]).shared() == &bytes("back")
    });
}
