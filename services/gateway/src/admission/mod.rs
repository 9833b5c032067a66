//! Each player's one admission: a place in a queue, then a seat and its tickets.
//!
//! The admission is one record in the store, and every change to it is a swap, so racing requests and gateways agree.
//! The record is only a pointer, though. The seat has the last word, and a repeated request asks its server.

mod arrival;
mod desk;
mod eviction;
mod party;
mod record;
mod seats;
mod tickets;
pub mod unclaimed;
mod wakes;

pub use self::{
    arrival::spend_arrival,
    desk::{Standing, ask, poll},
    eviction::{end_sessions, evict, remove},
    record::{Admission, Goal, Place, Refusal, SEAT_LIFETIME, Seat, Wish, admission_key, read_admission},
    seats::{handle_departures, release, sync_seats},
    tickets::{issue_udp_token, offer_ticket, redeem_ticket, spend_udp_token},
    wakes::{Wakes, announce_changes},
};
