//! What the database keeps for operators: their settings, what they changed, and why players left.

mod audit;
mod disconnects;
mod settings;

pub use self::{
    audit::{AuditEntry, Change, audit_trail, audited},
    disconnects::{Disconnect, Disconnects, disconnects, forget_old_disconnects, save_disconnects},
    settings::{LiveSettings, Settings, refresh_settings, save_settings},
};
