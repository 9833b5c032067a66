//! Kart racing in the lab.

mod cheats;
mod corrections;
mod drawing;
mod finishes;
mod items;
mod liars;
mod penalties;
mod physics;
mod race;
mod refusals;
mod support;
mod tracks;
