//! Kart racing for two to eight players, on Tickwire's public API alone.
//!
//! Each player drives their own kart, the room validates every move, and rivals are drawn at the
//! present. [`Kart`] is the room's half of the rules and [`Cockpit`] the client's: give it
//! [`Controls`] in each frame, and draw the replica's entities on its [`Course`].
//!
//! ```
//! use std::time::Duration;
//! use tickwire_kart::{Cockpit, Controls, Kart, KartBot};
//! use tickwire_lab::{Lab, PlayerSetup};
//!
//! let mut lab = Lab::<Kart>::load("time_limit = '3s'", 1)?;
//! lab.join_bot::<KartBot>(PlayerSetup::default())?;
//! let player = lab.join(PlayerSetup::default())?;
//! let mut cockpit = Cockpit::default();
//! lab.drive(player, move |replica, _, _| cockpit.drive(replica, Controls { throttle: 0.5, ..Controls::default() }));
//!
//! assert!(lab.run_until(Duration::from_secs(20), |lab| !lab.results().is_empty()));
//! assert_eq!(lab.results()[0].players[1].rank, 2);
//! # Ok::<(), tickwire_lab::LabError>(())
//! ```

mod bot;
mod cockpit;
mod corridor;
mod course;
mod messages;
mod physics;
mod rules;
mod settings;

pub use bot::KartBot;
pub use cockpit::Cockpit;
pub use course::Course;
pub use messages::{
    Action, Incident, Item, KartCommand, KartEvent, Missile, Phase, RaceState, RacerState,
};
pub use physics::{Chassis, Controls, Effect, GRIP, TOP_SPEED};
pub use rules::{KART, Kart, MISSILE_RANGE};
pub use settings::Settings;
