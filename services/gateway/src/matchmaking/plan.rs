//! Who goes where: a pure function of the waiting groups and the fleet.
//!
//! Groups are served in order of arrival. One that lacks only seats keeps later groups off the
//! servers that it could use, so that a party is not starved by single players. One that lacks
//! company, a near enough region or quota holds nobody up.

#[cfg(test)]
mod tests;

use std::{borrow::Cow, collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use tickwire_proto::{HeartbeatRequest, ModeOffer, ServerState, Window};

use crate::{
    config::Placement,
    fleet::{RoomAddress, Versions},
    seats::{Goal, Refusal},
};

/// A player, or a party that must stay together.
#[derive(Debug)]
pub struct Group<'a> {
    pub goal: &'a Goal,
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
struct Spending<'a>(BTreeMap<&'a str, u32>);

impl<'a> Spending<'a> {
    fn allows(&self, group: &Group) -> bool {
        group
            .quota
            .is_none_or(|quota| self.0.get(quota.address).copied().unwrap_or(0) < quota.seats)
    }

    fn add(&mut self, group: &Group<'a>) {
        if let Some(quota) = group.quota {
            *self.0.entry(quota.address).or_default() += group.size();
        }
    }
}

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
    pub rating: f32,
}

/// Limits over the whole fleet.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub player_cap: u32,
    /// Seats left under the cap. It is never overspent.
    pub headroom: u32,
    /// What the admit rate allows now. The last room may overspend it, or a rate below a room's
    /// size would admit nobody.
    pub allowance: u32,
}

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub assignments: Vec<Assignment>,
    pub refusals: Vec<(usize, Refusal)>,
    /// Nobody further back in any queue could have been seated.
    pub is_saturated: bool,
}

/// One reservation to ask for. The numbers index the hosts and groups that were given.
#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub host: usize,
    pub room: Destination,
    pub groups: Vec<usize>,
}

#[derive(Debug, PartialEq)]
pub enum Destination {
    New {
        private: bool,
    },
    /// A public room that matchmaking chose.
    Open(RoomAddress),
    /// The room that the group asked for.
    Named(RoomAddress),
}

/// `groups` are in order of arrival.
pub fn plan(groups: &[Group], hosts: Vec<Host>, budget: Budget, placement: Placement) -> Plan {
    let is_settled = vec![false; groups.len()];
    let mut planner = Planner {
        groups,
        hosts,
        budget,
        placement,
        is_settled,
        spending: Spending::default(),
        plan: Plan::default(),
    };
    for (index, group) in groups.iter().enumerate() {
        if let Some(refusal) = planner.refusal(group) {
            planner.is_settled[index] = true;
            planner.plan.refusals.push((index, refusal));
        }
    }
    for (index, group) in groups.iter().enumerate() {
        if !planner.is_settled[index] && !planner.is_saturated() && planner.spending.allows(group) {
            planner.serve(index);
        }
    }
    Plan {
        is_saturated: planner.is_saturated(),
        ..planner.plan
    }
}

struct Planner<'a> {
    groups: &'a [Group<'a>],
    hosts: Vec<Host<'a>>,
    budget: Budget,
    placement: Placement,
    is_settled: Vec<bool>,
    spending: Spending<'a>,
    plan: Plan,
}

impl Planner<'_> {
    fn is_saturated(&self) -> bool {
        self.budget.allowance == 0
            || self.budget.headroom == 0
            || self.hosts.iter().all(|host| host.free() == 0)
    }

    /// A mode that no server offers is not refused, since its servers may be restarting.
    fn refusal(&self, group: &Group) -> Option<Refusal> {
        let mode = group.goal.mode();
        let mut offering: Vec<_> = self
            .hosts
            .iter()
            .filter(|host| host.offer(mode).is_some())
            .collect();
        if let Goal::Room(room) = group.goal {
            offering.retain(|host| host.server.server_id == room.server_id);
            match offering.first() {
                None => return Some(Refusal::RoomNotFound),
                Some(host) if host.server.state() == ServerState::Draining => {
                    return Some(Refusal::RoomLocked);
                }
                Some(_) => {}
            }
        }
        if offering.is_empty() || offering.iter().any(|host| host.suits(group)) {
            None
        } else if offering.iter().any(|host| host.speaks_with(group)) {
            Some(Refusal::PartyTooLarge)
        } else {
            Some(Refusal::UpdateRequired)
        }
    }

    fn serve(&mut self, index: usize) {
        let group = &self.groups[index];
        if let Goal::Room(room) = group.goal {
            let host = self
                .hosts
                .iter()
                .position(|host| host.server.server_id == room.server_id);
            match host {
                Some(host) if self.space(host) >= group.size() => {
                    self.assign(host, Destination::Named(room.clone()), vec![index]);
                }
                _ => self.hold_back(host.as_slice(), group.size()),
            }
            return;
        }
        let hosts = self.acceptable_hosts(group);
        let is_public = matches!(group.goal, Goal::Public { .. });
        if !(is_public && self.join_open_room(index, &hosts)) {
            self.open_room(index, hosts);
        }
    }

    /// The hosts that suit a group and are near enough, nearest first, then in the order that
    /// placement prefers.
    fn acceptable_hosts(&self, group: &Group) -> Vec<usize> {
        let nearest = self.nearest_ping(group);
        let mut hosts: Vec<_> = (0..self.hosts.len())
            .filter(|&host| self.hosts[host].accepts(group, nearest))
            .collect();
        hosts.sort_by(|&one, &other| {
            let one = &self.hosts[one];
            let other = &self.hosts[other];
            group
                .ping(one)
                .total_cmp(&group.ping(other))
                .then(match self.placement {
                    Placement::Pack => other.seats.cmp(&one.seats),
                    Placement::Spread => one.fullness().total_cmp(&other.fullness()),
                })
        });
        hosts
    }

    fn nearest_ping(&self, group: &Group) -> f32 {
        let serving = self
            .hosts
            .iter()
            .filter(|host| host.server.state() != ServerState::Draining && host.suits(group));
        serving
            .map(|host| group.ping(host))
            .fold(f32::INFINITY, f32::min)
    }

    /// Takes the fullest room in the nearest region that has one, so that matches start sooner.
    fn join_open_room(&mut self, index: usize, hosts: &[usize]) -> bool {
        let group = &self.groups[index];
        let mut options = Vec::new();
        for &host in hosts
            .iter()
            .filter(|&&host| self.space(host) >= group.size())
        {
            let window = self.hosts[host]
                .offer(group.goal.mode())
                .and_then(|offer| offer.rating_window);
            for (number, room) in self.hosts[host].rooms.iter().enumerate() {
                let is_near_in_skill =
                    (room.rating - group.rating).abs() <= width(window, group.waited);
                let would_take =
                    room.free >= group.size() && !group.refused_by.contains(&&*room.id);
                if room.mode == group.goal.mode() && would_take && is_near_in_skill {
                    options.push((group.ping(&self.hosts[host]), room.free, host, number));
                }
            }
        }
        let best = options
            .into_iter()
            .min_by(|one, other| one.0.total_cmp(&other.0).then(one.1.cmp(&other.1)));
        let Some((_, _, host, number)) = best else {
            return false;
        };

        let server_id = self.hosts[host].server.server_id.clone();
        let room = &mut self.hosts[host].rooms[number];
        room.free -= group.size();
        let [id, code, mode] = [&room.id, &room.code, &room.mode].map(ToString::to_string);
        self.assign(
            host,
            Destination::Open(RoomAddress {
                server_id,
                id,
                code,
                mode,
            }),
            vec![index],
        );
        true
    }

    fn open_room(&mut self, index: usize, mut hosts: Vec<usize>) {
        let group = &self.groups[index];
        let mode = group.goal.mode();
        let private = matches!(group.goal, Goal::Private { .. });
        hosts.retain(|&host| self.hosts[host].server.state() == ServerState::Ready);
        let mut blocked = Vec::new();

        while let Some(&first) = hosts.first() {
            // Hosts that differ only in their load would gather the same company.
            let alike: Vec<_> = hosts
                .extract_if(.., |host| {
                    self.hosts[*host].is_like(&self.hosts[first], mode)
                })
                .collect();
            let Some(offer) = self.hosts[first].offer(mode) else {
                continue;
            };
            let company = if private {
                vec![index]
            } else {
                self.gather(index, first, offer)
            };
            let least = if private {
                group.size()
            } else {
                offer.min_players.max(group.size())
            };
            let has_waited =
                private || group.waited >= Duration::from_millis(offer.fill_wait_ms.into());
            if self.size(&company) < if has_waited { least } else { offer.max_players } {
                continue;
            }

            let most_space = alike
                .iter()
                .map(|&host| self.space(host))
                .max()
                .unwrap_or(0);
            let company = self.fit(company, most_space);
            let size = self.size(&company);
            match alike.iter().find(|&&host| self.space(host) >= size) {
                Some(&host) if size >= least && company.first() == Some(&index) => {
                    return self.assign(host, Destination::New { private }, company);
                }
                _ => blocked.push((alike, least.max(most_space + 1).min(offer.max_players))),
            }
        }
        for (hosts, needed) in blocked {
            self.hold_back(&hosts, needed);
        }
    }

    /// The group and the earliest others that could share a room with it on this host.
    fn gather(&self, index: usize, host: usize, offer: &ModeOffer) -> Vec<usize> {
        let anchor = &self.groups[index];
        let window = width(offer.rating_window, anchor.waited);
        let mut company = vec![index];
        let mut size = anchor.size();
        let mut spending = self.spending.clone();
        spending.add(anchor);
        for (other, group) in self.groups.iter().enumerate() {
            if size == offer.max_players {
                break;
            }
            let is_compatible = other != index
                && !self.is_settled[other]
                && group.goal == anchor.goal
                && size + group.size() <= offer.max_players
                && (group.rating - anchor.rating).abs() <= window
                && self.hosts[host].accepts(group, self.nearest_ping(group));
            let is_needed = size < offer.min_players && group.address() == anchor.address();
            if is_compatible && (is_needed || spending.allows(group)) {
                spending.add(group);
                size += group.size();
                company.push(other);
            }
        }
        company
    }

    /// As many of these groups as `space` holds, earlier ones first.
    fn fit(&self, mut company: Vec<usize>, mut space: u32) -> Vec<usize> {
        company.retain(|&index| {
            space
                .checked_sub(self.groups[index].size())
                .inspect(|left| space = *left)
                .is_some()
        });
        company
    }

    /// Keeps later groups from taking the seats that an earlier one is waiting for, if it can ever
    /// have them.
    fn hold_back(&mut self, hosts: &[usize], needed: u32) {
        if needed > self.budget.player_cap {
            return;
        }
        if needed > self.budget.headroom {
            self.budget.headroom = 0;
        }
        for &host in hosts {
            self.hosts[host].takes_players &= needed > self.hosts[host].server.max_players;
        }
    }

    fn assign(&mut self, host: usize, room: Destination, groups: Vec<usize>) {
        let size = self.size(&groups);
        self.hosts[host].seats += size;
        self.budget.headroom -= size;
        self.budget.allowance = self.budget.allowance.saturating_sub(size);
        for &index in &groups {
            self.is_settled[index] = true;
            self.spending.add(&self.groups[index]);
        }
        // Groups that named a room are asked for one by one, since a refusal is final for them.
        let can_merge = |earlier: &&mut Assignment| {
            earlier.room == room && matches!(room, Destination::Open(_))
        };
        match self.plan.assignments.iter_mut().find(can_merge) {
            Some(earlier) => earlier.groups.extend(groups),
            None => self
                .plan
                .assignments
                .push(Assignment { host, room, groups }),
        }
    }

    fn size(&self, groups: &[usize]) -> u32 {
        groups.iter().map(|&index| self.groups[index].size()).sum()
    }

    fn space(&self, host: usize) -> u32 {
        self.hosts[host].free().min(self.budget.headroom)
    }
}

impl Group<'_> {
    fn size(&self) -> u32 {
        self.versions.len() as u32
    }

    fn address(&self) -> Option<&str> {
        self.quota.map(|quota| quota.address)
    }

    fn ping(&self, host: &Host) -> f32 {
        self.pings
            .get(host.server.region.as_str())
            .copied()
            .unwrap_or(f32::INFINITY)
    }
}

impl<'a> Host<'a> {
    fn offer(&self, mode: &str) -> Option<&'a ModeOffer> {
        self.server.modes.iter().find(|offer| offer.name == mode)
    }

    fn free(&self) -> u32 {
        if self.takes_players {
            self.server.max_players.saturating_sub(self.seats)
        } else {
            0
        }
    }

    fn fullness(&self) -> f32 {
        self.seats as f32 / self.server.max_players.max(1) as f32
    }

    fn speaks_with(&self, group: &Group) -> bool {
        group
            .versions
            .iter()
            .all(|versions| versions.suit(self.server, group.goal.mode()))
    }

    fn suits(&self, group: &Group) -> bool {
        self.speaks_with(group)
            && self
                .offer(group.goal.mode())
                .is_some_and(|offer| group.size() <= offer.max_players)
    }

    /// A group's nearest region is always acceptable, since no wait would bring a better one.
    fn accepts(&self, group: &Group, nearest_ping: f32) -> bool {
        let window = self
            .offer(group.goal.mode())
            .and_then(|offer| offer.ping_window);
        self.suits(group) && group.ping(self) <= width(window, group.waited).max(nearest_ping)
    }

    fn is_like(&self, other: &Self, mode: &str) -> bool {
        self.server.region == other.server.region
            && self.server.protocol_versions == other.server.protocol_versions
            && self.offer(mode) == other.offer(mode)
    }
}

fn width(window: Option<Window>, waited: Duration) -> f32 {
    window.map_or(f32::INFINITY, |window| {
        (window.start + window.growth_per_second * waited.as_secs_f32())
            .min(window.max)
            .max(window.start)
    })
}
