//! Connections that are used again. sqlx's own pool pings each one as it comes back, which doubles the round trips.

use std::time::{Duration, Instant};

use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleResult};
use sqlx::{AnyConnection, Connection, any::AnyConnectOptions};
use tokio::time::{sleep, timeout};

use super::{TIMEOUT, error_code};

/// A connection that has been idle for longer is pinged before use, in case the server has restarted.
const TRUSTED_IDLE: Duration = Duration::from_millis(500);
/// An older one is replaced, which frees what the server has cached for it and follows a name that has moved.
const LIFETIME: Duration = Duration::from_mins(30);
const CONNECT_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Pool(managed::Pool<Connector>);

impl Pool {
    pub fn new(options: AnyConnectOptions, size: u32) -> Self {
        // The last to come back is the likeliest to be trusted, and to be warm at the server.
        let builder = managed::Pool::builder(Connector(options)).max_size(size as usize).queue_mode(QueueMode::Lifo);
        Self(builder.build().expect("only timeouts can make it fail, and it has none"))
    }

    pub async fn lease(&self) -> sqlx::Result<Lease> {
        self.0.retain(|_, metrics| metrics.age() < LIFETIME);
        match timeout(TIMEOUT, self.0.get()).await.map_err(|_| sqlx::Error::PoolTimedOut)? {
            Ok(pooled) => Ok(Lease(Some(pooled))),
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

/// It is `None` only while it is being dropped.
pub(super) struct Lease(Option<Object<Connector>>);

impl Lease {
    /// From here until [`allow_reuse`](Self::allow_reuse), dropping the lease closes the connection. So a statement that
    /// was cancelled, or a transaction that was left open, never reaches the next user.
    pub fn connection(&mut self) -> &mut AnyConnection {
        let pooled = self.0.as_mut().expect("it has not been dropped");
        pooled.idle_since = None;
        &mut pooled.connection
    }

    pub fn allow_reuse(&mut self) {
        self.0.iter_mut().for_each(|pooled| pooled.idle_since = Some(Instant::now()));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        drop(self.0.take_if(|pooled| pooled.idle_since.is_none()).map(Object::take));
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
        // A quick restart of the server then only delays requests. The lease's timeout ends the loop.
        loop {
            match AnyConnection::connect_with(&self.0).await {
                Err(error) if is_not_ready(&error) => sleep(CONNECT_PAUSE).await,
                outcome => return Ok(Pooled { connection: outcome?, idle_since: Some(Instant::now()) }),
            }
        }
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<sqlx::Error> {
        if pooled.idle_since.is_none_or(|since| since.elapsed() >= TRUSTED_IDLE) {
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
