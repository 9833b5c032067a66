//! State that must last: PostgreSQL or SQLite, behind one dialect of SQL, with every statement counted and timed out.

mod pool;
mod setup;

use std::{sync::Arc, time::Duration};

use sqlx::{
    Any, FromRow,
    any::{AnyArguments, AnyConnectOptions, AnyRow},
    migrate::MigrateError,
};
use tokio::time::timeout;

use self::{
    pool::{Lease, Pool},
    setup::{migrate, sqlite_url},
};
use crate::{
    config::{Config, StartError},
    metrics::{Metrics, Purpose},
    outage::Outage,
    problem::{Code, Problem, Result},
};

const TIMEOUT: Duration = Duration::from_secs(3);

pub type Query = sqlx::query::Query<'static, Any, AnyArguments>;

pub struct Database {
    pool: Pool,
    is_sqlite: bool,
    metrics: Arc<Metrics>,
    outage: Outage,
}

impl Database {
    /// Connects and migrates.
    pub async fn open(config: &Config, metrics: Arc<Metrics>) -> Result<Self, StartError> {
        sqlx::any::install_default_drivers();
        let location = config.database.expose();
        let is_sqlite = !["postgres://", "postgresql://"].iter().any(|scheme| location.starts_with(scheme));
        let url = if is_sqlite { sqlite_url(location)? } else { location.into() };
        let options: AnyConnectOptions = url.parse().map_err(|error| StartError::unusable("database", error))?;

        // SQLite has one writer, and more connections would only fight over its lock, unfairly.
        let pool = Pool::new(options.clone(), if is_sqlite { 1 } else { config.database_connections });
        let is_passing = |error: &MigrateError| match error {
            MigrateError::Execute(error) => is_outage(error),
            // Two gateways made the same SQLite file at once. The loser's next attempt finds the work done.
            MigrateError::ExecuteMigration(..) => is_sqlite,
            _ => false,
        };
        let migrated = crate::gateway::patiently(|| migrate(&options, is_sqlite), is_passing).await;
        migrated.map_err(|error| StartError::unusable("database", error))?;
        Ok(Self { pool, is_sqlite, metrics, outage: Outage::default() })
    }

    pub fn is_postgres(&self) -> bool {
        !self.is_sqlite
    }

    pub fn max_connections(&self) -> usize {
        self.pool.max_size()
    }

    /// A statement that ends in a `SELECT`, which waits for any transaction that is changing its rows and then holds them.
    pub fn locking(&self, statement: &str) -> Query {
        // SQLite's one writer already keeps out every other.
        let lock = if self.is_sqlite { "" } else { "FOR NO KEY UPDATE" };
        sqlx::query(sqlx::AssertSqlSafe(format!("{statement} {lock}")))
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }

    /// Returns the number of rows changed.
    pub async fn execute(&self, purpose: Purpose, query: Query) -> Result<u64> {
        self.session(purpose).await?.execute(query).await
    }

    pub async fn rows<T: Row>(&self, purpose: Purpose, query: Query) -> Result<Vec<T>> {
        self.session(purpose).await?.rows(query).await
    }

    pub async fn row<T: Row>(&self, purpose: Purpose, query: Query) -> Result<Option<T>> {
        self.session(purpose).await?.row(query).await
    }

    /// Starts a transaction, which is undone unless it is committed.
    pub async fn begin(&self, purpose: Purpose) -> Result<Session<'_>> {
        let mut session = self.session(purpose).await?;
        session.in_transaction = true;
        session.lease.forbid_reuse();
        // SQLite fails at once, without waiting, a transaction that reads first and then finds a writer in its way.
        session.execute(sqlx::query(if self.is_sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" })).await?;
        Ok(session)
    }

    async fn session(&self, purpose: Purpose) -> Result<Session<'_>> {
        let lease = self.pool.lease().await.map_err(|error| self.problem(error))?;
        Ok(Session { database: self, lease, purpose, in_transaction: false })
    }

    fn problem(&self, error: sqlx::Error) -> Problem {
        // PostgreSQL's class 22 is a value that it cannot hold, such as text with a NUL in it.
        if !self.is_sqlite && error_code(&error).starts_with("22") {
            return Code::InvalidRequest.because("the request has text or a number that cannot be stored");
        }
        // A player's name is the one unique key that is chosen by a client and written without ON CONFLICT.
        if error.as_database_error().is_some_and(|error| error.is_unique_violation()) {
            return Code::NameTaken.because("another account has that name");
        }
        self.metrics.sql_errors.inc();
        if !is_outage(&error) {
            return Problem::internal(error);
        }
        self.outage.report("the database failed", error);
        Code::Unavailable.because("the database is not available")
    }
}

pub trait Row: for<'r> FromRow<'r, AnyRow> {}

impl<T: for<'r> FromRow<'r, AnyRow>> Row for T {}

/// A 0 or 1, since SQLite has no booleans.
#[derive(sqlx::Type)]
#[sqlx(transparent, no_pg_array)]
pub struct Flag(i64);

impl From<Flag> for bool {
    fn from(flag: Flag) -> Self {
        flag.0 != 0
    }
}

/// One connection, perhaps in a transaction.
pub struct Session<'a> {
    database: &'a Database,
    lease: Lease,
    purpose: Purpose,
    in_transaction: bool,
}

impl Session<'_> {
    /// Returns the number of rows changed.
    pub async fn execute(&mut self, query: Query) -> Result<u64> {
        let outcome = timeout(TIMEOUT, query.execute(self.lease.connection())).await;
        Ok(self.account_for(outcome.ok())?.rows_affected())
    }

    pub async fn rows<T: Row>(&mut self, query: Query) -> Result<Vec<T>> {
        let outcome = timeout(TIMEOUT, query.fetch_all(self.lease.connection())).await;
        self.account_for(outcome.ok())?.iter().map(|row| T::from_row(row).map_err(Problem::internal)).collect()
    }

    pub async fn row<T: Row>(&mut self, query: Query) -> Result<Option<T>> {
        Ok(self.rows(query).await?.pop())
    }

    /// A `SELECT` whose rows no other transaction can change until this one ends.
    pub fn locking(&self, select: &'static str) -> Query {
        self.database.locking(select)
    }

    pub async fn commit(self) -> Result<()> {
        self.end("COMMIT").await
    }

    /// Cheaper than dropping the transaction, which closes its connection.
    pub async fn roll_back(self) -> Result<()> {
        self.end("ROLLBACK").await
    }

    async fn end(mut self, statement: &'static str) -> Result<()> {
        self.execute(sqlx::query(statement)).await?;
        self.lease.allow_reuse();
        Ok(())
    }

    /// `None` is a statement that timed out.
    fn account_for<T>(&mut self, outcome: Option<sqlx::Result<T>>) -> Result<T> {
        self.database.metrics.sql_round_trips.get_or_create(&self.purpose.label()).inc();
        let outcome = outcome.unwrap_or_else(|| Err(std::io::Error::from(std::io::ErrorKind::TimedOut).into()));
        if outcome.as_ref().is_err_and(is_outage) {
            self.lease.forbid_reuse();
        } else if !self.in_transaction {
            self.lease.allow_reuse();
        }
        outcome.map_err(|error| self.database.problem(error))
    }
}

fn error_code(error: &sqlx::Error) -> String {
    error.as_database_error().and_then(|error| error.code()).unwrap_or_default().into()
}

/// Whether the same statement may work later.
fn is_outage(error: &sqlx::Error) -> bool {
    use sqlx::Error::*;
    let code = error_code(error);
    // PostgreSQL: connection, read-only, rolled back, out of resources, shutting down. SQLite: busy, locked, I/O, full.
    let postgres = code.len() == 5 && ["08", "25", "40", "53", "57"].iter().any(|class| code.starts_with(class));
    let sqlite = code.len() < 5 && code.parse().is_ok_and(|code: u16| matches!(code % 256, 5 | 6 | 10 | 13));
    postgres || sqlite || matches!(error, Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed)
}
