//! Top-down football for two sides of three, at 60 Hz. Players and the ball are predicted: clients
//! send inputs, and both ends run one step on rapier2d.
//!
//! A client calls [`Replica::step`](tickwire_client::Replica::step) in each frame, with the [`Pitch`]
//! and its [`Controls`].

mod bot;
mod controls;
mod messages;
mod physics;
mod pitch;
mod rules;
mod step;

pub use bot::ArenaBot;
pub use controls::Controls;
pub use messages::{Disc, Footballer, Notice, NoticeKind, Phase, Scoreboard, Side};
pub use pitch::Pitch;
pub use rules::Arena;
pub use step::{BALL, BALL_RADIUS, DASH_COOLDOWN, PLAYER, PLAYER_RADIUS, Play};
