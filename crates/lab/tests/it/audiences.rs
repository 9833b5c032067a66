//! What reaches an audience. `tests/simulation` shows that nothing reaches anyone else.

use glam::Vec2;
use tickwire_client::Event;
use tickwire_lab::Lab;
use tickwire_room::*;
use tickwire_wire::Opaque;

use crate::sandbox::*;

/// Ana and Cai are on team 0, and Ben on team 1.
fn three_players() -> (Lab<Sandbox>, [SeatId; 3]) {
    let mut lab = Lab::load("teams = [2, 2]", 1).unwrap();
    let seats = [(); 3].map(|()| lab.enter(bad_link()));
    (lab, seats)
}

#[test]
fn an_entity_comes_and_goes_with_its_audience() {
    let (mut lab, seats @ [ana, ben, _]) = three_players();
    let far = lab.put("crate", 500.0, 0.0);
    lab.room_mut().set_group(GroupId(7), [ana, ben]).unwrap();
    for (audience, seen) in [
        (TeamId(0).into(), [true, false, true]),
        (ben.into(), [false, true, false]),
        (GroupId(7).into(), [true, true, false]),
        (Audience::Nearby, [false; 3]),
        (Audience::Players, [true; 3]),
        (Audience::Owner, [false; 3]),
    ] {
        lab.room_mut().set_audience(far, audience).unwrap();
        lab.expect_within(5 * SECOND, |lab| {
            seats.map(|seat| lab.drawn_xy(seat, far).is_some()) == seen
        });
    }
}

#[test]
fn a_private_state_follows_its_audience_and_survives_a_restart() {
    let (mut lab, seats @ [ana, ben, cai]) = three_players();
    let hands = move |lab: &Lab<Sandbox>| {
        let hand = |seat| lab.replica(seat).private_player_state::<String>(ana);
        seats.map(|seat| hand(seat).unwrap_or_default())
    };
    let deal = |lab: &mut Lab<Sandbox>, hand: &str| {
        let room = lab.room_mut();
        room.set_private_player_state(ana, Audience::OwnersTeam, &hand.to_owned())
    };
    deal(&mut lab, "ace").unwrap();
    lab.expect_within(5 * SECOND, |lab| hands(lab) == ["ace", "", "ace"]);

    lab.room_mut().set_team(cai, TeamId(1)).unwrap();
    lab.room_mut().set_team(ben, TeamId(0)).unwrap();
    lab.restart(ana).unwrap();
    lab.expect_within(5 * SECOND, |lab| hands(lab) == ["ace", "ace", ""]);

    lab.disconnect(ben);
    deal(&mut lab, "king").unwrap();
    lab.run_for(SECOND);
    lab.resume(ben);
    lab.expect_within(5 * SECOND, |lab| hands(lab) == ["king", "king", ""]);

    lab.leave(ana);
    lab.expect_within(5 * SECOND, |lab| hands(lab)[1].is_empty());
}

#[test]
fn an_entitys_private_state_is_only_for_those_who_see_it() {
    let (mut lab, [ana, ..]) = three_players();
    let chest = lab.put("crate", 500.0, 0.0);
    let room = lab.room_mut();
    room.set_private_state(chest, ana, &bytes("gold")).unwrap();
    let contents = move |lab: &Lab<Sandbox>| lab.replica(ana).private_state::<Opaque>(chest);
    lab.run_for(2 * SECOND);
    assert_eq!(contents(&lab), None);

    let near = Transform::at(Vec2::X);
    lab.room_mut().teleport(chest, near).unwrap();
    lab.expect_within(5 * SECOND, |lab| contents(lab) == Some(bytes("gold")));
    lab.room_mut().despawn(chest);
    lab.expect_within(5 * SECOND, |lab| contents(lab).is_none());
}

#[test]
fn an_event_is_for_its_audience_as_that_was_when_it_was_emitted() {
    let (mut lab, seats @ [_, ben, _]) = three_players();
    let room = lab.room_mut();
    room.emit(Delivery::to(TeamId(0)), &bytes("before"))
        .unwrap();
    room.set_team(ben, TeamId(0)).unwrap();
    room.emit(Delivery::to(TeamId(0)), &bytes("after")).unwrap();
    room.emit(Delivery::to(Audience::Owner), &bytes("nobody's"))
        .unwrap();
    lab.run_for(5 * SECOND);
    assert_eq!(seats.map(|seat| lab.game_events(seat).count()), [2, 1, 2]);
}

#[test]
fn a_line_for_a_team_is_refused_once_its_speaker_is_on_another() {
    let (mut lab, seats @ [ana, ..]) = three_players();
    lab.replica_mut(ana).chat_to_team("go left").unwrap();
    lab.run_for(3 * SECOND);
    lab.replica_mut(ana)
        .chat_to_team("our base is empty")
        .unwrap();
    lab.room_mut().set_team(ana, TeamId(1)).unwrap();
    lab.expect_within(5 * SECOND, |lab| {
        lab.events(ana).any(|it| *it == Event::ChatRefused)
    });
    let heard = seats.map(|seat| lab.heard(seat).join(" "));
    assert_eq!(heard, ["[go left]", "", "[go left]"]);
}

#[test]
fn a_game_can_change_refuse_and_address_chat() {
    let (mut lab, seats @ [ana, ..]) = three_players();
    lab.game_mut().0.check_chat = Some(|mut line| {
        if let Some(whisper) = line.text.strip_prefix("/ben ") {
            line.text = whisper.into();
            line.audience = SeatId(2).into();
        }
        (line.text != "spam").then_some(line)
    });
    for line in ["/ben psst", "spam", "hello"] {
        lab.replica_mut(ana).chat(line).unwrap();
    }
    lab.run_for(5 * SECOND);
    let heard = seats.map(|seat| lab.heard(seat).join(" "));
    assert_eq!(heard, ["psst hello", "psst hello", "hello"]);
    assert!(lab.events(ana).any(|it| *it == Event::ChatRefused));
}
