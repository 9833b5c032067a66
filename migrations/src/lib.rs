//! Tickwire's SQL schema for PostgreSQL and SQLite.
