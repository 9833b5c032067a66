//! The wave game, through its public API.

mod any_level;
mod flowing;
