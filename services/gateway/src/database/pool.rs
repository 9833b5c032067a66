//! Connections that are used again. sqlx's own pool pings each one as it comes back, which doubles
//! the round trips.

use std::time::{Duration, Instant};

use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleResult};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, any::AnyConnectOptions};
use tokio::{
    runtime::Handle,
    time::{sleep, timeout},
};

use super::{TIMEOUT, error_code};

/// A connection that has been idle for longer is pinged before use, in case the server has
/// restarted.
const TRUSTED_IDLE: Duration = Duration::from_millis(500);
/// An older one is replaced, which frees what the server has cached for it and follows a name that
/// has moved.
const LIFETIME: Duration = Duration::from_mins(30);
const CONNECT_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Pool(managed::Pool<Connector>);

impl Pool {
    pub fn new(options: AnyConnectOptions, size: u32) -> Self {
        // The last to come back is the likeliest to be trusted, and to be warm at the server.
        let builder = managed::Pool::builder(Connector(options))
            .max_size(size as usize)
            .queue_mode(QueueMode::Lifo);
        Self(
            builder
                .build()
                .expect("only timeouts can make it fail, and it has none"),
        )
    }

    pub fn max_size(&self) -> usize {
        self.0.status().max_size
    }

    pub async fn lease(&self) -> sqlx::Result<Lease> {
        self.0.retain(|_, metrics| metrics.age() < LIFETIME);
        match timeout(TIMEOUT, self.0.get())
            .await
            .map_err(|_| sqlx::Error::PoolTimedOut)?
        {
            Ok(pooled) => Ok(Lease {
                pooled: Some(pooled),
                is_spoiled: false,
            }),
            Err(PoolError::Backend(error)) => Err(error),
            Err(_) => Err(sqlx::Error::PoolClosed),
        }
    }

    /// Closing SQLite politely moves its log into the main file.
    pub async fn close(&self) {
        let idle = self.0.retain(|_, _| false).removed;
        self.0.close();
        for pooled in idle {
            _ = timeout(TIMEOUT, pooled.connection.close()).await;
        }
    }
}

pub(super) struct Lease {
    /// `None` only while it is being dropped.
    pooled: Option<Object<Connector>>,
    is_spoiled: bool,
}

impl Lease {
    /// From here until [`allow_reuse`](Self::allow_reuse), the connection counts as in the middle
    /// of a statement.
    pub fn connection(&mut self) -> &mut AnyConnection {
        let pooled = self.pooled.as_mut().expect("it has not been dropped");
        pooled.idle_since = None;
        &mut pooled.connection
    }

    /// From here until [`allow_reuse`](Self::allow_reuse), dropping the lease closes the
    /// connection. So neither a fault nor an open transaction reaches the next user.
    pub fn forbid_reuse(&mut self) {
        self.is_spoiled = true;
    }

    pub fn allow_reuse(&mut self) {
        self.is_spoiled = false;
        self.pooled
            .iter_mut()
            .for_each(|pooled| pooled.idle_since = Some(Instant::now()));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(pooled) = self
            .pooled
            .take_if(|pooled| self.is_spoiled || pooled.idle_since.is_none())
        else {
            return;
        };
        match Handle::try_current() {
            Ok(runtime) if !self.is_spoiled => drop(runtime.spawn(finish_statement(pooled))),
            _ => drop(Object::take(pooled)),
        }
    }
}

/// Closing the connection instead would let anyone who hangs up on a request cost the database a
/// new one.
async fn finish_statement(mut pooled: Object<Connector>) {
    match timeout(TIMEOUT, pooled.connection.ping()).await {
        Ok(Ok(())) => pooled.idle_since = Some(Instant::now()),
        _ => drop(Object::take(pooled)),
    }
}

struct Pooled {
    connection: AnyConnection,
    idle_since: Option<Instant>,
}

struct Connector(AnyConnectOptions);

impl managed::Manager for Connector {
    type Type = Pooled;
    type Error = sqlx::Error;

    async fn create(&self) -> sqlx::Result<Pooled> {
        // A quick restart of the server then only delays requests. The lease's timeout ends the
        // loop.
        let mut connection = loop {
            match AnyConnection::connect_with(&self.0).await {
                Err(error) if is_not_ready(&error) => sleep(CONNECT_PAUSE).await,
                outcome => break outcome?,
            }
        };
        // PostgreSQL goes on waiting for a lock after its client has gone, so a long one would use
        // up its connections.
        if connection.backend_name() == "PostgreSQL" {
            let set_timeout = format!("SET statement_timeout = {}", TIMEOUT.as_millis());
            sqlx::raw_sql(AssertSqlSafe(set_timeout))
                .execute(&mut connection)
                .await?;
        } else {
            // Or a deleted account could still be read from the file's free space.
            sqlx::raw_sql("PRAGMA secure_delete = ON")
                .execute(&mut connection)
                .await?;
        }
        Ok(Pooled {
            connection,
            idle_since: Some(Instant::now()),
        })
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<sqlx::Error> {
        if pooled
            .idle_since
            .is_none_or(|since| since.elapsed() >= TRUSTED_IDLE)
        {
            pooled.connection.ping().await?;
        }
        Ok(())
    }
}

/// Nothing listens, or PostgreSQL is full or still starting.
fn is_not_ready(error: &sqlx::Error) -> bool {
    matches!(error, sqlx::Error::Io(error) if error.kind() == std::io::ErrorKind::ConnectionRefused)
        || matches!(&*error_code(error), "53300" | "57P03")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the next lease has the same connection, after one that `abandon` has had and
    /// dropped.
    async fn is_kept_after(abandon: impl FnOnce(&mut Lease)) -> bool {
        sqlx::any::install_default_drivers();
        let pool = Pool::new("sqlite::memory:".parse().unwrap(), 1);
        let mut lease = pool.lease().await.unwrap();
        sqlx::query("CREATE TEMP TABLE mark (x)")
            .execute(lease.connection())
            .await
            .unwrap();
        lease.allow_reuse();
        abandon(&mut lease);
        drop(lease);
        sqlx::query("SELECT x FROM mark")
            .execute(pool.lease().await.unwrap().connection())
            .await
            .is_ok()
    }

    #[tokio::test]
    async fn a_cancelled_statement_keeps_its_connection_and_a_spoiled_lease_does_not() {
        assert!(is_kept_after(|lease| _ = lease.connection()).await);
        assert!(!is_kept_after(Lease::forbid_reuse).await);
    }
}
