//! Who is on which team, and what a team's result is.

use tickwire_client::Event;
use tickwire_lab::{Lab, LabError, LinkConditions, PlayerSetup};
use tickwire_room::*;

use crate::sandbox::*;

const RED: TeamId = TeamId(0);
const BLUE: TeamId = TeamId(1);

fn pairs(private: bool) -> Lab<Sandbox> {
    let config = toml::from_str("teams = [2, 2]").unwrap();
    let mode = Mode::load::<Sandbox>("pairs", &config, ".".as_ref()).unwrap();
    if private {
        Lab::private(&mode, 1).unwrap()
    } else {
        Lab::new(&mode, 1).unwrap()
    }
}

fn enter<const N: usize>(lab: &mut Lab<Sandbox>) -> [SeatId; N] {
    [(); N].map(|()| lab.enter(LinkConditions::default()))
}

fn join_as(lab: &mut Lab<Sandbox>, player_id: &str, rating: f32) -> Result<TeamId, LabError> {
    let mut setup = PlayerSetup::default();
    setup.joining.player_id = player_id.into();
    setup.joining.rating = rating;
    let seat = lab.join(setup)?;
    Ok(lab.room().player(seat).unwrap().team().unwrap())
}

#[test]
fn a_newcomer_joins_the_shorter_team_or_else_the_weaker() {
    let mut lab = pairs(false);
    let ratings = [
        ("ana", 1_900.0),
        ("ben", 1_200.0),
        ("cai", 1_500.0),
        ("dee", 1_500.0),
    ];
    let teams = ratings.map(|(name, rating)| join_as(&mut lab, name, rating).unwrap());
    assert_eq!(teams, [RED, BLUE, BLUE, RED]);
    assert!(join_as(&mut lab, "eve", 1_500.0).is_err());
}

#[test]
fn a_party_stays_whole_unless_its_room_is_private() {
    let teams_of = |private, parties: &[&str]| {
        let member = |party: &&str| {
            let mut joining = Joining::default();
            joining.party = Some(party.to_string());
            joining
        };
        let mut members: Vec<_> = parties.iter().map(member).collect();
        let fits = pairs(private).host().choose_teams(&mut members).is_ok();
        fits.then(|| Vec::from_iter(members.iter().map(|member| member.team.unwrap().0)))
    };
    assert_eq!(
        teams_of(false, &["a", "a", "b", "b"]),
        Some(vec![0, 0, 1, 1])
    );
    assert_eq!(teams_of(false, &["a", "a", "a"]), None);
    assert_eq!(teams_of(true, &["a", "a", "a"]), Some(vec![0, 1, 0]));
}

#[test]
fn leaving_a_match_and_coming_back_is_no_way_to_the_other_team() {
    let mut lab = pairs(false);
    let [_, ben, cai] = enter(&mut lab);
    lab.room_mut().start_match();
    lab.leave(ben);
    lab.leave(cai);
    lab.run_for(SECOND);
    assert_eq!(join_as(&mut lab, "player-3", 1_500.0).unwrap(), RED);
}

#[test]
fn a_party_takes_nobody_across_to_the_other_team() {
    let mut lab = pairs(false);
    let [ana, ben, cai, _] = enter(&mut lab);
    lab.room_mut().start_match();
    [ana, ben, cai].into_iter().for_each(|seat| lab.leave(seat));
    lab.run_for(SECOND);
    let mut party = ["player-1", "player-2"].map(|player_id| {
        let mut joining = Joining::new(player_id, "");
        joining.party = Some("player-1".into());
        joining
    });
    assert!(lab.host().choose_teams(&mut party).is_err());
}

#[test]
fn a_private_match_is_unrated_unless_the_game_says_otherwise() {
    let is_unrated = |private, outcome| {
        let mut lab = pairs(private);
        enter::<1>(&mut lab);
        lab.room_mut().start_match();
        lab.room_mut().finish(outcome).unwrap();
        lab.run_for(SECOND);
        lab.results()[0].unrated
    };
    assert!(!is_unrated(false, Outcome::default()));
    assert!(is_unrated(true, Outcome::default()));
    assert!(!is_unrated(true, Outcome::default().rated(true)));
}

#[test]
fn players_choose_their_teams_only_in_a_private_room_between_matches() {
    let is_allowed = |private, prepare: fn(&mut Lab<Sandbox>)| {
        let mut lab = pairs(private);
        let [ana, ben] = enter(&mut lab);
        prepare(&mut lab);
        lab.replica_mut(ana).choose_team(BLUE).unwrap();
        lab.run_for(SECOND);
        let has_moved = lab.replica(ben).player(ana).unwrap().team == Some(BLUE);
        assert_eq!(lab.game().presence.contains(&"changed teams"), has_moved);
        assert_ne!(
            lab.events(ana).any(|it| *it == Event::TeamRefused),
            has_moved
        );
        has_moved
    };
    assert!(is_allowed(true, |_| {}));
    assert!(!is_allowed(false, |_| {}));
    assert!(!is_allowed(true, |lab| _ = lab.room_mut().start_match()));
    assert!(!is_allowed(true, |lab| {
        lab.host_mut().set_reserved_teams(vec![(BLUE, 1_500.0)]);
    }));
}

#[test]
fn a_game_can_move_a_player_to_any_team_that_there_is() {
    let mut lab = pairs(false);
    let [ana, ben, cai] = enter(&mut lab);
    lab.room_mut().set_team(ben, RED).unwrap();
    lab.expect_within(SECOND, |lab| lab.replica(ben).team() == Some(RED));
    let red = lab.room().players_on(RED).map(|player| player.seat());
    assert_eq!(Vec::from_iter(red), [ana, ben, cai]);
    assert_eq!(lab.host().free_seats_by_team(), [0, 2]);
    let third = TeamId(2);
    assert_eq!(
        lab.room_mut().set_team(ben, third),
        Err(RoomError::NoTeam(third))
    );
}

/// Each player's team, rank and whether they walked out, when the first two leave early.
fn result_of(outcome: impl FnOnce([SeatId; 4]) -> Outcome) -> Vec<(u32, u32, bool)> {
    let mut lab = pairs(false);
    let seats = enter(&mut lab);
    lab.room_mut().start_match();
    lab.leave(seats[0]);
    lab.leave(seats[1]);
    lab.disconnect(seats[2]);
    lab.run_for(SECOND);
    lab.room_mut().finish(outcome(seats)).unwrap();
    lab.run_for(SECOND);
    let players = lab.results()[0].players.iter();
    Vec::from_iter(players.map(|it| (it.team.unwrap(), it.rank, it.walked_out)))
}

#[test]
fn players_share_their_teams_rank_and_leavers_have_walked_out() {
    let ranks = [(RED, 2), (BLUE, 1)];
    assert_eq!(
        result_of(|_| Outcome::default().rank_teams(ranks)),
        [(0, 2, true), (1, 1, true), (0, 2, false), (1, 1, false)]
    );
    let with_exceptions = result_of(|[ana, _, cai, dee]| {
        let standings = [
            Standing::new(ana).played_out(),
            Standing::new(cai).rank(1),
            Standing::new(dee).unranked(),
        ];
        Outcome::new(standings).rank_teams(ranks)
    });
    assert_eq!(
        with_exceptions,
        [(0, 2, false), (1, 1, true), (0, 2, false), (1, 0, false)]
    );
}

#[test]
fn a_racer_who_leaves_with_a_time_has_not_walked_out() {
    let result = result_of(|[ana, ..]| Outcome::by_score(Order::LowestFirst, [(ana, 61.5)]));
    assert_eq!(result[..2], [(0, 1, false), (1, 0, true)]);
}

#[test]
fn teams_that_cannot_work_are_named_at_load() {
    for (mode, complaint) in [
        ("teams = [4, 0]", "each 1 to 4,096"),
        (
            "teams = [2, 2]\nmax_players = 5",
            "must be the sum of `teams`",
        ),
        ("teams = [2, 2]\nmin_players = 5", "`min_players` must be"),
    ] {
        let error = Lab::<Sandbox>::load(mode, 1).err().unwrap().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}
