//! From what has arrived about an entity to where it is drawn.
//!
//! A [`Track`] gives an estimate for any time, a [`Timeline`] picks the time, and one
//! [`Correction`] stage hides the estimate's jumps, whichever model made it.

mod arc;
mod correction;
mod timeline;
mod track;

pub use correction::{Correction, Frame};
pub(crate) use timeline::{DelayEstimator, Spread, Timeline};
pub(crate) use track::Keyframe;
pub use track::{Track, straight};
