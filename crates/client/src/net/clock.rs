//! The monotonic clock that stamps packets and frames.

use std::sync::LazyLock;
use std::time::Instant;

use tickwire_wire::Time;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

pub(super) fn now() -> Time {
    Time::from_micros(EPOCH.elapsed().as_micros() as u64)
}

pub(super) fn instant(time: Time) -> tokio::time::Instant {
    (*EPOCH + time.since(Time::ZERO)).into()
}
