//! Co-op zombie survival: one to four players against growing waves, on a tile map seen from above.
//!
//! [`Horde`] is the game that a server runs. A client plays it by handing [`Controls`] an
//! [`Intent`] in each frame, as [`HordeBot`] does, and draws its [`Level`] and the entities of
//! three kinds: [`SURVIVOR`], [`ZOMBIE`] and [`BOLT`].
//!
//! ```
//! use std::time::Duration;
//! use tickwire_horde::{Controls, Horde, Intent, Phase};
//! use tickwire_lab::{Lab, PlayerSetup};
//! use tickwire_wire::glam::Vec2;
//!
//! let mut lab = Lab::<Horde>::load("", 1)?;
//! let seat = lab.join(PlayerSetup::default())?;
//! let mut controls = Controls::default();
//! lab.drive(seat, move |replica, _, _| {
//!     controls.load(replica).expect("the room sends a level");
//!     let intent = Intent { walk: Vec2::X, heading: 0.0, fire: true };
//!     controls.apply(replica, intent).expect("the link is not backed up");
//! });
//! lab.run_for(Duration::from_secs(3));
//! assert_eq!(lab.replica(seat).shared().phase(), Phase::Fight);
//! # Ok::<(), tickwire_lab::LabError>(())
//! ```

mod bot;
mod breeds;
mod controls;
mod game;
mod level;
mod messages;
mod settings;
mod steps;
mod weapons;

pub use bot::HordeBot;
pub use breeds::BreedStats;
pub use controls::{Controls, Fired, Intent};
pub use game::Horde;
pub use level::{Level, LevelError};
pub use messages::{
    Activity, Aim, Body, Breed, Command, Ending, Event, News, Order, Phase, Prices, Purchase,
    Record, Shot, Situation, Ware, Weapon,
};
pub use settings::Settings;
pub use weapons::{Ray, WeaponStats};

/// The kind of a player's body. Its owner moves it, and everyone sees it.
pub const SURVIVOR: &str = "survivor";
/// The kind of a zombie of any [`Breed`]. It has no heading: it faces the way that it walks, or its
/// victim.
pub const ZOMBIE: &str = "zombie";
/// The kind of a crossbow's bolt. It is drawn at the present, and its shooter predicts it.
pub const BOLT: &str = "bolt";

/// How near to a wall the middle of any body can come, in metres.
pub const BODY_RADIUS: f32 = 0.4;
/// A survivor's top speed, in metres a second.
pub const WALK_SPEED: f32 = 5.0;
/// The same while they are down.
pub const CRAWL_SPEED: f32 = 0.8;
/// The health that a survivor starts with.
pub const FULL_HEALTH: u32 = 100;
/// The damage that a vest takes for its wearer.
pub const VEST_ARMOUR: u32 = 50;
/// How near a team-mate must stay to help a survivor up, in metres.
pub const REVIVE_DISTANCE: f32 = 2.0;
