//! How full each team is, and which one a newcomer joins.

use tickwire_proto::SeatRefusal;
use tickwire_wire::TeamId;

use super::RoomState;
use crate::Joining;

/// The teams, counting those who are on their way.
pub(crate) struct Lineup<'a> {
    state: &'a RoomState,
    teams: Vec<Team>,
}

struct Team {
    capacity: u32,
    players: u32,
    total_rating: f32,
}

impl<'a> Lineup<'a> {
    pub fn of(state: &'a RoomState) -> Self {
        let empty = |&capacity: &u32| Team {
            capacity,
            players: 0,
            total_rating: 0.0,
        };
        let teams = state.blueprint.rules.teams.iter().map(empty).collect();
        let mut lineup = Self { state, teams };
        let seated = state.players.iter();
        let seated = seated.filter_map(|player| Some((player.team()?, player.joining.rating)));
        for (team, rating) in seated.chain(state.players.awaited.iter().copied()) {
            lineup.add(team, rating);
        }
        lineup
    }

    /// A game may have put more players on a team than it has seats.
    pub fn free_seats(&self) -> impl Iterator<Item = u32> {
        let teams = self.teams.iter();
        teams.map(|team| team.capacity.saturating_sub(team.players))
    }

    pub fn has_space(&self, team: TeamId, players: usize) -> bool {
        let free = self.free_seats().nth(team.0 as usize);
        free.is_some_and(|free| free as usize >= players)
    }

    /// Gives each newcomer a team, in place of the one that they wish for.
    pub fn place(&mut self, newcomers: &mut [Joining]) -> Result<(), SeatRefusal> {
        let are_together = |one: &Joining, other: &Joining| {
            one.party.is_some() && one.party == other.party && one.spectator == other.spectator
        };
        newcomers.chunk_by_mut(are_together).try_for_each(|party| {
            if self.teams.is_empty() || party[0].spectator {
                party.iter_mut().for_each(|member| member.team = None);
                return Ok(());
            }
            match self.place_whole(party) {
                // Friends in a room of their own would rather be split than turned away.
                Err(_) if self.state.options.private => party
                    .chunks_mut(1)
                    .try_for_each(|one| self.place_whole(one)),
                placed => placed,
            }
        })
    }

    fn place_whole(&mut self, party: &mut [Joining]) -> Result<(), SeatRefusal> {
        let team = self.team_for(party)?;
        for member in party {
            member.team = Some(team);
            self.add(team, member.rating);
        }
        Ok(())
    }

    fn team_for(&self, party: &[Joining]) -> Result<TeamId, SeatRefusal> {
        let fits = |team: &TeamId| self.has_space(*team, party.len());
        let earlier_team = |member: &Joining| self.state.matches.team_of(&member.player_id);
        // Leaving and coming back must not be a way to the winning side, or to its secrets.
        let mut earlier_teams = party.iter().filter_map(earlier_team);
        if let Some(team) = earlier_teams.next() {
            let may_return = fits(&team) && earlier_teams.all(|other| other == team);
            return may_return.then_some(team).ok_or(SeatRefusal::CannotReturn);
        }
        let shortness = |team: &TeamId| {
            let team = &self.teams[team.0 as usize];
            (
                team.players as f32 / team.capacity as f32,
                team.total_rating,
            )
        };
        let shortest = || {
            let teams = (0..self.teams.len() as u32).map(TeamId).filter(fits);
            teams.reduce(|best, team| {
                if shortness(&team) < shortness(&best) {
                    team
                } else {
                    best
                }
            })
        };
        let wish = party[0].team.filter(fits);
        wish.or_else(shortest).ok_or(SeatRefusal::RoomFull)
    }

    fn add(&mut self, team: TeamId, rating: f32) {
        if let Some(team) = self.teams.get_mut(team.0 as usize) {
            team.players += 1;
            team.total_rating += rating;
        }
    }
}
