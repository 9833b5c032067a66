//! A simulated season of four against four, with the real planner and the real ratings.

use rand::{
    RngExt, SeedableRng,
    seq::{SliceRandom, index},
};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Normal, StandardNormal};
use tickwire_proto::Window;

use super::{
    Group,
    team_tests::{plan_for, with_teams},
    tests::party,
};
use crate::results::skill::{Entrant, Placing, Skill, rate};

const PLAYERS: usize = 1_000;
const MATCHES_EACH: u32 = 50;
const PERFORMANCE_NOISE: f64 = 0.5;
/// Each is as likely as the next. Those that no room is found for sit the round out.
const PARTY_SIZES: [usize; 4] = [1, 2, 3, 4];
/// How many parties a round of matchmaking reads.
const QUEUE_WINDOW: usize = 256;

struct Player {
    strength: f64,
    skill: Skill,
    matches: u32,
}

type Teams = [Vec<usize>; 2];

struct Season {
    players: Vec<Player>,
    rng: ChaCha8Rng,
    rating_window: Option<f32>,
    /// For each match, the gap between the teams' strengths, and that between two random teams.
    gaps: Vec<[f64; 2]>,
}

impl Season {
    fn play(seed: u64, rating_window: Option<f32>) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut newcomer = |_| Player {
            strength: rng.sample(StandardNormal),
            skill: Skill::default(),
            matches: 0,
        };
        let mut season = Self {
            players: (0..PLAYERS).map(&mut newcomer).collect(),
            rng,
            rating_window,
            gaps: Vec::new(),
        };
        // The last few may have nobody left to play.
        let mut matches_before = None;
        while matches_before.replace(season.gaps.len()) != Some(season.gaps.len()) {
            for parties in season.draw_parties().chunks(QUEUE_WINDOW) {
                for teams in season.match_up(parties) {
                    season.play_match(teams);
                }
            }
        }
        season
    }

    fn unfinished(&self) -> Vec<usize> {
        let has_matches_left = |index: &usize| self.players[*index].matches < MATCHES_EACH;
        (0..PLAYERS).filter(has_matches_left).collect()
    }

    fn draw_parties(&mut self) -> Vec<Vec<usize>> {
        let mut free = self.unfinished();
        free.shuffle(&mut self.rng);
        let mut parties = Vec::new();
        while !free.is_empty() {
            let size = PARTY_SIZES[self.rng.random_range(..PARTY_SIZES.len())];
            parties.push(free.split_off(free.len().saturating_sub(size)));
        }
        parties
    }

    fn match_up(&self, parties: &[Vec<usize>]) -> Vec<Teams> {
        let group = |members: &Vec<usize>| {
            let ratings = members.iter().map(|&it| self.players[it].skill.rating);
            Group {
                rating: (ratings.sum::<f64>() / members.len() as f64) as f32,
                ..party(members.len())
            }
        };
        let groups: Vec<_> = parties.iter().map(group).collect();
        let mut offer = with_teams(8, &[4, 4]);
        offer.rating_window = self.rating_window.map(|width| Window {
            start: width,
            growth_per_second: 0.0,
            max: width,
        });
        let rooms = plan_for(&groups, offer).assignments;
        let matches = rooms.into_iter().map(|room| {
            let mut teams = Teams::default();
            for (group, team) in room.groups.into_iter().zip(room.teams) {
                teams[team as usize].extend(&parties[group]);
            }
            teams
        });
        matches.collect()
    }

    fn strength(&self, team: &[usize]) -> f64 {
        team.iter().map(|&it| self.players[it].strength).sum()
    }

    fn play_match(&mut self, teams: Teams) {
        let everyone = teams.concat();
        let random = index::sample(&mut self.rng, PLAYERS, 8).into_vec();
        let gap = |one, other| (self.strength(one) - self.strength(other)).abs();
        let gaps = [gap(&teams[0], &teams[1]), gap(&random[..4], &random[4..])];
        self.gaps.push(gaps);

        let noise = Normal::new(0.0, PERFORMANCE_NOISE).unwrap();
        let [first, second] = teams.each_ref().map(|team| {
            let luck: f64 = noise.sample_iter(&mut self.rng).take(team.len()).sum();
            self.strength(team) + luck
        });
        let entrant = |&index: &usize| {
            let is_first = teams[0].contains(&index);
            Entrant {
                skill: self.players[index].skill,
                team: Some(is_first.into()),
                placing: Placing::Rank(if is_first == (first > second) { 1 } else { 2 }),
            }
        };
        let after = rate(&Vec::from_iter(everyone.iter().map(entrant)));
        for (index, skill) in everyone.into_iter().zip(after) {
            self.players[index].skill = skill.unwrap();
            self.players[index].matches += 1;
        }
    }

    fn spearman(&self) -> f64 {
        let ranks = |of: fn(&Player) -> f64| {
            let is_below = |one, other| of(other) < of(one);
            let rank = |one| self.players.iter().filter(|it| is_below(one, it)).count();
            Vec::from_iter(self.players.iter().map(rank))
        };
        let by_strength = ranks(|player| player.strength);
        let by_rating = ranks(|player| player.skill.rating);
        let pairs = by_strength.into_iter().zip(by_rating);
        let squares: usize = pairs.map(|(one, other)| one.abs_diff(other).pow(2)).sum();
        1.0 - 6.0 * squares as f64 / (PLAYERS.pow(3) - PLAYERS) as f64
    }
}

#[test]
fn after_a_season_ratings_follow_strength_and_make_matches_even() {
    for (seed, window) in [(1, None), (2, None), (3, Some(100.0))] {
        let season = Season::play(seed, window);
        let second_half = &season.gaps[season.gaps.len() / 2..];
        let [ours, random] = [0, 1].map(|side| {
            second_half.iter().map(|gaps| gaps[side]).sum::<f64>() / second_half.len() as f64
        });
        let spearman = season.spearman();
        println!(
            "window {window:?}: {} matches, Spearman {spearman:.3}; in the second half the teams' strengths differ \
             by {ours:.2}, and random teams' by {random:.2}",
            season.gaps.len()
        );
        assert!(spearman >= 0.85);
        assert!(ours < random);
    }
}
