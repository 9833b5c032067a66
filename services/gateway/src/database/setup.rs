//! Tries what the gateway needs of its database, and brings the schema up to date.

use sqlx::{
    AnyConnection, AssertSqlSafe, Connection, Row,
    any::AnyConnectOptions,
    migrate::{MigrateError, Migrator},
};
use tokio::time::timeout;

use super::{TIMEOUT, error_code, is_outage};

const TABLES: &str = "admins, audit, banned_identities, boards, commit_streams, commits, disconnects, erasures, \
    idempotency_keys, identities, known_origins, ledger, logins, maintenance_players, match_players, matches, \
    mode_settings, name_claims, outbox, played_names, players, probe, ratings, revoked_devices, score_changes, \
    score_marks, scores, season_schedules, seasons, settings";
const INSUFFICIENT_PRIVILEGE: &str = "42501";

#[derive(Debug, thiserror::Error)]
pub(super) enum SetupError {
    #[error(transparent)]
    Sql(sqlx::Error),
    #[error(transparent)]
    Migration(MigrateError),
    #[error(
        "{0}. A pooler such as PgBouncer must be in session mode or keep prepared statements, and must have \
         extra_float_digits in ignore_startup_parameters"
    )]
    Pooler(sqlx::Error),
    #[error(
        "its encoding is {0}, which cannot hold every player's name. Restore a dump into one made with UTF8"
    )]
    Encoding(String),
    #[error("{0}. Check that it is PostgreSQL which listens on that port")]
    Protocol(sqlx::Error),
    #[error("it is read-only")]
    ReadOnly,
    #[error(
        "its schema must be migrated, and this role may not. Start a gateway once as the schema's owner: {0}"
    )]
    CannotMigrate(MigrateError),
    #[error("this role needs SELECT, INSERT, UPDATE and DELETE on {0}")]
    Privileges(String),
}

impl From<sqlx::Error> for SetupError {
    fn from(error: sqlx::Error) -> Self {
        // A parameter that was refused at login, and a prepared statement that is already there or
        // is missing.
        let is_pooler = matches!(&*error_code(&error), "08P01" | "42P05" | "26000");
        if is_pooler {
            Self::Pooler(error)
        } else if matches!(error, sqlx::Error::Protocol(_)) {
            Self::Protocol(error)
        } else {
            Self::Sql(error)
        }
    }
}

impl SetupError {
    pub fn may_pass(&self, is_sqlite: bool) -> bool {
        match self {
            Self::Sql(error)
            | Self::Protocol(error)
            | Self::Migration(MigrateError::Execute(error)) => is_outage(error),
            // Two gateways made the same SQLite file at once. The loser's next attempt finds the
            // work done.
            Self::Migration(MigrateError::ExecuteMigration(..)) => is_sqlite,
            _ => false,
        }
    }
}

pub(super) async fn set_up(options: &AnyConnectOptions, is_sqlite: bool) -> Result<(), SetupError> {
    let mut connection = connect(options).await?;
    if is_sqlite {
        sqlx::query("PRAGMA journal_mode = WAL")
            .execute(&mut connection)
            .await?;
        migrate(&mut connection, &tickwire_migrations::SQLITE).await?;
    } else {
        check_server(&mut connection).await?;
        // Behind a pooler that mixes sessions up, the statement that this prepares meets the first
        // connection's.
        let mut second = connect(options).await?;
        check_server(&mut second).await?;
        second.close().await?;
        migrate(&mut connection, &tickwire_migrations::POSTGRES).await?;
        check_privileges(&mut connection).await?;
    }
    Ok(connection.close().await?)
}

async fn connect(options: &AnyConnectOptions) -> sqlx::Result<AnyConnection> {
    timeout(TIMEOUT, AnyConnection::connect_with(options))
        .await
        .unwrap_or(Err(sqlx::Error::PoolTimedOut))
}

async fn check_server(connection: &mut AnyConnection) -> Result<(), SetupError> {
    let select =
        "SELECT current_setting('server_encoding'), current_setting('transaction_read_only')";
    let (encoding, read_only): (String, String) =
        sqlx::query_as(select).fetch_one(connection).await?;
    // SQL_ASCII stores whatever bytes it is given.
    if !matches!(&*encoding, "UTF8" | "SQL_ASCII") {
        return Err(SetupError::Encoding(encoding));
    }
    if read_only == "on" {
        Err(SetupError::ReadOnly)
    } else {
        Ok(())
    }
}

async fn migrate(connection: &mut AnyConnection, embedded: &Migrator) -> Result<(), SetupError> {
    // The migrator needs CREATE even when it has nothing to do.
    if is_migrated(connection, embedded).await {
        return Ok(());
    }
    let mut migrator = Migrator::with_migrations(embedded.iter().cloned().collect());
    // After a rollback, the older gateway must start on the newer schema.
    let migrated = migrator
        .set_ignore_missing(true)
        .run_direct(None, connection, false)
        .await;
    migrated.map_err(|error| match &error {
        MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _)
            if error_code(cause) == INSUFFICIENT_PRIVILEGE =>
        {
            SetupError::CannotMigrate(error)
        }
        _ => SetupError::Migration(error),
    })
}

async fn is_migrated(connection: &mut AnyConnection, embedded: &Migrator) -> bool {
    let select = sqlx::query_as("SELECT version, checksum FROM _sqlx_migrations WHERE success");
    let applied: Vec<(i64, Vec<u8>)> = select.fetch_all(connection).await.unwrap_or_default();
    embedded
        .iter()
        .all(|step| applied.contains(&(step.version, step.checksum.to_vec())))
}

async fn check_privileges(connection: &mut AnyConnection) -> Result<(), SetupError> {
    let select = format!(
        "SELECT DISTINCT name FROM unnest('{{{TABLES}}}'::text[]) AS name,
             unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege
         WHERE NOT has_table_privilege(name, privilege) ORDER BY name"
    );
    let rows = sqlx::query(AssertSqlSafe(select))
        .fetch_all(connection)
        .await?;
    let tables: Vec<String> = rows
        .iter()
        .map(|row| row.try_get(0))
        .collect::<Result<_, _>>()?;
    if tables.is_empty() {
        Ok(())
    } else {
        Err(SetupError::Privileges(tables.join(", ")))
    }
}
