//! What one match says about its players' skill, by the Weng-Lin method for teams.
//!
//! Players who share a rank and a team are one side, however the game reported them. Each side is
//! rated against each that it beat or lost to, and never against its own team or an equal. So a
//! winner cannot fall, and a loser cannot rise.

use std::collections::BTreeMap;

use skillratings::{
    Outcomes,
    weng_lin::{WengLinConfig, WengLinRating, weng_lin_two_teams},
};

/// The method's usual figures, times 60, to give the scale that players know from chess.
pub const STARTING_RATING: f64 = 1_500.0;
const STARTING_UNCERTAINTY: f64 = 500.0;
const LUCK: f64 = 250.0;
/// Without a floor, a veteran's rating would stop following their skill.
const UNCERTAINTY_MIN: f64 = 60.0;
/// A newcomer who upsets a veteran would otherwise gain twice this.
const CHANGE_MAX: f64 = 200.0;
/// In a larger field, a side is rated against an even sample.
const OPPONENTS_MAX: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Skill {
    pub rating: f64,
    pub uncertainty: f64,
}

impl Default for Skill {
    fn default() -> Self {
        Self {
            rating: STARTING_RATING,
            uncertainty: STARTING_UNCERTAINTY,
        }
    }
}

/// The lesser is the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placing {
    Rank(u32),
    WalkedOut,
}

#[derive(Clone, Copy, Debug)]
pub struct Entrant {
    pub skill: Skill,
    pub team: Option<u32>,
    pub placing: Placing,
}

struct Side {
    placing: Placing,
    team: Option<u32>,
    /// Among the entrants.
    indices: Vec<usize>,
    skills: Vec<Skill>,
}

/// Each entrant's new skill, or `None` for one who had no opponent.
pub fn rate(entrants: &[Entrant]) -> Vec<Option<Skill>> {
    let sides = sides(entrants);
    let mut rated = vec![None; entrants.len()];
    for side in &sides {
        let opponents = side.opponents(&sides);
        let stride = opponents.len().div_ceil(OPPONENTS_MAX).max(1);
        let sample = opponents.into_iter().step_by(stride);
        let duels: Vec<_> = sample.map(|opponent| side.after_duel(opponent)).collect();
        for (member, &index) in side.indices.iter().enumerate() {
            let outcomes = duels.iter().map(|skills| skills[member]);
            rated[index] = mean(outcomes).map(|after| bounded(side.skills[member], after));
        }
    }
    rated
}

fn sides(entrants: &[Entrant]) -> Vec<Side> {
    let mut indices_by_side = BTreeMap::<_, Vec<_>>::new();
    for (index, entrant) in entrants.iter().enumerate() {
        let side = (entrant.placing, entrant.team);
        indices_by_side.entry(side).or_default().push(index);
    }
    let side = |((placing, team), indices): (_, Vec<usize>)| Side {
        placing,
        team,
        skills: indices.iter().map(|&index| entrants[index].skill).collect(),
        indices,
    };
    indices_by_side.into_iter().map(side).collect()
}

impl Side {
    /// Those who walked out lose to all who stayed, but are beaten only by a side that has nobody
    /// else to beat or to lose to. Otherwise the losers would gain by them.
    fn opponents<'a>(&self, sides: &'a [Self]) -> Vec<&'a Self> {
        let is_rival = |other: &&Self| {
            let is_team_mate = self.team.is_some() && self.team == other.team;
            self.placing != other.placing && (self.placing == Placing::WalkedOut || !is_team_mate)
        };
        let (walked_out, stayed): (Vec<_>, Vec<_>) = sides
            .iter()
            .filter(is_rival)
            .partition(|other| other.placing == Placing::WalkedOut);
        let is_best = sides
            .first()
            .is_some_and(|best| best.placing == self.placing);
        if stayed.is_empty() && is_best {
            walked_out
        } else {
            stayed
        }
    }

    /// The method adds up each side's ratings, by which the larger side would be sure to win. So the
    /// smaller is made up with players like its own.
    fn after_duel(&self, opponent: &Self) -> Vec<Skill> {
        let size = self.skills.len().max(opponent.skills.len());
        // Only differences matter, and the sums of large sides would overflow the method's powers.
        let origin = self.skills[0].rating;
        let line_up = |side: &Self| {
            let stand_in = mean(side.skills.iter().copied()).unwrap_or_default();
            let mut skills = side.skills.clone();
            skills.resize(size, stand_in);
            Vec::from_iter(skills.iter().map(|skill| WengLinRating {
                rating: skill.rating - origin,
                uncertainty: skill.uncertainty,
            }))
        };
        let outcome = if self.placing < opponent.placing {
            Outcomes::WIN
        } else {
            Outcomes::LOSS
        };
        let config = WengLinConfig {
            beta: LUCK,
            ..WengLinConfig::new()
        };
        let (after, _) = weng_lin_two_teams(&line_up(self), &line_up(opponent), &outcome, &config);
        let skills = after.iter().map(|skill| Skill {
            rating: skill.rating + origin,
            uncertainty: skill.uncertainty,
        });
        skills.collect()
    }
}

/// `None` of no skills, and of any that are not numbers.
fn mean(skills: impl ExactSizeIterator<Item = Skill> + Clone) -> Option<Skill> {
    let count = skills.len() as f64;
    let mean = Skill {
        rating: skills.clone().map(|it| it.rating).sum::<f64>() / count,
        uncertainty: skills.map(|it| it.uncertainty).sum::<f64>() / count,
    };
    (mean.rating + mean.uncertainty).is_finite().then_some(mean)
}

fn bounded(before: Skill, after: Skill) -> Skill {
    Skill {
        rating: before.rating + (after.rating - before.rating).clamp(-CHANGE_MAX, CHANGE_MAX),
        uncertainty: after.uncertainty.max(UNCERTAINTY_MIN),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    const WALKED_OUT: u32 = 0;

    fn entrant(rating: f64, team: Option<u32>, rank: u32) -> Entrant {
        Entrant {
            skill: Skill {
                rating,
                ..Skill::default()
            },
            team,
            placing: match rank {
                WALKED_OUT => Placing::WalkedOut,
                rank => Placing::Rank(rank),
            },
        }
    }

    /// In whole points.
    fn changes(entrants: &[Entrant]) -> Vec<Option<i32>> {
        let change = |(after, before): (Option<Skill>, &Entrant)| {
            Some((after?.rating - before.skill.rating).round() as i32)
        };
        rate(entrants)
            .into_iter()
            .zip(entrants)
            .map(change)
            .collect()
    }

    fn changes_of_newcomers(places: &[(Option<u32>, u32)]) -> Vec<Option<i32>> {
        let newcomer = |&(team, rank): &_| entrant(STARTING_RATING, team, rank);
        changes(&Vec::from_iter(places.iter().map(newcomer)))
    }

    #[test]
    fn a_shared_win_is_rated_alike_however_it_is_reported() {
        let ratings = [2_132.0, 1_400.0, 1_450.0, 1_500.0];
        let report = |teams: [Option<u32>; 2], losing_rank| {
            let winners = ratings.map(|rating| entrant(rating, teams[0], 1));
            let losers = [entrant(1_600.0, teams[1], losing_rank); 4];
            changes(&[winners, losers].concat())
        };
        let by_teams = report([Some(0), Some(1)], 2);
        assert!(by_teams[..4].iter().all(|change| *change > Some(50)));
        assert_eq!(report([None, None], 2), by_teams);
        assert_eq!(report([None, None], 5), by_teams);
    }

    #[test]
    fn a_first_match_moves_a_rating_as_much_in_a_crowd_as_in_a_duel() {
        let field = |size| changes_of_newcomers(&Vec::from_iter((1..=size).map(|it| (None, it))));
        assert_eq!(field(2), [Some(158), Some(-158)]);
        assert_eq!(field(5), [158, 79, 0, -79, -158].map(Some));
        assert_eq!(field(500)[0], Some(158));
    }

    #[test]
    fn walking_out_loses_even_on_the_winning_team() {
        let (red, blue) = (Some(0), Some(1));
        let changes = changes_of_newcomers(&[(red, 1), (red, WALKED_OUT), (blue, 2), (blue, 2)]);
        let signs = Vec::from_iter(changes.iter().map(|change| change.unwrap().signum()));
        assert_eq!(signs, [1, -1, -1, -1]);

        let forfeit = changes_of_newcomers(&[(None, 1), (None, WALKED_OUT)]);
        assert_eq!(forfeit, [Some(158), Some(-158)]);
    }

    #[test]
    fn nothing_is_learnt_from_a_draw_or_from_team_mates() {
        let (red, blue) = (Some(0), Some(1));
        assert_eq!(changes_of_newcomers(&[(red, 1), (blue, 1)]), [None, None]);
        assert_eq!(changes_of_newcomers(&[(red, 1), (red, 2)]), [None, None]);
    }

    #[test]
    fn the_largest_teams_are_rated_too() {
        let veteran = |rank| Entrant {
            skill: Skill {
                rating: 2_500.0,
                uncertainty: UNCERTAINTY_MIN,
            },
            ..entrant(0.0, None, rank)
        };
        let rated = rate(&[[veteran(1); 2_048], [veteran(2); 2_048]].concat());
        assert!(rated[0].unwrap().rating > 2_500.0);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn winners_never_fall_and_losers_never_rise(
            players in prop::collection::vec((0.0..3_000.0, 60.0..500.0, 0..3_u32, 0..4_u32), 2..10),
            has_teams: bool,
        ) {
            let entrants = Vec::from_iter(players.iter().map(|&(rating, uncertainty, team, rank)| Entrant {
                skill: Skill { rating, uncertainty },
                ..entrant(0.0, has_teams.then_some(team), rank)
            }));
            let ranks = players.iter().map(|player| player.3).filter(|rank| *rank != WALKED_OUT);
            let (best, worst) = (ranks.clone().min(), ranks.max());
            for (player, change) in players.iter().zip(changes(&entrants)) {
                let (rank, change) = (player.3, change.unwrap_or(0));
                prop_assert!(change.abs() <= 200);
                if Some(rank) == best {
                    prop_assert!(change >= 0);
                } else if Some(rank) == worst || rank == WALKED_OUT {
                    prop_assert!(change <= 0);
                }
            }
        }
    }
}
