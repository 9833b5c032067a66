//! The stand-in for Redis, for a gateway that runs alone.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use super::batch::{Batch, LOG_LENGTH, Operation, Replies, Reply};

const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Memory {
    values: Expiring<String>,
    counters: Expiring<i64>,
    /// Sorted. Queues grow at the back and shrink at the front, where a deque is quick.
    sets: Expiring<VecDeque<String>>,
    logs: Expiring<VecDeque<(u64, String)>>,
    last_log_id: u64,
    swept_at: Option<Instant>,
}

impl Memory {
    pub fn run(&mut self, batch: Batch, now: Instant) -> Replies {
        if self.swept_at.is_none_or(|at| now >= at + SWEEP_INTERVAL) {
            self.swept_at = Some(now);
            self.values.sweep(now);
            self.counters.sweep(now);
            self.sets.sweep(now);
            self.logs.sweep(now);
        }
        let apply = |(key, operation)| self.apply(key, operation, now).unwrap_or_default();
        Replies(batch.operations.into_iter().map(apply).collect())
    }

    fn apply(&mut self, key: String, operation: Operation, now: Instant) -> Option<Reply> {
        match operation {
            Operation::Get => self.values.get(&key, now).cloned().map(Reply::Text),
            Operation::Put { value, lifetime } => {
                *self.values.renew(key, now, lifetime) = value;
                None
            }
            Operation::Delete => {
                self.values.0.remove(&key);
                self.counters.0.remove(&key);
                self.sets.0.remove(&key);
                self.logs.0.remove(&key);
                None
            }
            Operation::Swap {
                expected,
                new,
                lifetime,
            } => {
                let found = self.values.get(&key, now).cloned();
                if found == expected {
                    self.apply(
                        key,
                        new.map_or(Operation::Delete, |value| Operation::Put {
                            value,
                            lifetime,
                        }),
                        now,
                    );
                }
                found.map(Reply::Text)
            }
            Operation::Add { amount, lifetime } => {
                let (count, expires_at) = self.counters.get_or_start(key, now, lifetime);
                *count += amount;
                let count = u64::try_from(*count).unwrap_or(0);
                Some(Reply::List(vec![
                    Reply::Number(count),
                    Reply::Number((*expires_at - now).as_millis() as u64),
                ]))
            }
            Operation::Insert { member, lifetime } => {
                let set = self.sets.renew(key, now, lifetime);
                set.insert(set.binary_search(&member).err()?, member);
                None
            }
            Operation::Remove { member } => {
                let set = self.sets.get(&key, now)?;
                set.remove(set.binary_search(&member).ok()?);
                None
            }
            Operation::Rank { member } => Some(Reply::Number(
                self.sets.get(&key, now)?.binary_search(&member).ok()? as u64,
            )),
            Operation::Range { skip, count } => {
                let members = self.sets.get(&key, now)?.iter().skip(skip).take(count);
                Some(Reply::List(members.cloned().map(Reply::Text).collect()))
            }
            Operation::Count => Some(Reply::Number(self.sets.get(&key, now)?.len() as u64)),
            Operation::Append { entry, lifetime } => {
                self.last_log_id += 1;
                let log = self.logs.renew(key, now, lifetime);
                if log.len() == LOG_LENGTH {
                    log.pop_front();
                }
                log.push_back((self.last_log_id, entry));
                None
            }
            Operation::ReadLog { after } => {
                let after = after.and_then(|id| id.parse().ok()).unwrap_or(0);
                let entries = self
                    .logs
                    .get(&key, now)?
                    .iter()
                    .filter(|(id, _)| *id > after);
                let reply = |(id, text): &(u64, String)| {
                    let field = Reply::List(vec![Reply::Nothing, Reply::Text(text.clone())]);
                    Reply::List(vec![Reply::Text(id.to_string()), field])
                };
                Some(Reply::List(entries.map(reply).collect()))
            }
        }
    }
}

#[derive(Default)]
struct Expiring<T>(HashMap<String, (T, Instant)>);

impl<T: Default> Expiring<T> {
    fn get(&mut self, key: &str, now: Instant) -> Option<&mut T> {
        self.0
            .get_mut(key)
            .filter(|(_, expires_at)| now < *expires_at)
            .map(|(value, _)| value)
    }

    fn get_or_start(&mut self, key: String, now: Instant, lifetime: Duration) -> &mut (T, Instant) {
        let entry = self.0.entry(key).or_insert_with(|| (T::default(), now));
        if entry.1 <= now {
            *entry = (T::default(), now + lifetime);
        }
        entry
    }

    fn renew(&mut self, key: String, now: Instant, lifetime: Duration) -> &mut T {
        let (value, expires_at) = self.get_or_start(key, now, lifetime);
        *expires_at = now + lifetime;
        value
    }

    fn sweep(&mut self, now: Instant) {
        self.0.retain(|_, (_, expires_at)| now < *expires_at);
    }
}
