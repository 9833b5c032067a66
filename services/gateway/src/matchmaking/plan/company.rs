//! Which of the waiting groups share a new room: the fullest set that its teams can hold, and of
//! those the earliest.
//!
//! That is bin packing, so the search keeps one packing for each way in which seats can be left
//! free. Rooms of a few teams have few such ways, and for them it is exact.

use std::{cmp::Ordering, collections::BTreeSet};

/// The most packings that a search keeps. Beyond it, those of later groups go.
const PACKINGS_MAX: usize = 512;
/// The packings that all of one plan's searches may try. After that each is greedy, so that no
/// queue can make a round long.
const EFFORT_MAX: usize = 100_000;

/// The seats of a room. One without teams is one team.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub teams: &'a [u32],
    pub seats: u32,
}

/// Some of the groups, each on a team.
#[derive(Clone)]
pub struct Packing {
    /// For each group that has been considered, its team if it is in.
    teams: Vec<Option<u8>>,
    /// For each team.
    free: Vec<u32>,
    players: u32,
}

/// Counts what a plan's searches have tried.
#[derive(Default)]
pub struct Search {
    effort: usize,
}

impl Search {
    /// `sizes` are the groups', in order of arrival. The first is always in, unless no team can hold
    /// it.
    pub fn fullest(&mut self, sizes: &[u32], shape: Shape) -> Option<Packing> {
        let (&first, others) = sizes.split_first()?;
        let empty = Packing {
            teams: Vec::new(),
            free: shape.teams.into(),
            players: 0,
        };
        let mut packings = self.keep_distinct(empty.with(first, shape).collect());
        for &size in others {
            if packings.first()?.players == shape.seats {
                break;
            }
            let mut next: Vec<_> = packings
                .iter()
                .flat_map(|packing| packing.with(size, shape))
                .collect();
            packings
                .iter_mut()
                .for_each(|packing| packing.teams.push(None));
            next.append(&mut packings);
            packings = self.keep_distinct(next);
        }
        let most = packings.iter().map(|packing| packing.players).max()?;
        packings.into_iter().find(|packing| packing.players == most)
    }

    /// Whatever completes one packing completes another that leaves the same seats, so only the
    /// earlier of the two can matter. They come back earliest first.
    fn keep_distinct(&mut self, packings: Vec<Packing>) -> Vec<Packing> {
        self.effort += packings.len();
        let limit = if self.effort < EFFORT_MAX {
            PACKINGS_MAX
        } else {
            1
        };
        let mut packings: Vec<_> = packings.into_iter().map(|it| (it.gaps(), it)).collect();
        // Of one set's packings the tightest goes first, which is what a greedy search should keep.
        packings.sort_by(|(gaps, one), (other_gaps, other)| {
            one.order_of_arrival(other)
                .then_with(|| gaps.cmp(other_gaps))
        });
        let mut seen = BTreeSet::new();
        packings
            .into_iter()
            .filter_map(|(gaps, packing)| seen.insert(gaps).then_some(packing))
            .take(limit)
            .collect()
    }
}

impl Packing {
    pub fn players(&self) -> u32 {
        self.players
    }

    /// Each group that is in, by its place among the sizes, and its team.
    pub fn members(&self) -> impl Iterator<Item = (usize, usize)> {
        let teams = self.teams.iter().enumerate();
        teams.filter_map(|(group, team)| Some((group, usize::from((*team)?))))
    }

    /// The ways to add the next group. Teams with the same free seats are alike.
    fn with(&self, size: u32, shape: Shape) -> impl Iterator<Item = Self> {
        let has_space = self.players + size <= shape.seats;
        let mut tried = Vec::new();
        let teams = (0..=u8::MAX).zip(&self.free);
        teams.filter_map(move |(team, &free)| {
            if !has_space || free < size || tried.contains(&free) {
                return None;
            }
            tried.push(free);
            let mut packing = self.clone();
            packing.teams.push(Some(team));
            packing.free[usize::from(team)] -= size;
            packing.players += size;
            Some(packing)
        })
    }

    fn gaps(&self) -> Vec<u32> {
        let mut gaps = self.free.clone();
        gaps.sort_unstable();
        gaps
    }

    /// The set that has the earliest group which the other lacks goes first.
    fn order_of_arrival(&self, other: &Self) -> Ordering {
        let left_out = self.teams.iter().map(Option::is_none);
        left_out.cmp(other.teams.iter().map(Option::is_none))
    }
}
