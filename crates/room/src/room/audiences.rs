//! Teams, spectators, and who is sent what.

use tickwire_wire::{EntityId, MAX_MESSAGE_BYTES, Payload, Schema, SeatId, TeamId};

use super::{Player, Room, check_size};
use crate::state::Subject;
use crate::{Audience, GroupId, RoomError, Sight};

impl<S: Schema> Room<S> {
    /// The mode's teams, of which there may be none.
    pub fn teams(&self) -> impl Iterator<Item = TeamId> + use<S> {
        (0..self.rules().teams.len() as u32).map(TeamId)
    }

    /// The players on a team, in the order that they joined.
    pub fn players_on(&self, team: TeamId) -> impl Iterator<Item = Player<'_, S>> {
        let players = self.players();
        players.filter(move |player| player.team() == Some(team))
    }

    /// Moves a player to a team, even a full one. From this tick on they are sent its secrets, and
    /// none of their old team's.
    pub fn set_team(&mut self, seat: SeatId, team: TeamId) -> Result<(), RoomError> {
        self.engine.state.set_team(seat, team)
    }

    /// Those who are watching. They are not among the [`players`](Self::players).
    pub fn spectators(&self) -> impl Iterator<Item = Player<'_, S>> {
        let everyone = self.engine.state.players.iter();
        everyone
            .filter(|seated| seated.is_spectator())
            .map(|spectator| Player::new(spectator, &self.engine))
    }

    /// Changes what one spectator sees. [`Setup::spectators_see`](crate::Setup::spectators_see) says
    /// what each starts with.
    pub fn set_sight(&mut self, spectator: SeatId, sight: Sight) -> Result<(), RoomError> {
        self.engine.state.players.set_sight(spectator, sight)
    }

    /// Replaces the seats of a group, for [`Audience::Group`]. Those who leave the room leave their
    /// groups, and a room has at most 100,000 that are not empty.
    #[doc(alias = "interest group")]
    pub fn set_group(
        &mut self,
        group: GroupId,
        seats: impl IntoIterator<Item = SeatId>,
    ) -> Result<(), RoomError> {
        let state = &mut self.engine.state;
        let is_taken = |seat: &SeatId| state.players.present(*seat).is_some();
        let seats = seats.into_iter().filter(is_taken).collect();
        state.groups.set(group, seats)
    }

    /// The seats of a group, in order.
    pub fn group(&self, group: GroupId) -> &[SeatId] {
        self.engine.state.groups.seats(group)
    }

    /// Changes who sees an entity, which at first its kind decides. Its owner always does.
    ///
    /// Nothing is sent before the tick ends, so an entity that is hidden in the tick of its spawn is
    /// never seen.
    #[doc(alias = "fog of war")]
    pub fn set_audience(
        &mut self,
        entity: EntityId,
        audience: impl Into<Audience>,
    ) -> Result<(), RoomError> {
        self.engine.state.entities.require(entity)?.audience = audience.into();
        Ok(())
    }

    /// Gives an entity a second state, of any type and at most 512 bytes, for those of an audience
    /// who see it. It is sent reliably whenever it differs, so keep it slow to change.
    pub fn set_private_state(
        &mut self,
        entity: EntityId,
        audience: impl Into<Audience>,
        state: &impl Payload,
    ) -> Result<(), RoomError> {
        check_size(state)?;
        self.engine.state.entities.require(entity)?;
        let states = &mut self.engine.state.private_states;
        states.set(Subject::Entity(entity), audience.into(), state.to_bytes());
        Ok(())
    }

    /// Takes an entity's private state away, if it has one.
    pub fn clear_private_state(&mut self, entity: EntityId) {
        self.engine
            .state
            .private_states
            .remove(Subject::Entity(entity));
    }

    /// Gives a player a private state of at most 64 KiB: a hand of cards, say, for [`Audience::Owner`].
    pub fn set_private_player_state(
        &mut self,
        seat: SeatId,
        audience: impl Into<Audience>,
        state: &impl Payload,
    ) -> Result<(), RoomError> {
        let what = "the bytes of a player's private state";
        RoomError::within(what, state.byte_len(), MAX_MESSAGE_BYTES)?;
        self.engine.state.players.require(seat)?;
        let states = &mut self.engine.state.private_states;
        states.set(Subject::Player(seat), audience.into(), state.to_bytes());
        Ok(())
    }
}
