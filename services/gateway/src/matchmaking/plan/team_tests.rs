use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use tickwire_proto::Window;

use super::{
    tests::{UNLIMITED, after, host, offer, party, room, seating, server},
    *,
};

pub(super) fn with_teams(min_players: u32, teams: &[u32]) -> ModeOffer {
    ModeOffer {
        teams: teams.into(),
        ..offer(min_players, teams.iter().sum())
    }
}

pub(super) fn plan_for(groups: &[Group], offer: ModeOffer) -> Plan {
    let server = server("", u32::MAX, offer);
    plan(groups, vec![host(&server, 0)], UNLIMITED, Placement::Pack)
}

fn parties(sizes: impl IntoIterator<Item = usize>) -> Vec<Group<'static>> {
    sizes.into_iter().map(party).collect()
}

fn team_sizes(groups: &[Group], assignment: &Assignment, teams: usize) -> Vec<u32> {
    let mut sizes = vec![0; teams];
    for (group, team) in assignment.groups.iter().zip(&assignment.teams) {
        sizes[*team as usize] += groups[*group].size();
    }
    sizes
}

#[test]
fn two_pairs_play_though_a_single_player_came_first() {
    let server = server("", 100, offer(4, 4));
    let seat = |sizes: &[usize]| {
        let groups = parties(sizes.iter().copied());
        seating(&groups, vec![host(&server, 0)], UNLIMITED)
    };
    assert_eq!(seat(&[1, 2, 2]), [(0, vec![1, 2])]);
    assert_eq!(seat(&[2, 1, 2]), [(0, vec![0, 2])]);
    assert_eq!(seat(&[1, 2, 2, 1]), [(0, vec![0, 1, 3])]);
}

#[test]
fn eight_players_who_cannot_make_two_fours_wait_for_those_who_can() {
    let rooms = |sizes: &[usize]| {
        let planned = plan_for(&parties(sizes.iter().copied()), with_teams(8, &[4, 4]));
        Vec::from_iter(planned.assignments.into_iter().map(|room| room.groups))
    };
    assert!(rooms(&[3, 3, 2]).is_empty());
    assert_eq!(rooms(&[3, 3, 2, 1, 2]), [[0, 2, 3, 4]]);
}

#[test]
fn only_a_private_room_takes_a_party_that_is_larger_than_a_team() {
    let planned = plan_for(&[party(5)], with_teams(1, &[4, 4]));
    assert_eq!(planned.refusals, [(0, Refusal::PartyTooLarge)]);

    let goal = &Goal::Private {
        mode: "game".into(),
    };
    let planned = plan_for(&[Group { goal, ..party(5) }], with_teams(8, &[4, 4]));
    assert_eq!(planned.assignments[0].groups, [0]);
}

#[test]
fn a_party_joins_an_open_room_only_if_one_team_has_space_for_it() {
    let server = server("", 100, with_teams(8, &[4, 4]));
    let seat = |free_by_team: [u32; 2]| {
        let rooms = vec![OpenRoom {
            free_by_team: free_by_team.to_vec().into(),
            ..room("open", 4, 1_500.0)
        }];
        let hosts = vec![Host {
            rooms,
            ..host(&server, 0)
        }];
        seating(&parties([3, 2, 2]), hosts, UNLIMITED)
    };
    assert_eq!(seat([2, 2]), [(0, vec![1]), (0, vec![2])]);
    assert_eq!(seat([1, 3]), [(0, vec![0])]);
}

#[test]
fn large_rooms_fill_and_are_even() {
    for teams in [vec![32, 32], vec![4; 25]] {
        let groups: Vec<_> = (0..256)
            .map(|index| Group {
                rating: 1_000.0 + (index * 389 % 1_000) as f32,
                ..party([3, 1, 2, 4, 1, 3, 2][index % 7])
            })
            .collect();
        let planned = plan_for(&groups, with_teams(teams.iter().sum(), &teams));
        assert!(planned.assignments.len() >= 5);
        for assignment in &planned.assignments {
            assert_eq!(team_sizes(&groups, assignment, teams.len()), teams);
        }
    }
}

/// The players and the sum of the ratings of each team, for each way to fit these groups.
fn every_split(groups: &[&Group], teams: &[u32]) -> Vec<Vec<(u32, f64)>> {
    let mut splits = vec![vec![(0, 0.0); teams.len()]];
    for group in groups {
        let add = |split: &Vec<(u32, f64)>, team: usize| {
            let mut split = split.clone();
            split[team].0 += group.size();
            split[team].1 += f64::from(group.size()) * f64::from(group.rating);
            (split[team].0 <= teams[team]).then_some(split)
        };
        splits = splits
            .iter()
            .flat_map(|split| (0..teams.len()).filter_map(move |team| add(split, team)))
            .collect();
    }
    splits
}

/// How far players are from teams that are equally full, and then how far their teams' mean ratings
/// are from the room's.
fn unevenness(split: &[(u32, f64)], teams: &[u32]) -> (u32, f64) {
    let players: u32 = split.iter().map(|team| team.0).sum();
    let seats: u32 = teams.iter().sum();
    let mean = split.iter().map(|team| team.1).sum::<f64>() / f64::from(players);
    let mut unevenness = (0, 0.0);
    for (&(size, total), &capacity) in split.iter().zip(teams) {
        // Every capacity divides 12.
        unevenness.0 += (size * seats).abs_diff(players * capacity).pow(2) * 12 / capacity;
        unevenness.1 += f64::from(size) * (total / f64::from(size.max(1)) - mean).powi(2);
    }
    unevenness
}

/// The room that the earliest group with any gets, by trying every set.
fn next_room(groups: &[Group], waiting: &[usize], offer: &ModeOffer) -> Option<Vec<usize>> {
    let one_team = [offer.max_players];
    let teams = if offer.teams.is_empty() {
        &one_team[..]
    } else {
        &offer.teams
    };
    waiting.iter().find_map(|&anchor| {
        let window = offer.rating_window.unwrap().start;
        let has_waited = groups[anchor].waited.as_millis() >= offer.fill_wait_ms.into();
        let least = if has_waited {
            offer.min_players
        } else {
            offer.max_players
        };
        let sets = (0..1_u32 << waiting.len()).filter_map(|bits| {
            let members = (0..waiting.len()).filter(|place| bits >> place & 1 == 1);
            let set: Vec<_> = members.map(|place| waiting[place]).collect();
            let members: Vec<_> = set.iter().map(|&index| &groups[index]).collect();
            let players: u32 = members.iter().map(|group| group.size()).sum();
            let is_near = |group: &&Group| (group.rating - groups[anchor].rating).abs() <= window;
            let is_possible = set.contains(&anchor)
                && (least..=offer.max_players).contains(&players)
                && members.iter().all(is_near)
                && !every_split(&members, teams).is_empty();
            is_possible.then_some((std::cmp::Reverse(players), set))
        });
        Some(sets.min()?.1)
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 600, ..Config::default() })]

    #[test]
    fn plans_agree_with_an_exhaustive_search(
        queue in prop::collection::vec((1..=4_usize, 1_000..2_000_u16), 1..=9),
        teams in prop::collection::vec(1..=4_u32, 0..=3),
        seats_without_teams in 2..=8_u32,
        missing in 0..=3_u32,
        have_waited in 0..=9_usize,
        window in prop::sample::select(vec![300.0, 600.0, 1_000.0]),
    ) {
        let groups: Vec<_> = queue.iter().enumerate().map(|(index, &(size, rating))| Group {
            rating: rating.into(),
            ..after(if index < have_waited { 10 } else { 0 }, party(size))
        }).collect();
        let seats = if teams.is_empty() { seats_without_teams } else { teams.iter().sum() };
        let offer = ModeOffer {
            teams: teams.clone(),
            fill_wait_ms: 5_000,
            rating_window: Some(Window { start: window, growth_per_second: 0.0, max: window }),
            ..offer(seats.saturating_sub(missing).max(1), seats)
        };
        let planned = plan_for(&groups, offer.clone());

        let mut waiting: Vec<_> = (0..groups.len()).collect();
        for assignment in &planned.assignments {
            let mut set = assignment.groups.clone();
            set.sort();
            prop_assert_eq!(Some(set.clone()), next_room(&groups, &waiting, &offer));
            waiting.retain(|index| !set.contains(index));
            if teams.is_empty() {
                continue;
            }

            prop_assert_eq!(assignment.teams.len(), set.len(), "each party has one team");
            let members: Vec<_> = assignment.groups.iter().map(|&index| &groups[index]).collect();
            let mut split = vec![(0, 0.0); teams.len()];
            for (group, &team) in members.iter().zip(&assignment.teams) {
                split[team as usize].0 += group.size();
                split[team as usize].1 += f64::from(group.size()) * f64::from(group.rating);
            }
            let splits = every_split(&members, &teams);
            prop_assert!(splits.contains(&split), "a team is overfull");
            let (of_size, of_rating) = unevenness(&split, &teams);
            for other in splits {
                prop_assert!(unevenness(&other, &teams) >= (of_size, of_rating - 1e-3));
            }
        }
        prop_assert_eq!(next_room(&groups, &waiting, &offer), None);
    }
}
