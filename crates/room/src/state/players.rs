//! Who is in a room. This is the one record of that: the replicator and the host refer to it by
//! [`SeatId`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tickwire_codec::WorkingSet;
use tickwire_wire::{EntityId, Payload, SeatId, TeamId};

use super::{Addressees, Body, Synced};
use crate::prediction::InputBuffer;
use crate::{Joining, RoomError, Sight, Viewpoint, checkpoint};

/// The most entities that one player may own in a room.
// A little under what a client can report, which leaves slots for entities that are being handed
// back.
pub const MAX_OWNED: usize = 1_000;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    Player(Option<TeamId>),
    Spectator(#[serde(with = "SavedSight")] Sight),
}

/// A [`Sight`] whole. Its own form is that of settings, which cannot name a team.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Sight")]
enum SavedSight {
    Common,
    Nearby,
    Team(TeamId),
    Everything,
}

/// The player or spectator in one seat.
#[derive(Serialize, Deserialize)]
pub(crate) struct PlayerState {
    pub seat: SeatId,
    pub joining: Joining,
    pub viewpoint: Viewpoint,
    pub refused_moves: u32,
    /// A client starts its inputs afresh in a restored room.
    #[serde(skip)]
    pub inputs: InputBuffer,
    role: Role,
    state: Synced,
    connected: bool,
    /// Whether the game has been told that they loaded the present map. A restart does not undo it.
    loaded: bool,
    /// They are gone, and the game has yet to hear of it.
    left: bool,
    /// The roster's version when their entry last changed.
    roster_version: u64,
    owned: usize,
    /// The entity that they were given first, or first since losing the one before.
    body: Option<EntityId>,
    /// The viewpoint that a despawned entity left behind. Unlike one that a game chose, it gives
    /// way to a new body.
    vacated_viewpoint: Option<Viewpoint>,
    /// Who could see that entity, and so may know where it was.
    #[serde(default)]
    vacated_by: Option<Addressees>,
    /// Whether the viewpoint was asked for, and did not just come with an entity.
    #[serde(default)]
    viewpoint_is_chosen: bool,
}

impl PlayerState {
    /// The game's data.
    pub fn state(&self) -> &Synced {
        &self.state
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub fn is_spectator(&self) -> bool {
        matches!(self.role, Role::Spectator(_))
    }

    pub fn team(&self) -> Option<TeamId> {
        match self.role {
            Role::Player(team) => team,
            Role::Spectator(_) => None,
        }
    }

    pub fn is_connected(&self) -> bool {
        self.connected
    }

    pub fn is_loaded(&self) -> bool {
        self.loaded
    }

    /// The entity that stands for them: the one that they look from, or else their body.
    pub fn presence(&self) -> Option<EntityId> {
        self.viewpoint.entity().or(self.body)
    }

    pub fn choose_viewpoint(&mut self, viewpoint: Viewpoint) {
        self.viewpoint = viewpoint;
        self.viewpoint_is_chosen = true;
        self.vacated_viewpoint = None;
    }

    /// Who could see the despawned entity whose place they still look from.
    pub fn vacated_by(&self) -> Option<Addressees> {
        self.vacated_viewpoint.and(self.vacated_by)
    }

    /// An entity that they look from only because it once was their body.
    pub(super) fn leftover_viewpoint(&self) -> Option<EntityId> {
        let eye = self.viewpoint.entity();
        eye.filter(|_| !self.viewpoint_is_chosen && eye != self.body)
    }

    pub(super) fn look_from_body(&mut self) {
        self.viewpoint = self.body.map_or(Viewpoint::Nowhere, Viewpoint::Entity);
    }

    pub fn check_can_own(&self) -> Result<(), RoomError> {
        RoomError::within(
            "the number of entities that a player owns",
            self.owned + 1,
            MAX_OWNED,
        )
    }

    pub(super) fn gain_entity(&mut self, entity: EntityId) -> Result<(), RoomError> {
        self.check_can_own()?;
        self.owned += 1;
        self.body.get_or_insert(entity);
        let vacated = self.vacated_viewpoint.take();
        if self.viewpoint == Viewpoint::Nowhere || vacated == Some(self.viewpoint) {
            self.viewpoint = Viewpoint::Entity(entity);
            self.viewpoint_is_chosen = false;
        }
        Ok(())
    }

    pub(super) fn lose_entity(&mut self, entity: EntityId) {
        self.body.take_if(|body| *body == entity);
        self.owned -= 1;
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Players {
    /// How many have a reservation and have not arrived yet.
    pub reserved: u32,
    /// Their teams and ratings, in a mode with teams.
    pub awaited: Vec<(TeamId, f32)>,
    by_seat: BTreeMap<SeatId, Box<PlayerState>>,
    last_seat: u32,
    /// Rises with each change to what everyone sees of a player.
    roster_version: u64,
    /// Those whose leaving is in this tick's inbox.
    departed: Vec<SeatId>,
}

impl Players {
    /// A player, even one who has just left.
    pub fn get(&self, seat: SeatId) -> Option<&PlayerState> {
        self.by_seat.get(&seat).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, seat: SeatId) -> Option<&mut PlayerState> {
        self.by_seat.get_mut(&seat).map(Box::as_mut)
    }

    /// For what only a player can have or do, so a spectator is no answer.
    pub fn require(&mut self, seat: SeatId) -> Result<&mut PlayerState, RoomError> {
        let player = self.get_mut(seat).filter(|seated| !seated.is_spectator());
        player.ok_or(RoomError::NoPlayer(seat))
    }

    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add_map(&self.by_seat, |_, _| ());
    }

    /// A player who has not left.
    pub fn present(&self, seat: SeatId) -> Option<&PlayerState> {
        self.get(seat).filter(|player| !player.left)
    }

    /// The players and spectators who have not left.
    pub fn iter(&self) -> impl Iterator<Item = &PlayerState> {
        self.by_seat
            .values()
            .map(Box::as_ref)
            .filter(|player| !player.left)
    }

    /// Those of them who are players.
    pub fn playing(&self) -> impl Iterator<Item = &PlayerState> {
        self.iter().filter(|seated| !seated.is_spectator())
    }

    pub fn is_spectator(&self, seat: SeatId) -> bool {
        self.get(seat).is_some_and(PlayerState::is_spectator)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut PlayerState> {
        self.by_seat
            .values_mut()
            .map(Box::as_mut)
            .filter(|player| !player.left)
    }

    /// An account's seats, even one that it has just left.
    pub fn seats_of(&self, player_id: &str) -> impl Iterator<Item = SeatId> {
        let players = self.by_seat.values();
        players
            .filter(move |player| player.joining.player_id == player_id)
            .map(|player| player.seat)
    }

    /// Whether the game has heard that every player left.
    pub fn have_all_left(&self) -> bool {
        self.by_seat.values().all(|seated| seated.is_spectator())
    }

    /// The seat that was last given out. No seat is given out twice.
    pub fn last_seat(&self) -> SeatId {
        SeatId(self.last_seat)
    }

    pub fn skip_seats(&mut self, count: u32) {
        self.last_seat = checkpoint::skip(self.last_seat, count);
    }

    /// Returns false unless every player's state is a `P`.
    pub fn retype<P: Payload>(&mut self) -> bool {
        let mut players = self.by_seat.values_mut();
        players.all(|player| player.state.retype::<P>())
    }

    pub fn roster_version(&self) -> u64 {
        self.roster_version
    }

    /// Those whose entries in the roster have changed since it had this version.
    pub fn changed_since(&self, roster_version: u64) -> impl Iterator<Item = &PlayerState> {
        self.iter()
            .filter(move |player| player.roster_version > roster_version)
    }

    pub(super) fn add(&mut self, joining: Joining, role: Role, state: Synced) -> &PlayerState {
        self.last_seat += 1;
        self.roster_version += 1;
        let player = PlayerState {
            seat: self.last_seat(),
            joining,
            role,
            viewpoint: match role {
                Role::Player(_) => Viewpoint::Nowhere,
                // That seat is always empty, so they follow whoever joined first.
                Role::Spectator(_) => Viewpoint::Following(SeatId(0)),
            },
            refused_moves: 0,
            inputs: InputBuffer::default(),
            state,
            connected: true,
            loaded: false,
            left: false,
            roster_version: self.roster_version,
            owned: 0,
            body: None,
            vacated_viewpoint: None,
            vacated_by: None,
            viewpoint_is_chosen: false,
        };
        self.by_seat.entry(player.seat).or_insert(Box::new(player))
    }

    pub fn set_state(&mut self, seat: SeatId, state: impl Payload) -> Result<(), RoomError> {
        if self.require(seat)?.state.set(state) {
            self.change_entry(seat, |_| {});
        }
        Ok(())
    }

    pub(super) fn set_team(&mut self, seat: SeatId, team: TeamId) -> Result<(), RoomError> {
        if self.require(seat)?.team() != Some(team) {
            self.change_entry(seat, |player| player.role = Role::Player(Some(team)));
        }
        Ok(())
    }

    pub fn set_sight(&mut self, seat: SeatId, sight: Sight) -> Result<(), RoomError> {
        let spectator = self.get_mut(seat).filter(|seated| seated.is_spectator());
        spectator.ok_or(RoomError::NoPlayer(seat))?.role = Role::Spectator(sight);
        Ok(())
    }

    /// Returns whether that is news.
    pub fn set_connected(&mut self, seat: SeatId, connected: bool) -> bool {
        let is_news = self
            .present(seat)
            .is_some_and(|player| player.connected != connected);
        if is_news {
            self.change_entry(seat, |player| player.connected = connected);
        }
        is_news
    }

    /// Returns whether that is news.
    pub fn set_loaded(&mut self, seat: SeatId) -> bool {
        let is_news = self.present(seat).is_some_and(|player| !player.loaded);
        if is_news {
            self.change_entry(seat, |player| player.loaded = true);
        }
        is_news
    }

    pub(super) fn unload_all(&mut self) {
        self.roster_version += 1;
        let roster_version = self.roster_version;
        for player in self.iter_mut() {
            player.loaded = false;
            player.roster_version = roster_version;
        }
    }

    /// Leaves those who looked from a despawned entity looking from where it was.
    pub(super) fn vacate_viewpoint(&mut self, body: &Body) {
        for watcher in self
            .iter_mut()
            .filter(|player| player.viewpoint == Viewpoint::Entity(body.id))
        {
            watcher.viewpoint = Viewpoint::Point(body.transform.position);
            watcher.vacated_viewpoint = Some(watcher.viewpoint);
            watcher.vacated_by = Some(body.addressees());
        }
    }

    /// Returns false if they had left already. They can be read until the game has been told.
    pub fn leave(&mut self, seat: SeatId) -> bool {
        self.get_mut(seat)
            .is_some_and(|player| !std::mem::replace(&mut player.left, true))
    }

    /// The game is being told that this player has left.
    pub fn mark_departed(&mut self, seat: SeatId) {
        self.departed.push(seat);
    }

    pub(super) fn remove_departed(&mut self) -> Option<SeatId> {
        let seat = self.departed.pop()?;
        self.by_seat.remove(&seat);
        Some(seat)
    }

    fn change_entry(&mut self, seat: SeatId, change: impl FnOnce(&mut PlayerState)) {
        let Some(player) = self.by_seat.get_mut(&seat) else {
            return;
        };
        change(player);
        self.roster_version += 1;
        player.roster_version = self.roster_version;
    }
}
