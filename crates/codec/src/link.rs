//! A bad link, simulated from a seed: delay, jitter, loss in bursts, duplicates and reordering.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickwire_wire::{LinkConditions, Time};

/// The most items on their way. Like a router, a full link drops what it may.
const MAX_IN_FLIGHT: usize = 65_536;

/// One direction of a link.
#[derive(Debug)]
pub struct Link<T> {
    conditions: LinkConditions,
    rng: ChaCha8Rng,
    /// By arrival, and then by the order of sending.
    in_flight: BTreeMap<(Time, u64), T>,
    pushed: u64,
    in_burst: bool,
    last_reliable_at: Time,
}

impl<T: Clone> Link<T> {
    /// The same seed and the same calls give the same deliveries.
    pub fn new(conditions: LinkConditions, seed: u64) -> Self {
        Self {
            conditions,
            rng: ChaCha8Rng::seed_from_u64(seed),
            in_flight: BTreeMap::new(),
            pushed: 0,
            in_burst: false,
            last_reliable_at: Time::ZERO,
        }
    }

    /// The present conditions.
    pub fn conditions(&self) -> LinkConditions {
        self.conditions
    }

    /// Changes what happens to items pushed from now on.
    pub fn set_conditions(&mut self, conditions: LinkConditions) {
        self.conditions = conditions;
    }

    /// Whether an item that is pushed now would come out at once, and alone.
    pub fn is_transparent(&self) -> bool {
        self.conditions == LinkConditions::default() && self.in_flight.is_empty()
    }

    /// Sends an item as a datagram.
    pub fn push(&mut self, item: T, now: Time) {
        if self.loses_next() || self.in_flight.len() >= MAX_IN_FLIGHT {
            return;
        }
        if self.rng.random::<f64>() < self.conditions.duplicates {
            let at = self.arrival(now);
            self.schedule(item.clone(), at);
        }
        let at = self.arrival(now);
        self.schedule(item, at);
    }

    /// Sends an item as TCP would: delayed, but once and in order. The caller bounds how many it
    /// sends.
    pub fn push_reliable(&mut self, item: T, now: Time) {
        self.last_reliable_at = self.arrival(now).max(self.last_reliable_at);
        self.schedule(item, self.last_reliable_at);
    }

    /// The next item that has arrived by `now`.
    pub fn pop(&mut self, now: Time) -> Option<T> {
        self.in_flight
            .first_entry()
            .filter(|next| next.key().0 <= now)
            .map(|next| next.remove())
    }

    /// When the next item arrives.
    pub fn next_due(&self) -> Option<Time> {
        self.in_flight.first_key_value().map(|((at, _), _)| *at)
    }

    /// A two-state chain: a burst goes on half the time, and starts as often as gives the wanted
    /// share.
    fn loses_next(&mut self) -> bool {
        let loss = self.conditions.loss;
        let goes_on = (2.0 - 1.0 / loss).max(0.5);
        let starts = if loss >= 1.0 {
            1.0
        } else {
            loss * (1.0 - goes_on) / (1.0 - loss)
        };
        self.in_burst =
            loss > 0.0 && self.rng.random::<f64>() < if self.in_burst { goes_on } else { starts };
        self.in_burst
    }

    fn arrival(&mut self, now: Time) -> Time {
        now + self.conditions.delay + self.conditions.jitter.mul_f64(self.rng.random())
    }

    fn schedule(&mut self, item: T, at: Time) {
        self.pushed += 1;
        self.in_flight.insert((at, self.pushed), item);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loses_the_asked_share_in_bursts_of_two() {
        let mut link = Link::new(LinkConditions::new(0, 0, 10.0), 1);
        let arrived: Vec<bool> = (0..100_000)
            .map(|_| {
                link.push((), Time::ZERO);
                link.pop(Time::ZERO).is_some()
            })
            .collect();
        let lost = arrived.iter().filter(|arrived| !**arrived).count() as f64;
        let bursts = arrived
            .windows(2)
            .filter(|pair| pair[0] && !pair[1])
            .count() as f64;
        assert!((lost / 100_000.0 - 0.1).abs() < 0.005, "{lost}");
        assert!((lost / bursts - 2.0).abs() < 0.1, "{bursts}");
    }

    #[test]
    fn reliable_items_keep_their_order_through_jitter_and_loss() {
        let mut link = Link::new(LinkConditions::new(10, 100, 50.0), 1);
        (0..100).for_each(|item| link.push_reliable(item, Time::from_micros(item)));
        assert_eq!(link.pop(Time::from_micros(9_999)), None);
        assert!(std::iter::from_fn(|| link.pop(Time::from_seconds(1.0))).eq(0..100));
    }
}
