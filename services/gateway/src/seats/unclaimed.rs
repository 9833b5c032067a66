//! The seats that each address has been given and has not connected to, which cost it nothing and
//! others a seat.
//!
//! Each address has an ordered set of them. An entry whose removal was lost lapses when its seat
//! must have.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::Reservation;
use crate::{
    clock::Stamp,
    crypto::Signer,
    limits::Origin,
    player_id::PlayerId,
    store::{Batch, Replies, Slot},
};

/// The longest that a server holds a seat for a player who keeps asking for tickets and never
/// comes.
const LIFETIME: Duration = Duration::from_secs(150);
/// Entries to read beyond the cap, for those that have lapsed, and for the room that took an
/// address past it.
const SPARE_ENTRIES: usize = 1_024;
const ADDRESS_CHARACTERS: usize = 16;

/// What stands for an address in the store and in tickets, or `None` if it is exempt.
pub fn address_of(signer: &Signer, origin: Origin) -> Option<String> {
    let signature = || signer.sign(&["address", &origin.subscriber().to_string()]);
    (!origin.is_exempt).then(|| signature()[..ADDRESS_CHARACTERS].into())
}

fn key(address: &str) -> String {
    format!("unclaimed:{address}")
}

fn entry(player: PlayerId, admission: u64) -> String {
    format!("{admission:019} {player}")
}

pub fn note(batch: &mut Batch, player: PlayerId, seat: &Reservation) {
    if let Some(address) = &seat.address {
        batch.insert(key(address), entry(player, seat.admission), LIFETIME);
    }
}

/// For a seat that has been claimed or given up.
pub fn forget(batch: &mut Batch, player: PlayerId, admission: u64, address: Option<&str>) {
    if let Some(address) = address {
        batch.remove(key(address), entry(player, admission));
    }
}

/// A reading of some addresses' sets, which shares its round trip with others.
pub struct Reading(Vec<(String, Slot<Vec<String>>)>);

impl Reading {
    pub fn start(cap: u32, addresses: BTreeSet<&str>, batch: &mut Batch) -> Self {
        let count = cap as usize + SPARE_ENTRIES;
        Self(
            addresses
                .into_iter()
                .map(|address| (address.into(), batch.range(key(address), 0, count)))
                .collect(),
        )
    }
}

/// The entries of the addresses that have been read.
#[derive(Default)]
pub struct Unclaimed(BTreeMap<String, Vec<String>>);

impl Unclaimed {
    pub fn finish_reading(&mut self, reading: Reading, replies: &mut Replies) {
        self.0.extend(
            reading
                .0
                .into_iter()
                .map(|(address, slot)| (address, replies.take(slot))),
        );
    }

    pub fn knows(&self, address: &str) -> bool {
        self.0.contains_key(address)
    }

    pub fn count(&self, address: &str, now: Stamp) -> u32 {
        self.0
            .get(address)
            .into_iter()
            .flatten()
            .filter(|entry| !has_lapsed(entry, now))
            .count() as u32
    }

    pub fn remove_lapsed(&self, batch: &mut Batch, now: Stamp) {
        for (address, entries) in &self.0 {
            entries
                .iter()
                .filter(|entry| has_lapsed(entry, now))
                .for_each(|entry| batch.remove(key(address), entry));
        }
    }
}

fn has_lapsed(entry: &str, now: Stamp) -> bool {
    let reserved_at = entry
        .split_once(' ')
        .and_then(|(admission, _)| admission.parse().ok());
    reserved_at.is_none_or(|micros| now.since(Stamp::from_micros(micros)) > LIFETIME)
}
