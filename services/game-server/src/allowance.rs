//! A limit on how fast one client may send.

use std::time::Duration;

use tickwire_wire::Time;

/// How much of its allowance a client may use at once.
const BURST: Duration = Duration::from_secs(2);

/// A leaky bucket, kept as the moment at which it will be empty.
#[derive(Debug)]
pub(crate) struct Allowance {
    cost: Duration,
    paid_until: Time,
}

impl Allowance {
    pub(crate) fn new(per_second: u32, now: Time) -> Self {
        Self { cost: Duration::from_secs(1) / per_second, paid_until: now }
    }

    /// Spends one message's worth, if there is any.
    pub(crate) fn take(&mut self, now: Time) -> bool {
        let paid_until = self.paid_until.max(now) + self.cost;
        let allowed = paid_until <= now + BURST;
        if allowed {
            self.paid_until = paid_until;
        }
        allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_two_seconds_worth_however_long_the_client_was_quiet() {
        let at = |seconds| Time::from_micros(0) + Duration::from_secs(seconds);
        let mut allowance = Allowance::new(100, at(0));
        let mut taken_at = |now| (0..1000).filter(|_| allowance.take(now)).count();
        assert_eq!([taken_at(at(0)), taken_at(at(1)), taken_at(at(60))], [200, 100, 200]);
    }
}
