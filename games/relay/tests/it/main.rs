//! Relay rooms in the lab, declared only in config.

mod bots;
mod cheats;
mod entities;
mod events;
mod leader;
mod quotas;
mod story;
mod teams;
