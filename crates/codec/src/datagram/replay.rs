//! Which counters have been opened, and what a truncated one stands for.

/// Remembers the newest 128 counters. Anything older counts as a repeat.
#[derive(Debug, Default)]
pub(super) struct ReplayWindow {
    /// One more than the greatest counter opened.
    expected: u64,
    /// Bit `n` is set if `expected - 1 - n` has been opened.
    seen: u128,
}

impl ReplayWindow {
    /// The counter nearest to the expected one that ends in these 16 bits.
    pub(super) fn widen(&self, truncated: u16) -> u64 {
        let distance = truncated.wrapping_sub(self.expected as u16) as i16;
        self.expected
            .checked_add_signed(distance.into())
            .unwrap_or(truncated.into())
    }

    pub(super) fn is_fresh(&self, counter: u64) -> bool {
        match self.expected.checked_sub(counter + 1) {
            None => true,
            Some(age) => age < u128::BITS.into() && self.seen & (1 << age) == 0,
        }
    }

    /// Records a fresh counter.
    pub(super) fn insert(&mut self, counter: u64) {
        match self.expected.checked_sub(counter + 1) {
            Some(age) => self.seen |= 1 << age,
            None => {
                let advance = (counter + 1 - self.expected) as u32;
                self.seen = self.seen.unbounded_shl(advance) | 1;
                self.expected = counter + 1;
            }
        }
    }
}
