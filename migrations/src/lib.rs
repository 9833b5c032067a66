//! Tickwire's SQL schema for PostgreSQL and SQLite, embedded.
//!
//! A gateway applies these when it starts. Never edit a released migration, since its checksum is
//! in every database: add one to both folders, and let it work with the previous gateway, which
//! runs beside the new one during an update.
//!
//! ```
//! use tickwire_migrations::{POSTGRES, SQLITE};
//!
//! let steps = |migrator: &sqlx::migrate::Migrator| -> Vec<_> {
//!     migrator.iter().map(|step| (step.version, step.description.clone())).collect()
//! };
//! assert_eq!(steps(&POSTGRES), steps(&SQLITE));
//! ```

use sqlx::migrate::Migrator;

/// The migrations for PostgreSQL.
pub static POSTGRES: Migrator = sqlx::migrate!("./postgres");

/// The migrations for SQLite.
pub static SQLITE: Migrator = sqlx::migrate!("./sqlite");
