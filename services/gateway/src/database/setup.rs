//! Finding the database, and bringing its schema up to date.

use std::path::Path;

use sqlx::{
    Connection,
    any::AnyConnectOptions,
    migrate::{MigrateError, Migrator},
    sqlite::SqliteConnectOptions,
};
use tokio::time::timeout;

use super::TIMEOUT;
use crate::config::StartError;

/// Takes a `sqlite:` URL or a bare path, and makes the folder that the file goes in.
pub(super) fn sqlite_url(location: &str) -> Result<String, StartError> {
    let path = if location.starts_with("sqlite:") && !location.contains(":memory:") {
        let options: SqliteConnectOptions =
            location.parse().map_err(|error| StartError::unusable("database", error))?;
        options.get_filename().to_owned()
    } else if location.is_empty() || location.contains("://") || location.contains(":memory:") {
        return Err(StartError::new("database", "must be a postgres:// URL or the path of a SQLite file"));
    } else {
        location.into()
    };
    let failed = |error| StartError::unusable("database", format_args!("{}: {error}", path.display()));
    let path = std::path::absolute(&path).map_err(failed)?;
    std::fs::create_dir_all(path.parent().unwrap_or(Path::new(""))).map_err(failed)?;
    // With every byte escaped, no path is mistaken for a host or a query.
    let escaped: String = path.to_string_lossy().bytes().map(|byte| format!("%{byte:02X}")).collect();
    Ok(format!("sqlite:{escaped}?mode=rwc"))
}

pub(super) async fn migrate(options: &AnyConnectOptions, is_sqlite: bool) -> Result<(), MigrateError> {
    let connecting = timeout(TIMEOUT, sqlx::AnyConnection::connect_with(options)).await;
    let mut connection = connecting.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
    let embedded = if is_sqlite { &tickwire_migrations::SQLITE } else { &tickwire_migrations::POSTGRES };
    if is_sqlite {
        sqlx::query("PRAGMA journal_mode = WAL").execute(&mut connection).await?;
    }
    let mut migrator = Migrator::with_migrations(embedded.iter().cloned().collect());
    // After a rollback, the older gateway must start on the newer schema.
    migrator.set_ignore_missing(true).run_direct(None, &mut connection, false).await?;
    Ok(connection.close().await?)
}
