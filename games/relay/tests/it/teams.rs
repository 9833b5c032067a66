//! Teams and secrets, from config and commands alone.

use tickwire_client::{Event, Opaque, TeamId};
use tickwire_lab::{Lab, PlayerSetup};
use tickwire_relay::messages::audience::Who;
use tickwire_relay::messages::command::Action;
use tickwire_relay::messages::{Circle, Finish, SetGroup, SetTeam, emit};
use tickwire_relay::{Command, Relay};

use crate::story::*;

const PAIRS: &str = r#"
    teams = [2, 2]
    max_spectators = 1
    settings.chat = "team"

    [[settings.kinds]]
    name = "mine"
    interest.visibility = "team"
"#;

#[test]
fn an_owner_can_show_what_starts_hidden_but_cannot_turn_invisible() {
    let (mut story, seats @ [ana, ben, _]) = Story::of(PAIRS);
    let tank = story.spawn(ben, "tank", 0.0);
    let mine = story.spawn(ben, "mine", 1.0);
    let seen = |story: &Story| seats.map(|seat| story.lab.replica(seat).entity(mine).is_some());
    story.assert_refused(ben, Command::set_audience(tank, Circle::Owner), "invalid");
    story.assert_refused(
        ana,
        Command::set_audience(mine, Circle::Players),
        "not_owner",
    );
    story.assert_refused(
        ben,
        Command::set_audience(mine, Circle::Unspecified),
        "invalid",
    );
    assert_eq!(seen(&story), [false, true, false], "not even the leader");

    let group = SetGroup {
        group: 15,
        seats: vec![ana.0],
    };
    story.ask(ben, Action::SetGroup(group)).unwrap();
    story
        .ask(ben, Command::set_audience(mine, Who::Group(15)))
        .unwrap();
    assert_eq!(seen(&story), [true, true, false]);
    story.assert_refused(ben, Command::set_audience(mine, Who::Group(16)), "invalid");
}

#[test]
fn a_gift_is_no_spy() {
    let (mut story, [ana, ben]) = Story::of(PAIRS);
    let mine = story.spawn(ana, "mine", 1.0);
    story
        .ask(ana, Command::set_audience(mine, Who::Seat(ana.0)))
        .unwrap();
    story.ask(ana, Command::hand_over(mine, ben)).unwrap();
    assert!(story.lab.replica(ana).entity(mine).is_none());
}

#[test]
fn the_leader_is_heard_and_followed_from_where_they_stand() {
    let settings =
        "max_spectators = 1\nsettings.chat = 'nearby'\nsettings.spectators_see = 'nearby'";
    let (mut story, [ana, ben, cai]) = Story::of(settings);
    let spectator = story.lab.join(PlayerSetup::default().spectating()).unwrap();
    for (seat, x) in [(ana, 0.0), (ben, 5.0), (cai, 500.0)] {
        story.spawn(seat, "tank", x);
    }
    story.lab.replica_mut(ana).chat("hello").unwrap();
    story.lab.run_for(SECOND);
    let has_heard = |seat| {
        story
            .lab
            .events(seat)
            .any(|it| matches!(it, Event::Chat { .. }))
    };
    assert_eq!([ben, cai].map(has_heard), [true, false]);
    assert_eq!(story.lab.replica(spectator).entities().count(), 2);
}

#[test]
fn hands_events_and_chat_keep_to_a_team() {
    let (mut story, [ana, ben, cai]) = Story::of(PAIRS);
    let spectator = story.lab.join(PlayerSetup::default().spectating()).unwrap();
    let hand = Command::set_private_state(None, Circle::OwnersTeam, b"ace");
    story.ask(ana, hand).unwrap();
    story.lab.replica_mut(ana).chat("to all, I think").unwrap();
    let to_team = emit::Audience::To(Who::Team(0).into());
    story
        .ask(ana, Command::emit(Some(to_team), 1, b""))
        .unwrap();

    for (seat, is_told) in [(ana, true), (ben, false), (cai, true), (spectator, false)] {
        let lab = &story.lab;
        let told = [
            lab.replica(seat)
                .private_player_state::<Opaque>(ana)
                .is_some(),
            lab.game_events(seat).count() > 0,
            lab.events(seat)
                .any(|it| matches!(it, Event::TeamChat { .. })),
        ];
        assert_eq!(told, [is_told; 3], "{seat}");
    }
}

#[test]
fn a_leader_picks_teams_only_among_friends_and_ranks_them() {
    let to_team_1 = |seat| Action::SetTeam(SetTeam { seat, team: 1 });
    let (mut story, [ana, _]) = Story::of(&format!("settings.lobby = true\n{PAIRS}"));
    story.assert_refused(ana, to_team_1(ana.0), "invalid: teams are picked");

    story.lab = Lab::<Relay>::private(story.lab.mode(), 7).unwrap();
    let [ana, ben, cai] = [(); 3].map(|()| story.join());
    story.assert_refused(ben, to_team_1(cai.0), "not_leader");
    story.ask(ana, to_team_1(cai.0)).unwrap();
    story.assert_refused(ana, to_team_1(ana.0), "invalid: that team is full");
    assert_eq!(story.lab.replica(cai).team(), Some(TeamId(1)));

    story
        .ask(ana, Action::StartMatch(Default::default()))
        .unwrap();
    let finish = Finish {
        team_ranks: vec![2, 1],
        ..Finish::default()
    };
    story.ask(ana, Action::Finish(finish)).unwrap();
    let ranks = story.lab.results()[0].players.iter().map(|it| it.rank);
    assert_eq!(Vec::from_iter(ranks), [2, 1, 1]);
}
