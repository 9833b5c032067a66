//! Each mode's queue: an ordered set of entries, which only point at places.
//!
//! An entry whose place has lapsed or changed is removed when a round comes across it.

use std::collections::{BTreeSet, HashMap};

use super::plan::{Group, Quota};
use crate::{
    clock::Stamp,
    metrics::Purpose,
    parties::{Party, party_key},
    player_id::PlayerId,
    problem::Result,
    seats::{Admission, AdmissionRequest, Entry, Goal, Place, Refusal, admission_key, queue_key},
    store::{self, Batch, Replies, Slot, Store},
};

/// Entries that a round reads from the head of a queue, however long that is.
const WINDOW: usize = 256;

/// How a gateway reads one queue.
///
/// Behind the head, a second window sweeps a long queue from round to round. It clears out players
/// who have vanished. If the head is stuck, say on a full region, it also finds those further back
/// who can be seated.
#[derive(Default)]
pub struct Scan {
    /// Where the sweep starts, or 0 while the head is the whole queue.
    sweep_from: usize,
    pub is_stuck: bool,
}

pub struct ScanReading {
    head: Slot<Vec<String>>,
    sweep: Option<Slot<Vec<String>>>,
}

impl Scan {
    pub fn start(&self, mode: &str, batch: &mut Batch) -> ScanReading {
        let sweep = self
            .is_long()
            .then(|| batch.range(queue_key(mode), self.sweep_from, WINDOW));
        ScanReading {
            head: batch.range(queue_key(mode), 0, WINDOW),
            sweep,
        }
    }

    /// Returns the head and the swept entries.
    pub fn finish(
        &mut self,
        mode: &str,
        reading: ScanReading,
        replies: &mut Replies,
    ) -> [Vec<Entry>; 2] {
        let head = replies.take(reading.head);
        let swept = reading
            .sweep
            .map(|slot| replies.take(slot))
            .unwrap_or_default();
        self.sweep_from = match (head.len(), swept.len()) {
            (WINDOW, WINDOW) => self.sweep_from + WINDOW,
            (WINDOW, _) => WINDOW,
            _ => 0,
        };
        [head, swept].map(|members| {
            members
                .iter()
                .filter_map(|member| Entry::parse(mode, member))
                .collect()
        })
    }

    pub fn is_long(&self) -> bool {
        self.sweep_from > 0
    }
}

/// A waiting player.
pub struct Waiter {
    pub player: PlayerId,
    pub place: Place,
    /// The record as it was read, for the swap that replaces it.
    pub text: String,
}

/// A player or a whole party, with the leader first.
pub struct Candidate {
    pub entry: Entry,
    goal: Goal,
    pub members: Vec<Waiter>,
}

impl Candidate {
    /// `None` unless the entry is the one that this waiter's place has now.
    fn new(entry: &Entry, waiter: Waiter) -> Option<Self> {
        let entry = Entry::of(waiter.player, &waiter.place).filter(|current| current == entry)?;
        Some(Self {
            entry,
            goal: waiter.place.request.goal.clone()?,
            members: vec![waiter],
        })
    }

    fn party(&self) -> Option<&str> {
        self.request().party.as_deref()
    }

    /// What the leader asked for, which goes for the whole party.
    pub fn request(&self) -> &AdmissionRequest {
        &self.members[0].place.request
    }

    /// A party's seats count against its leader's address.
    pub fn address(&self) -> Option<&str> {
        self.request().address.as_deref()
    }

    pub fn to_group<'a>(&'a self, quota: Option<Quota<'a>>, now: Stamp) -> Group<'a> {
        let requests = self.members.iter().map(|waiter| &waiter.place.request);
        let measured = requests
            .clone()
            .map(|request| &request.pings)
            .filter(|pings| !pings.is_empty());
        let worst_ping = |region: &str| {
            measured
                .clone()
                .map(|pings| pings.get(region).copied().unwrap_or(f32::INFINITY))
                .fold(0.0, f32::max)
        };
        let regions = measured.clone().take(1).flat_map(|pings| pings.keys());
        let total_rating: f32 = requests
            .clone()
            .map(|request| request.rating(&self.entry.mode))
            .sum();
        Group {
            goal: &self.goal,
            spectates: self.request().spectate,
            versions: requests.map(|request| request.versions).collect(),
            rating: total_rating / self.members.len() as f32,
            pings: regions
                .map(|region| (region.as_str(), worst_ping(region)))
                .collect(),
            refused_by: self
                .members
                .iter()
                .flat_map(|waiter| &waiter.place.refused_by)
                .map(String::as_str)
                .collect(),
            quota,
            waited: now.since(self.entry.arrived_at),
        }
    }
}

/// What a set of entries turned out to be.
#[derive(Default)]
pub struct Line {
    /// In order of arrival. A party with a member who has not asked yet is left out.
    pub candidates: Vec<Candidate>,
    pub refused: Vec<(Candidate, Refusal)>,
    pub stale: Vec<Entry>,
}

/// Players' records, of which some came with an earlier round trip.
#[derive(Default)]
pub struct Records(pub HashMap<PlayerId, Option<String>>);

impl Records {
    async fn fetch(
        &mut self,
        store: &Store,
        players: impl Iterator<Item = PlayerId>,
    ) -> Result<()> {
        let missing: Vec<_> = players
            .filter(|player| !self.0.contains_key(player))
            .collect();
        let keys = missing.iter().copied().map(admission_key).collect();
        self.0.extend(
            missing
                .into_iter()
                .zip(store.get_all(Purpose::Matchmaking, keys).await?),
        );
        Ok(())
    }

    fn waiter(&self, player: PlayerId) -> Option<Waiter> {
        let record = self.0.get(&player)?;
        match store::decode(record)? {
            Admission::Waiting(place) => Some(Waiter {
                player,
                place,
                text: record.clone()?,
            }),
            _ => None,
        }
    }

    /// Looks up the places behind these entries, and the parties behind those.
    pub async fn into_line(mut self, store: &Store, entries: BTreeSet<Entry>) -> Result<Line> {
        self.fetch(store, entries.iter().map(|entry| entry.player))
            .await?;
        let mut line = Line::default();
        let mut leaders = Vec::new();
        for entry in entries {
            match self
                .waiter(entry.player)
                .and_then(|waiter| Candidate::new(&entry, waiter))
            {
                Some(candidate) => leaders.push(candidate),
                None => line.stale.push(entry),
            }
        }

        let keys = leaders
            .iter()
            .filter_map(Candidate::party)
            .map(party_key)
            .collect();
        let stored = store.get_all(Purpose::Matchmaking, keys).await?;
        let parties: HashMap<String, Party> = stored
            .iter()
            .filter_map(store::decode)
            .map(|party: Party| (party.code.clone(), party))
            .collect();
        let members: Vec<_> = parties
            .values()
            .flat_map(|party| &party.members)
            .map(|member| member.player_id)
            .collect();
        self.fetch(store, members.into_iter()).await?;

        for candidate in leaders {
            match candidate.party().map(|code| {
                parties
                    .get(code)
                    .filter(|party| party.leader == candidate.entry.player)
            }) {
                None => line.candidates.push(candidate),
                Some(None) => line.refused.push((candidate, Refusal::PartyNotFound)),
                Some(Some(party)) => line
                    .candidates
                    .extend(self.with_followers(candidate, party)),
            }
        }
        Ok(line)
    }

    fn with_followers(&self, mut candidate: Candidate, party: &Party) -> Option<Candidate> {
        for member in party
            .members
            .iter()
            .filter(|member| member.player_id != party.leader)
        {
            let follows =
                |waiter: &Waiter| waiter.place.request.party.as_ref() == Some(&party.code);
            candidate
                .members
                .push(self.waiter(member.player_id).filter(follows)?);
        }
        Some(candidate)
    }
}
