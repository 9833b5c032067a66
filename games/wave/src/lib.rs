//! A side-view co-op boss fight against flowing waves: the game that shows Tickwire's Simulated
//! model.
//!
//! A wave has hundreds of segments, and none of them is ever streamed. The server says when one
//! starts and when a crystal moves, and every end runs the same integer [`rule`].
//!
//! [`Wave`] is the server's game and [`WaveBot`] its bot. To play it in a window, pass [`Controls`]
//! to a [`WaveClient`] in each frame, and draw its [`Level`], its [`Character`] and its waves.
//!
//! ```
//! use tickwire_wave::Level;
//! use tickwire_wave::rule::{Direction, Flow, FlowSpawn};
//! use tickwire_wire::Rule;
//!
//! let level = Level::bundled();
//! let spawn = FlowSpawn { source: 0, segments: 200, spacing: 100, speed: 250, crystals: Vec::new() };
//! let mut wave = Flow::spawn(&level.terrain, &spawn).unwrap();
//! for _ in 0..10 {
//!     wave.run_on(&level.terrain, 1_000);
//! }
//! // After ten metres, its head has poured over the first ledge.
//! assert_eq!(wave.segments()[0].direction, Direction::Falling);
//! ```

mod bot;
mod character;
mod client;
mod fight;
mod level;
pub mod messages;
mod path;
pub mod rule;
mod settings;

pub use bot::WaveBot;
pub use character::{Character, Controls};
pub use client::WaveClient;
pub use fight::{CHARACTER, Wave};
pub use level::{Crystal, Level, LevelError};
pub use settings::Settings;
