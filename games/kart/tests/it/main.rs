//! Kart racing in the lab.

mod cheats;
mod corrections;
mod drawing;
mod finishes;
mod items;
mod physics;
mod race;
mod refusals;
mod support;
