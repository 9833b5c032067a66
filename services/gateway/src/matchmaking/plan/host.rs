//! Game servers and their open rooms, as a plan sees them.

use std::{borrow::Cow, time::Duration};

use serde::{Deserialize, Serialize};
use tickwire_proto::{HeartbeatRequest, ModeOffer, Window};

use super::Group;

pub struct Host<'a> {
    pub server: &'a HeartbeatRequest,
    /// Taken or promised.
    pub seats: u32,
    pub takes_players: bool,
    pub rooms: Vec<OpenRoom<'a>>,
}

/// It borrows from a heartbeat, so that a round copies nothing of the rooms that it does not use.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OpenRoom<'a> {
    pub id: Cow<'a, str>,
    pub code: Cow<'a, str>,
    pub mode: Cow<'a, str>,
    pub free: u32,
    /// Empty without teams.
    #[serde(default)]
    pub free_by_team: Cow<'a, [u32]>,
    pub rating: f32,
}

impl OpenRoom<'_> {
    pub(super) fn fits(&self, size: u32) -> bool {
        let roomiest = self.free_by_team.iter().max();
        size <= self.free && roomiest.is_none_or(|free| size <= *free)
    }

    /// The room chooses the team, so a wrong guess here costs at worst a refusal.
    pub(super) fn take(&mut self, size: u32) {
        self.free -= size;
        if let Some(free) = self.free_by_team.to_mut().iter_mut().max() {
            *free -= size;
        }
    }
}

impl<'a> Host<'a> {
    pub(super) fn offer(&self, mode: &str) -> Option<&'a ModeOffer> {
        self.server.modes.iter().find(|offer| offer.name == mode)
    }

    pub(super) fn free(&self) -> u32 {
        if self.takes_players {
            self.server.max_players.saturating_sub(self.seats)
        } else {
            0
        }
    }

    pub(super) fn fullness(&self) -> f32 {
        self.seats as f32 / self.server.max_players.max(1) as f32
    }

    pub(super) fn speaks_with(&self, group: &Group) -> bool {
        group
            .versions
            .iter()
            .all(|versions| versions.suit(self.server, group.goal.mode()))
    }

    pub(super) fn suits(&self, group: &Group) -> bool {
        self.speaks_with(group)
            && self
                .offer(group.goal.mode())
                .is_some_and(|offer| group.size() <= group.limit_in(offer))
    }

    pub(super) fn seats_spectators(&self, group: &Group) -> bool {
        self.offer(group.goal.mode())
            .is_some_and(|offer| offer.max_spectators > 0)
    }

    /// A group's nearest region is always acceptable, since no wait would bring a better one.
    pub(super) fn accepts(&self, group: &Group, nearest_ping: f32) -> bool {
        let window = self
            .offer(group.goal.mode())
            .and_then(|offer| offer.ping_window);
        self.suits(group) && group.ping(self) <= width(window, group.waited).max(nearest_ping)
    }

    pub(super) fn is_like(&self, other: &Self, mode: &str) -> bool {
        self.server.region == other.server.region
            && self.server.protocol_versions == other.server.protocol_versions
            && self.offer(mode) == other.offer(mode)
    }
}

pub(super) fn width(window: Option<Window>, waited: Duration) -> f32 {
    window.map_or(f32::INFINITY, |window| {
        (window.start + window.growth_per_second * waited.as_secs_f32())
            .min(window.max)
            .max(window.start)
    })
}
