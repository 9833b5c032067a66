//! When a mode's seasons start by themselves.

use std::time::Duration;

use jiff::{Span, Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use utoipa::ToSchema;

use crate::{
    moment::Moment,
    problem::{Code, Result},
};

const PERIOD_MIN: Duration = Duration::from_hours(1);

/// When seasons start by themselves.
#[derive(Serialize, Deserialize, ToSchema, FromRow)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// When one season starts. The others are counted from it, by the calendar in UTC.
    pub starts_at: Moment,
    /// Such as `1 week` or `3 months`, and at least an hour. Absent to start only that one season.
    #[sqlx(rename = "period")]
    pub every: Option<String>,
}

impl Schedule {
    pub fn check(&self, now: Moment) -> Result<()> {
        let is_long_enough = |second: Moment| second.since(self.starts_at) >= PERIOD_MIN;
        if self.every.is_some() && !self.start(1).is_some_and(is_long_enough) {
            return Err(Code::InvalidRequest
                .because("every must be at least an hour, and look like `1 week` or `3 months`"));
        }
        if self.next_after(now).is_none() {
            return Err(Code::InvalidRequest.because("no season would start in the future"));
        }
        Ok(())
    }

    pub(super) fn next_after(&self, now: Moment) -> Option<Moment> {
        if self.starts_at > now {
            return Some(self.starts_at);
        }
        // Bisects for the first start that has not passed.
        let mut passed = 0;
        let mut ahead = i64::from(u32::MAX);
        while ahead - passed > 1 {
            let middle = passed.midpoint(ahead);
            match self.start(middle) {
                Some(start) if start <= now => passed = middle,
                _ => ahead = middle,
            }
        }
        self.start(ahead)
    }

    /// Each is counted from the first, so that a schedule for the 31st comes back to it after a
    /// shorter month.
    fn start(&self, periods: i64) -> Option<Moment> {
        let period: Span = self.every.as_ref()?.parse().ok()?;
        let first = Timestamp::from(self.starts_at).to_zoned_datetime(TimeZone::UTC);
        let start = first.checked_add(period.checked_mul(periods).ok()?).ok()?;
        Some(start.timestamp().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Moment {
        text.parse::<Timestamp>().unwrap().into()
    }

    fn schedule(starts_at: &str, every: Option<&str>) -> Schedule {
        Schedule {
            starts_at: at(starts_at),
            every: every.map(Into::into),
        }
    }

    #[test]
    fn a_monthly_schedule_keeps_its_day_through_a_short_month() {
        let monthly = schedule("2027-01-31T09:00Z", Some("1 month"));
        for (now, next) in [
            ("2026-06-01T00:00Z", "2027-01-31T09:00Z"),
            ("2027-01-31T09:00Z", "2027-02-28T09:00Z"),
            ("2027-03-01T00:00Z", "2027-03-31T09:00Z"),
            ("2090-07-04T00:00Z", "2090-07-31T09:00Z"),
        ] {
            assert_eq!(monthly.next_after(at(now)), Some(at(next)));
        }
    }

    #[test]
    fn a_schedule_that_would_start_no_season_or_too_many_is_refused() {
        let now = at("2027-01-01T00:00Z");
        for every in [None, Some("59 minutes"), Some("1 day ago"), Some("often")] {
            assert!(schedule("2026-01-01T00:00Z", every).check(now).is_err());
        }
        assert!(
            schedule("2026-01-01T00:00Z", Some("P1W"))
                .check(now)
                .is_ok()
        );
    }
}
