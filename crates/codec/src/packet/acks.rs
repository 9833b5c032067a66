//! Which packets have arrived.

/// The packets that one end has accepted: the newest, and which of the 32 before it. Numbers start
/// at 1.
///
/// The sender takes a packet up to `newest` that is not here as lost. So nothing waits for a timer,
/// and since both ends send at least ten times a second, every packet's fate is soon known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Acks {
    pub(super) newest: u64,
    /// Bit `i` stands for packet `newest - 1 - i`.
    pub(super) before: u32,
}

impl Acks {
    /// Numbers below 1 count as arrived, which keeps the usual short form of the header from the
    /// start.
    pub(super) const NONE: Self = Self {
        newest: 0,
        before: u32::MAX,
    };

    /// Whether a packet arrived, or `None` if it may still be on its way.
    #[inline]
    pub fn fate(&self, number: u64) -> Option<bool> {
        Some(match self.newest.checked_sub(number)? {
            0 => true,
            age @ 1..=32 => self.before >> (age - 1) & 1 == 1,
            _ => false,
        })
    }

    /// False for a duplicate, and for a packet too old to tell.
    pub(super) fn is_fresh(&self, number: u64) -> bool {
        number + 32 >= self.newest && self.fate(number) != Some(true)
    }

    /// Adds a fresh packet.
    pub(super) fn insert(&mut self, number: u64) {
        if number > self.newest {
            let ahead = (number - self.newest).min(33);
            self.before = ((u64::from(self.before) << 1 | 1) << (ahead - 1)) as u32;
            self.newest = number;
        } else {
            self.before |= 1 << (self.newest - number - 1);
        }
    }

    /// The share of the last 32 packets that did not arrive.
    pub(super) fn missing_share(&self) -> f32 {
        self.before.count_zeros() as f32 / 32.0
    }
}
