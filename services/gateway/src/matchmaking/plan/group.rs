//! Those who wait, as a plan sees them.

use std::{collections::BTreeMap, time::Duration};

use tickwire_proto::ModeOffer;

use super::Host;
use crate::{fleet::Versions, seats::Goal};

/// A player, or a party that must stay together.
#[derive(Debug)]
pub struct Group<'a> {
    pub goal: &'a Goal,
    /// They ask for spectators' seats in the room that `goal` names.
    pub spectates: bool,
    /// One for each member.
    pub versions: Vec<Versions>,
    pub rating: f32,
    /// The worst among the members, in milliseconds, by region. A region that is missing counts as
    /// the farthest.
    pub pings: BTreeMap<&'a str, f32>,
    /// The rooms whose games have refused a member.
    pub refused_by: Vec<&'a str>,
    /// `None` for an address that is exempt.
    pub quota: Option<Quota<'a>>,
    pub waited: Duration,
}

/// The seats that an address may still be given before its players have claimed those that they
/// have.
///
/// It may be overspent to keep a party whole, or to bring a room of its own players up to the
/// mode's least.
#[derive(Clone, Copy, Debug)]
pub struct Quota<'a> {
    pub address: &'a str,
    pub seats: u32,
}

/// The seats that a plan has given each address.
#[derive(Clone, Default)]
pub(super) struct Spending<'a>(BTreeMap<&'a str, u32>);

impl<'a> Spending<'a> {
    pub(super) fn allows(&self, group: &Group) -> bool {
        group
            .quota
            .is_none_or(|quota| self.0.get(quota.address).copied().unwrap_or(0) < quota.seats)
    }

    pub(super) fn add(&mut self, group: &Group<'a>) {
        if let Some(quota) = group.quota {
            *self.0.entry(quota.address).or_default() += group.size();
        }
    }
}

impl Group<'_> {
    /// The teams of which it must fit into one. Friends in a room of their own may be split.
    pub(super) fn teams_in<'a>(&self, offer: &'a ModeOffer) -> Option<&'a [u32]> {
        let is_public = matches!(self.goal, Goal::Public { .. });
        Some(offer.teams.as_slice()).filter(|teams| is_public && !teams.is_empty())
    }

    /// The most players that it could have.
    pub(super) fn limit_in(&self, offer: &ModeOffer) -> u32 {
        if self.spectates {
            return offer.max_spectators;
        }
        let largest_team = self.teams_in(offer).and_then(|teams| teams.iter().max());
        largest_team.map_or(offer.max_players, |team| offer.max_players.min(*team))
    }

    pub(super) fn size(&self) -> u32 {
        self.versions.len() as u32
    }

    pub(super) fn address(&self) -> Option<&str> {
        self.quota.map(|quota| quota.address)
    }

    pub(super) fn ping(&self, host: &Host) -> f32 {
        self.pings
            .get(host.server.region.as_str())
            .copied()
            .unwrap_or(f32::INFINITY)
    }
}
