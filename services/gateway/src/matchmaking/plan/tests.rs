use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use tickwire_proto::{HeartbeatRequest, Window};

use super::*;
use crate::fleet::Versions;

pub(super) const UNLIMITED: Budget = Budget {
    player_cap: u32::MAX,
    headroom: u32::MAX,
    allowance: u32::MAX,
};

pub(super) fn offer(min_players: u32, max_players: u32) -> ModeOffer {
    ModeOffer {
        name: "game".into(),
        min_players,
        max_players,
        ..ModeOffer::default()
    }
}

pub(super) fn server(region: &str, max_players: u32, offer: ModeOffer) -> HeartbeatRequest {
    let state = ServerState::Ready.into();
    HeartbeatRequest {
        region: region.into(),
        max_players,
        modes: vec![offer],
        state,
        ..HeartbeatRequest::default()
    }
}

pub(super) fn host(server: &HeartbeatRequest, seats: u32) -> Host<'_> {
    Host {
        server,
        seats,
        takes_players: true,
        rooms: Vec::new(),
    }
}

pub(super) fn room(id: &str, free: u32, rating: f32) -> OpenRoom<'static> {
    OpenRoom {
        id: id.to_owned().into(),
        mode: "game".into(),
        free,
        rating,
        ..OpenRoom::default()
    }
}

pub(super) fn party(size: usize) -> Group<'static> {
    static GOAL: std::sync::LazyLock<Goal> = std::sync::LazyLock::new(|| Goal::Public {
        mode: "game".into(),
    });
    let versions = vec![Versions::default(); size];
    Group {
        goal: &GOAL,
        spectates: false,
        versions,
        rating: 1_500.0,
        pings: BTreeMap::new(),
        refused_by: Vec::new(),
        quota: None,
        waited: Duration::ZERO,
    }
}

pub(super) fn after(seconds: u64, group: Group) -> Group {
    Group {
        waited: Duration::from_secs(seconds),
        ..group
    }
}

/// Each reservation's host and groups.
pub(super) fn seating(
    groups: &[Group],
    hosts: Vec<Host>,
    budget: Budget,
) -> Vec<(usize, Vec<usize>)> {
    let assignments = plan(groups, hosts, budget, Placement::Pack).assignments;
    assignments
        .into_iter()
        .map(|assignment| (assignment.host, assignment.groups))
        .collect()
}

#[test]
fn a_full_room_opens_at_once_and_a_smaller_one_after_the_wait() {
    let server = server(
        "",
        100,
        ModeOffer {
            fill_wait_ms: 5_000,
            ..offer(2, 3)
        },
    );
    let seat = |groups: &[Group]| seating(groups, vec![host(&server, 0)], UNLIMITED);
    assert_eq!(seat(&[party(1), party(2), party(1)]), [(0, vec![0, 1])]);
    assert_eq!(seat(&[after(4, party(1)), party(1)]), []);
    assert_eq!(seat(&[after(5, party(1)), party(1)]), [(0, vec![0, 1])]);
    assert_eq!(seat(&[after(500, party(1))]), []);
}

#[test]
fn the_rating_window_widens_with_waiting_up_to_its_limit() {
    let rating_window = Some(Window {
        start: 100.0,
        growth_per_second: 10.0,
        max: 400.0,
    });
    let server = server(
        "",
        100,
        ModeOffer {
            rating_window,
            ..offer(2, 2)
        },
    );
    let meet = |waited, rating| {
        let groups = [after(waited, party(1)), Group { rating, ..party(1) }];
        !seating(&groups, vec![host(&server, 0)], UNLIMITED).is_empty()
    };
    assert_eq!(
        [
            meet(0, 1_590.0),
            meet(19, 1_800.0),
            meet(20, 1_800.0),
            meet(999, 1_000.0)
        ],
        [true, false, true, false]
    );
}

#[test]
fn a_player_joins_the_fullest_room_of_their_own_skill() {
    let rating_window = Some(Window {
        start: 100.0,
        growth_per_second: 0.0,
        max: 100.0,
    });
    let server = server(
        "",
        100,
        ModeOffer {
            rating_window,
            ..offer(1, 8)
        },
    );
    let rooms = vec![
        room("emptier", 5, 1_500.0),
        room("experts", 1, 2_500.0),
        room("fuller", 2, 1_450.0),
    ];
    let planned = plan(
        &[party(1)],
        vec![Host {
            rooms,
            ..host(&server, 0)
        }],
        UNLIMITED,
        Placement::Pack,
    );
    assert!(matches!(&planned.assignments[0].room, Destination::Open(room) if room.id == "fuller"));
}

#[test]
fn a_farther_region_becomes_acceptable_with_waiting() {
    let ping_window = Some(Window {
        start: 50.0,
        growth_per_second: 10.0,
        max: 150.0,
    });
    let [near, far] = ["near", "far"].map(|region| {
        server(
            region,
            4,
            ModeOffer {
                ping_window,
                ..offer(1, 4)
            },
        )
    });
    let seat = |waited, near_seats, far_ping| {
        let group = Group {
            pings: [("near", 80.0), ("far", far_ping)].into(),
            ..after(waited, party(1))
        };
        seating(
            &[group],
            vec![host(&far, 0), host(&near, near_seats)],
            UNLIMITED,
        )
        .first()
        .map(|(host, _)| *host)
    };
    assert_eq!(
        seat(0, 0, 120.0),
        Some(1),
        "the nearest is acceptable even outside the window"
    );
    assert_eq!(
        [seat(6, 4, 120.0), seat(7, 4, 120.0), seat(999, 4, 200.0)],
        [None, Some(0), None]
    );
}

#[test]
fn single_players_do_not_starve_a_party_that_came_first() {
    let server = server("", 10, offer(1, 4));
    let groups = [party(3), party(1)];
    assert_eq!(seating(&groups, vec![host(&server, 8)], UNLIMITED), []);
    assert_eq!(
        seating(
            &groups,
            vec![host(&server, 0)],
            Budget {
                headroom: 2,
                ..UNLIMITED
            }
        ),
        []
    );
    assert_eq!(
        seating(&groups, vec![host(&server, 7)], UNLIMITED),
        [(0, vec![0])]
    );
}

#[test]
fn a_party_that_can_never_fit_holds_nobody_up() {
    let (tiny, large) = (server("", 2, offer(1, 4)), server("", 10, offer(1, 4)));
    let groups = [party(3), party(1)];
    assert_eq!(
        seating(&groups, vec![host(&tiny, 0)], UNLIMITED),
        [(0, vec![1])]
    );
    let capped = Budget {
        player_cap: 2,
        headroom: 2,
        ..UNLIMITED
    };
    assert_eq!(
        seating(&groups, vec![host(&large, 0)], capped),
        [(0, vec![1])]
    );
    let refusals = plan(
        &[party(5)],
        vec![host(&large, 10)],
        UNLIMITED,
        Placement::Pack,
    )
    .refusals;
    assert_eq!(refusals, [(0, Refusal::PartyTooLarge)]);
}

#[test]
fn packing_fills_one_server_and_spreading_takes_turns() {
    let server = server("", 3, offer(1, 1));
    let hosts_of = |placement| {
        let groups = [party(1), party(1), party(1)];
        let planned = plan(
            &groups,
            vec![host(&server, 0), host(&server, 1)],
            UNLIMITED,
            placement,
        );
        planned
            .assignments
            .iter()
            .map(|assignment| assignment.host)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [hosts_of(Placement::Pack), hosts_of(Placement::Spread)],
        [[1, 1, 0], [0, 0, 1]]
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_plan_overfills_anything_or_seats_anyone_twice(
        sizes in prop::collection::vec(1..=5_usize, 0..40),
        fleet in prop::collection::vec((0..20_u32, 0..20_u32, 0..4_u32), 1..4),
        min_players in 1..=4_u32,
        headroom in 0..60_u32,
    ) {
        let groups: Vec<_> = sizes.iter().map(|&size| party(size)).collect();
        let servers: Vec<_> = fleet.iter().map(|&(max, ..)| server("", max, offer(min_players, 4))).collect();
        let hosts = servers.iter().zip(&fleet).enumerate().map(|(index, (server, &(_, seats, free)))| {
            Host { rooms: vec![room(&index.to_string(), free, 0.0)], ..host(server, seats) }
        });
        let planned = plan(&groups, hosts.collect(), Budget { headroom, ..UNLIMITED }, Placement::Pack);

        let mut added = vec![0; fleet.len()];
        let mut settled: Vec<_> = planned.refusals.iter().map(|(index, _)| *index).collect();
        for Assignment { host, room, groups, .. } in planned.assignments {
            let size = groups.iter().map(|&index| sizes[index] as u32).sum();
            let fits = if matches!(room, Destination::New { .. }) { min_players..=4 } else { 1..=fleet[host].2 };
            prop_assert!(fits.contains(&size));
            added[host] += size;
            settled.extend(groups);
        }
        prop_assert!(added.iter().sum::<u32>() <= headroom);
        prop_assert!(added.iter().zip(&fleet).all(|(added, (max, seats, _))| *added <= max.saturating_sub(*seats)));
        settled.sort();
        prop_assert!(settled.windows(2).all(|pair| pair[0] != pair[1]));
    }

    #[test]
    fn single_players_are_seated_strictly_in_order_while_seats_last(
        players in 0..40_usize,
        capacities in prop::collection::vec(0..12_u32, 1..4),
    ) {
        let groups: Vec<_> = (0..players).map(|_| party(1)).collect();
        let servers: Vec<_> = capacities.iter().map(|&max| server("", max, offer(1, 4))).collect();
        let seats = seating(&groups, servers.iter().map(|server| host(server, 0)).collect(), UNLIMITED);
        let seated: Vec<_> = seats.into_iter().flat_map(|(_, groups)| groups).collect();
        prop_assert_eq!(seated, Vec::from_iter(0..players.min(capacities.iter().sum::<u32>() as usize)));
    }
}
