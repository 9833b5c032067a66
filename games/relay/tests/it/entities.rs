//! Owning entities.

use tickwire_client::glam::Vec3;
use tickwire_client::{EntityId, SeatId, SendError, Transform};
use tickwire_lab::{LinkConditions, PlayerSetup};
use tickwire_relay::Command;
use tickwire_relay::messages::command::Action;
use tickwire_relay::messages::{Placement, Spawn};

use crate::story::{SECOND, Story, at};

#[test]
fn two_clients_see_each_other_move() {
    let (mut story, [ana, ben]) = Story::of("");
    let (anas, bens) = (story.spawn(ana, "tank", 0.0), story.spawn(ben, "tank", 2.0));
    story.drive(ana, anas, -3.0);
    story.drive(ben, bens, 5.0);
    story.assert_draws(ben, anas, -3.0);
    story.assert_draws(ana, bens, 7.0);
}

#[test]
fn nobody_can_touch_anothers_entity_not_even_the_leader() {
    let (mut story, [ana, ben]) = Story::of("");
    let (anas, bens) = (story.spawn(ana, "tank", 1.0), story.spawn(ben, "tank", 1.0));
    for (thief, loot) in [(ana, bens), (ben, anas)] {
        story.until(|lab| lab.replica(thief).entity(loot).is_some());
        assert_eq!(
            story.lab.replica_mut(thief).report_move(loot, at(1.1)),
            Err(SendError::NotOwned(loot))
        );
        for command in [
            Command::despawn(loot),
            Command::teleport(loot, at(5.0)),
            Command::set_state(loot, b"mine"),
            Command::hand_over(loot, thief),
            Action::LookFrom(loot.0).into(),
        ] {
            story.assert_refused(thief, command, "not_owner");
        }
        let loot = story.lab.room().entity(loot).unwrap();
        assert_eq!((loot.transform(), loot.state().0.len()), (at(1.0), 0));
        assert_ne!(loot.owner(), Some(thief));
    }
}

#[test]
fn the_server_ignores_moves_from_a_client_that_only_believes_it_is_the_owner() {
    let (mut story, [ana, ben]) = Story::of("");
    let tank = story.spawn(ana, "tank", 0.0);
    story.lab.set_links(
        ana,
        LinkConditions::default(),
        LinkConditions::new(60_000, 0, 0.0),
    );
    story.ask(ana, Command::hand_over(tank, ben)).unwrap();
    story.drive(ana, tank, 4.0);
    story.assert_draws(ana, tank, 4.0);
    story.assert_draws(ben, tank, 0.0);
    assert_eq!(story.lab.room().entity(tank).unwrap().transform(), at(0.0));
}

#[test]
fn an_entity_that_is_handed_over_is_moved_by_its_new_owner_and_outlives_the_old() {
    let (mut story, [ana, ben, cem]) = Story::of("");
    let tank = story.spawn(ben, "tank", 0.0);
    story.assert_refused(ben, Command::hand_over(tank, SeatId(99)), "not_loaded");
    story.ask(ben, Command::hand_over(tank, cem)).unwrap();
    assert!(story.owns(cem, tank) && !story.owns(ben, tank));
    story.lab.leave(ben);
    story.drive(cem, tank, 2.0);
    story.assert_draws(ana, tank, 2.0);
    story.lab.leave(cem);
    story.until(|lab| lab.replica(ana).entity(tank).is_none());
}

#[test]
fn the_declared_speed_limit_holds() {
    let (mut story, [ana, ben]) = Story::of("");
    let tank = story.spawn(ben, "tank", 0.0);
    story.drive(ben, tank, 40.0);
    assert!(story.x(ana, tank).unwrap() < 9.0);
    assert!(story.lab.room().player(ben).unwrap().refused_moves() > 0);
}

#[test]
fn state_teleports_and_removal_reach_others_and_late_joiners() {
    let (mut story, [ana, ben]) = Story::of("");
    let tank = story.spawn(ben, "tank", 0.0);
    story
        .ask(ben, Command::set_state(tank, b"\xff\x00burning"))
        .unwrap();
    story
        .ask(ben, Action::SetPlayerState(b"ready".into()))
        .unwrap();
    story.ask(ben, Command::teleport(tank, at(300.0))).unwrap();
    let cem = story.join();
    story.spawn(cem, "tank", 305.0);
    story.lab.run_for(SECOND);
    for seat in [ana, ben, cem] {
        story.assert_draws(seat, tank, 300.0);
        assert_eq!(
            story.lab.replica(seat).entity(tank).unwrap().state().0,
            b"\xff\x00burning"
        );
        assert_eq!(
            story.lab.replica(seat).player(ben).unwrap().state.0,
            b"ready"
        );
    }
    story.ask(ben, Command::despawn(tank)).unwrap();
    assert_eq!([ana, ben, cem].map(|seat| story.x(seat, tank)), [None; 3]);
}

#[test]
fn a_player_sees_around_their_oldest_entity_until_they_choose_another() {
    let (mut story, [ana, ben]) = Story::of("");
    let far_drone = story.spawn(ana, "drone", 40.0);
    story.spawn(ben, "tank", 0.0);
    let scout = story.spawn(ben, "tank", 2.0);
    for _ in 0..4 {
        story.drive(ben, scout, 7.5);
    }
    assert_eq!(story.x(ben, far_drone), None);
    story.ask(ben, Action::LookFrom(scout.0)).unwrap();
    story.assert_draws(ben, far_drone, 40.0);
    story.ask(ben, Command::despawn(scout)).unwrap();
    assert_eq!(story.x(ben, far_drone), None);
}

#[test]
fn a_height_given_to_a_flat_kind_does_not_hide_it() {
    let (mut story, [_, ben, cem]) = Story::of("");
    story.spawn(cem, "tank", 0.0);
    story
        .ask(
            ben,
            Command::spawn("tank", Transform::at_3d(Vec3::new(1.0, 0.0, 900.0)), &[]),
        )
        .unwrap();
    assert_eq!(story.lab.replica(cem).entities().count(), 2);
}

#[test]
fn nonsense_is_refused_and_the_room_plays_on() {
    let (mut story, [ana]) = Story::of("");
    let placed = |at| {
        Action::Spawn(Spawn {
            kind: "tank".into(),
            at: Some(at),
            state: Vec::new(),
        })
        .into()
    };
    for command in [
        Command::default(),
        Command::spawn(&"ü".repeat(9_000), at(0.0), &[]),
        Command::spawn("tank", at(f32::NAN), &[]),
        Command::spawn("tank", at(1e6), &[]),
        Command::spawn("tank", at(0.0), &[0; 513]),
        placed(Placement {
            position: vec![1.0],
            ..Placement::default()
        }),
        placed(Placement {
            rotation: vec![0.0; 4],
            ..Placement::default()
        }),
    ] {
        story.assert_refused(ana, command, "invalid");
    }
    story.assert_refused(ana, Command::despawn(EntityId(0)), "not_owner");
    assert_eq!(story.lab.room().entities().count(), 0);
    story.spawn(ana, "tank", 0.0);
}

#[test]
fn a_player_who_has_not_loaded_can_do_nothing_and_does_not_lead() {
    let (mut story, []) = Story::of("");
    let mut slow = PlayerSetup::default();
    slow.options.manual_loading = true;
    let ana = story.lab.join(slow).unwrap();
    let ben = story.join();
    story.assert_refused(ana, Command::spawn("tank", at(0.0), &[]), "not_loaded");
    assert_eq!(story.lab.replica(ana).shared().leader_seat(), Some(ben));
}
