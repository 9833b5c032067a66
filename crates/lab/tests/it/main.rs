//! The engine's behaviour, as players see it.

mod allocation;
mod hostile;
mod interest;
mod life;
mod players;
mod properties;
mod replication;
mod sandbox;
mod simulated;
