//! The store's primitives: values, counters, ordered sets and a log.

use std::time::Duration;

/// Entries that a log keeps at least. Older ones may be dropped, so a reader that falls behind
/// misses them.
pub const LOG_LENGTH: usize = 1_000;

/// Operations to carry out in order, with nothing between them. Each that has an answer returns a
/// [`Slot`] for it.
#[derive(Default)]
pub struct Batch {
    pub(super) operations: Vec<(String, Operation)>,
}

pub(super) enum Operation {
    Get,
    Put {
        value: String,
        lifetime: Duration,
    },
    Delete,
    Swap {
        expected: Option<String>,
        new: Option<String>,
        lifetime: Duration,
    },
    Add {
        amount: i64,
        lifetime: Duration,
    },
    Insert {
        member: String,
        lifetime: Duration,
    },
    Remove {
        member: String,
    },
    Rank {
        member: String,
    },
    Range {
        skip: usize,
        count: usize,
    },
    Count,
    Append {
        entry: String,
        lifetime: Duration,
    },
    ReadLog {
        after: Option<String>,
    },
}

/// A counter's value, and the time until it starts again.
#[derive(Debug)]
pub struct Tally {
    pub count: u64,
    pub expires_in: Duration,
}

#[derive(Debug)]
pub struct LogEntry {
    pub id: String,
    pub text: String,
}

impl Batch {
    pub fn get(&mut self, key: impl Into<String>) -> Slot<Option<String>> {
        self.push(key, Operation::Get, Reply::text)
    }

    pub fn put(&mut self, key: impl Into<String>, value: impl Into<String>, lifetime: Duration) {
        self.push(
            key,
            Operation::Put {
                value: value.into(),
                lifetime,
            },
            drop,
        );
    }

    pub fn delete(&mut self, key: impl Into<String>) {
        self.push(key, Operation::Delete, drop);
    }

    /// Writes `new` if the key holds `expected`, where `None` is no value. Answers with what the
    /// key held.
    pub fn swap(
        &mut self,
        key: impl Into<String>,
        expected: Option<&str>,
        new: &str,
        lifetime: Duration,
    ) -> Slot<Option<String>> {
        let swap = Operation::Swap {
            expected: expected.map(Into::into),
            new: Some(new.into()),
            lifetime,
        };
        self.push(key, swap, Reply::text)
    }

    /// Deletes the key if it holds `expected`. Answers with what the key held.
    pub fn delete_if(&mut self, key: impl Into<String>, expected: &str) -> Slot<Option<String>> {
        let swap = Operation::Swap {
            expected: Some(expected.into()),
            new: None,
            lifetime: Duration::ZERO,
        };
        self.push(key, swap, Reply::text)
    }

    /// Adds to a counter that lasts `lifetime` from its first step. One that is below zero reads as
    /// zero.
    pub fn add(&mut self, key: impl Into<String>, amount: i64, lifetime: Duration) -> Slot<Tally> {
        self.push(key, Operation::Add { amount, lifetime }, |reply| {
            let [count, millis] = reply.pair().map(|number| number.number().unwrap_or(0));
            Tally {
                count,
                expires_in: Duration::from_millis(millis),
            }
        })
    }

    /// Adds to a set that is ordered by its members' bytes, and gives the whole set a new lifetime.
    pub fn insert(
        &mut self,
        set: impl Into<String>,
        member: impl Into<String>,
        lifetime: Duration,
    ) {
        self.push(
            set,
            Operation::Insert {
                member: member.into(),
                lifetime,
            },
            drop,
        );
    }

    pub fn remove(&mut self, set: impl Into<String>, member: impl Into<String>) {
        self.push(
            set,
            Operation::Remove {
                member: member.into(),
            },
            drop,
        );
    }

    /// How many members come before this one, if it is in the set.
    pub fn rank(&mut self, set: impl Into<String>, member: impl Into<String>) -> Slot<Option<u64>> {
        self.push(
            set,
            Operation::Rank {
                member: member.into(),
            },
            Reply::number,
        )
    }

    /// `count` must be at least 1.
    pub fn range(
        &mut self,
        set: impl Into<String>,
        skip: usize,
        count: usize,
    ) -> Slot<Vec<String>> {
        self.push(set, Operation::Range { skip, count }, |reply| {
            reply.items().filter_map(Reply::text).collect()
        })
    }

    pub fn count(&mut self, set: impl Into<String>) -> Slot<u64> {
        self.push(set, Operation::Count, |reply| reply.number().unwrap_or(0))
    }

    pub fn append(&mut self, log: impl Into<String>, entry: String, lifetime: Duration) {
        self.push(log, Operation::Append { entry, lifetime }, drop);
    }

    /// The entries after the one with this id, oldest first. An id stays valid when the log expires
    /// and starts again.
    pub fn read_log(
        &mut self,
        log: impl Into<String>,
        after: Option<String>,
    ) -> Slot<Vec<LogEntry>> {
        self.push(log, Operation::ReadLog { after }, |reply| {
            reply.items().filter_map(Reply::log_entry).collect()
        })
    }

    fn push<T>(
        &mut self,
        key: impl Into<String>,
        operation: Operation,
        read: fn(Reply) -> T,
    ) -> Slot<T> {
        self.operations.push((key.into(), operation));
        Slot {
            index: self.operations.len() - 1,
            read,
        }
    }
}

/// A claim on one of a batch's replies.
pub struct Slot<T> {
    index: usize,
    read: fn(Reply) -> T,
}

#[derive(Default)]
pub struct Replies(pub(super) Vec<Reply>);

impl Replies {
    pub fn take<T>(&mut self, slot: Slot<T>) -> T {
        (slot.read)(
            self.0
                .get_mut(slot.index)
                .map(std::mem::take)
                .unwrap_or_default(),
        )
    }
}

/// An answer, shaped as Redis shapes it.
#[derive(Default)]
pub(super) enum Reply {
    #[default]
    Nothing,
    Text(String),
    Number(u64),
    List(Vec<Reply>),
}

impl Reply {
    fn text(self) -> Option<String> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    fn number(self) -> Option<u64> {
        if let Self::Number(number) = self {
            Some(number)
        } else {
            None
        }
    }

    fn items(self) -> impl Iterator<Item = Self> {
        if let Self::List(items) = self {
            items
        } else {
            Vec::new()
        }
        .into_iter()
    }

    fn pair(self) -> [Self; 2] {
        let mut items = self.items();
        std::array::from_fn(|_| items.next().unwrap_or_default())
    }

    fn log_entry(self) -> Option<LogEntry> {
        let [id, field] = self.pair();
        let [_name, text] = field.pair();
        Some(LogEntry {
            id: id.text()?,
            text: text.text()?,
        })
    }
}
