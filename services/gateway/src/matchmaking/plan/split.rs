//! Splits a room's groups into teams: as evenly in size as they can be, and then in rating.

use std::cmp::Ordering;

/// Enough to try every split of 16 single players into two teams. A larger room gets the best split
/// found by then, improved by exchanges.
const STEPS_MAX: usize = 200_000;
const EXCHANGE_PASSES_MAX: usize = 8;
/// Measures of size that differ by less than this differ only by rounding.
const ROUNDING: f64 = 1e-9;

/// A player or a party.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub size: u32,
    /// The mean of its players'.
    pub rating: f32,
    pub team: usize,
}

/// Moves the members, who must fit where they are, to the teams that are most even.
pub fn even_out(members: &mut [Member], capacities: &[u32]) {
    let players: u32 = members.iter().map(|member| member.size).sum();
    let total = |member: &Member| f64::from(member.size) * f64::from(member.rating);
    let mean = members.iter().map(total).sum::<f64>() / f64::from(players);
    let loads: Vec<_> = members
        .iter()
        .map(|member| Load {
            players: member.size,
            excess: total(member) - f64::from(member.size) * mean,
        })
        .collect();

    let mut given = Split::empty(capacities, &loads);
    for (index, member) in members.iter().enumerate() {
        given.put(index, member.team);
    }
    let mut best = search(given);
    for _ in 0..EXCHANGE_PASSES_MAX {
        if !best.improve() {
            break;
        }
    }
    for (member, team) in members.iter_mut().zip(best.team_of) {
        member.team = team;
    }
}

/// Some players, and by how much their ratings add up to more than as many of the room's mean.
#[derive(Clone, Copy, Default, PartialEq)]
struct Load {
    players: u32,
    excess: f64,
}

/// Both measures are sums of squares, and so least when every team is alike.
#[derive(Clone, Copy, Default)]
struct Unevenness {
    of_size: f64,
    of_rating: f64,
}

impl Unevenness {
    fn is_below(self, other: Self) -> bool {
        if (self.of_size - other.of_size).abs() > ROUNDING {
            self.of_size < other.of_size
        } else {
            self.of_rating < other.of_rating - ROUNDING
        }
    }
}

#[derive(Clone)]
struct Split<'a> {
    capacities: &'a [u32],
    members: &'a [Load],
    team_of: Vec<usize>,
    teams: Vec<Load>,
}

impl<'a> Split<'a> {
    fn empty(capacities: &'a [u32], members: &'a [Load]) -> Self {
        Self {
            capacities,
            members,
            team_of: vec![0; members.len()],
            teams: vec![Load::default(); capacities.len()],
        }
    }

    fn put(&mut self, member: usize, team: usize) {
        self.team_of[member] = team;
        self.teams[team].players += self.members[member].players;
        self.teams[team].excess += self.members[member].excess;
    }

    fn take(&mut self, member: usize) {
        let team = &mut self.teams[self.team_of[member]];
        team.players -= self.members[member].players;
        team.excess -= self.members[member].excess;
    }

    fn is_overfull(&self, team: usize) -> bool {
        self.teams[team].players > self.capacities[team]
    }

    fn unevenness(&self, teams: impl IntoIterator<Item = usize>) -> Unevenness {
        let mut sum = Unevenness::default();
        for team in teams {
            let load = self.teams[team];
            let players = f64::from(load.players);
            sum.of_size += players * players / f64::from(self.capacities[team]);
            sum.of_rating += load.excess * load.excess / players.max(1.0);
        }
        sum
    }

    fn whole_unevenness(&self) -> Unevenness {
        self.unevenness(0..self.teams.len())
    }

    /// Tries each move of one member and each exchange of two. Returns whether any helped.
    fn improve(&mut self) -> bool {
        let mut has_improved = false;
        for member in 0..self.members.len() {
            for team in 0..self.teams.len() {
                has_improved |= self.try_exchange(member, team, None);
            }
            for other in 0..member {
                has_improved |= self.try_exchange(member, self.team_of[other], Some(other));
            }
        }
        has_improved
    }

    /// Sends a member to a team, in exchange for `other` if there is one, unless that is no better.
    fn try_exchange(&mut self, member: usize, to: usize, other: Option<usize>) -> bool {
        let from = self.team_of[member];
        if from == to {
            return false;
        }
        let exchange = |split: &mut Self, members_team, others_team| {
            split.take(member);
            split.put(member, members_team);
            if let Some(other) = other {
                split.take(other);
                split.put(other, others_team);
            }
        };
        let before = self.unevenness([from, to]);
        exchange(self, to, from);
        let fits = !self.is_overfull(from) && !self.is_overfull(to);
        let helps = fits && self.unevenness([from, to]).is_below(before);
        if !helps {
            exchange(self, from, to);
        }
        helps
    }
}

/// The best of `given` and of the splits that there are steps for.
fn search(given: Split) -> Split {
    let mut order: Vec<_> = (0..given.members.len()).collect();
    // Parties first, since single players fit anywhere.
    order.sort_by(|&one, &other| weight_order(given.members[other], given.members[one]));
    let mut partial = Split::empty(given.capacities, given.members);
    let mut enumeration = Enumeration {
        best: given,
        steps_left: STEPS_MAX,
    };
    enumeration.complete(&mut partial, &order);
    enumeration.best
}

fn weight_order(one: Load, other: Load) -> Ordering {
    let by_size = one.players.cmp(&other.players);
    by_size.then(one.excess.total_cmp(&other.excess))
}

struct Enumeration<'a> {
    best: Split<'a>,
    steps_left: usize,
}

impl<'a> Enumeration<'a> {
    fn complete(&mut self, split: &mut Split<'a>, unplaced: &[usize]) {
        let Some((&member, later)) = unplaced.split_first() else {
            let unevenness = split.whole_unevenness();
            if unevenness.is_below(self.best.whole_unevenness()) {
                self.best.clone_from(split);
            }
            return;
        };
        // The emptiest goes first, so that the first split to be found is a fair one.
        let mut teams: Vec<_> = (0..split.teams.len()).collect();
        teams.sort_by(|&one, &other| weight_order(split.teams[one], split.teams[other]));
        // Empty teams of one size are alike.
        teams.dedup_by_key(|team| match split.teams[*team].players {
            0 => (split.capacities[*team], None),
            _ => (0, Some(*team)),
        });
        self.steps_left = self.steps_left.saturating_sub(split.teams.len());
        for team in teams {
            split.put(member, team);
            if !split.is_overfull(team) && self.steps_left > 0 {
                self.complete(split, later);
            }
            split.take(member);
        }
    }
}
