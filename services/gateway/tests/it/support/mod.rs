//! Real gateways on real stores, with game servers that only keep seats.

mod client;
pub mod commits;
mod mock_server;
mod redis_process;
mod results;

use std::{
    io,
    sync::{Mutex, Once},
    time::Duration,
};

use sqlx::{AnyConnection, AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use tickwire_gateway::{Config, Gateway};
use tickwire_proto::ModeOffer;
use tokio::time::{Instant, sleep};

pub use self::{
    client::{Client, Reply},
    mock_server::{MockServer, cluster_call},
    redis_process::{Certificate, RedisProcess},
    results::race,
};

pub const CLUSTER_SECRET: &str = "the cluster's own secret";
pub const ADMIN_TOKEN: &str = "the-admin-token-for-tests";
pub const READ_TOKEN: &str = "the-read-only-token-for-tests";
pub const BACKEND_TOKEN: &str = "the-backend-token-for-tests";

/// Runs each named `async fn(Site)` on the embedded stores, and on Redis and PostgreSQL.
macro_rules! on_each_store {
    ($($name:ident),* $(,)?) => {
        mod embedded {
            $(#[tokio::test]
            async fn $name() {
                super::$name(crate::support::Site::embedded()).await;
            })*
        }
        mod on_servers {
            $(#[tokio::test]
            #[ignore = "needs Redis and PostgreSQL: run scripts/test"]
            async fn $name() {
                super::$name(crate::support::Site::on_servers().await).await;
            })*
        }
    };
}
pub(crate) use on_each_store;

/// A set of stores that no other test uses, and the settings of the gateways to start on them.
pub struct Site {
    pub config: Config,
    pub folder: TempDir,
}

impl Site {
    pub fn embedded() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut config = Config::default();
        config.listen.set_port(0);
        config.grpc_listen.set_port(0);
        config.database = folder
            .path()
            .join("odd name?#%/tickwire.db")
            .display()
            .to_string()
            .into();
        config.database_connections = 4;
        config.jwt_secret = "the secret that signs tokens".into();
        config.cluster_secret = CLUSTER_SECRET.into();
        config.admin_token = ADMIN_TOKEN.into();
        config.admin_read_token = Some(READ_TOKEN.into());
        config.backend_token = Some(BACKEND_TOKEN.into());
        Self { config, folder }
    }

    pub async fn on_servers() -> Self {
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        let postgres = std::env::var("TICKWIRE_TEST_POSTGRES_URL").unwrap();
        let mut connection = PgConnection::connect(&postgres).await.unwrap();
        sqlx::query(AssertSqlSafe(format!("CREATE SCHEMA {name}")))
            .execute(&mut connection)
            .await
            .unwrap();

        let mut site = Self::embedded();
        let separator = if postgres.contains('?') { '&' } else { '?' };
        site.config.database =
            format!("{postgres}{separator}options=-c%20search_path%3D{name}").into();
        site.config.redis = Some(std::env::var("TICKWIRE_TEST_REDIS_URL").unwrap().into());
        site.config.redis_prefix = format!("{name}:");
        site
    }

    /// For a test that flushes or breaks Redis.
    pub fn on_own_redis(redis: &RedisProcess) -> Self {
        let mut site = Self::embedded();
        site.config.redis = Some(redis.url().into());
        site
    }

    /// Callers name their address with [`Client::at`].
    pub fn behind_proxy(mut self) -> Self {
        self.config.trusted_proxies = vec!["127.0.0.1".parse().unwrap()];
        self
    }

    pub async fn connect(&self) -> AnyConnection {
        sqlx::any::install_default_drivers();
        let location = self.config.database.expose();
        let escaped: String = location
            .bytes()
            .map(|byte| format!("%{byte:02X}"))
            .collect();
        let url = if location.starts_with('/') {
            format!("sqlite:{escaped}")
        } else {
            location.into()
        };
        AnyConnection::connect(&url).await.unwrap()
    }

    pub async fn execute(&self, sql: impl Into<String>) {
        let mut connection = self.connect().await;
        sqlx::raw_sql(AssertSqlSafe(sql.into()))
            .execute(&mut connection)
            .await
            .unwrap();
        connection.close().await.unwrap();
    }

    /// The one number that a statement selects.
    pub async fn count(&self, sql: &str) -> i64 {
        let mut connection = self.connect().await;
        let select = sqlx::query_scalar(AssertSqlSafe(sql));
        let count = select.fetch_one(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        count
    }

    /// Why a gateway does not start here.
    pub async fn refusal(&self) -> String {
        Gateway::start(self.config.clone())
            .await
            .unwrap_err()
            .to_string()
    }

    pub async fn start(&self) -> Gateway {
        Gateway::start(self.config.clone()).await.unwrap()
    }
}

pub fn mode(name: &str, min_players: u32, max_players: u32) -> ModeOffer {
    ModeOffer {
        name: name.into(),
        min_players,
        max_players,
        join_in_progress: true,
        ..ModeOffer::default()
    }
}

/// Tries until `attempt` gives something.
pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(outcome) = attempt().await {
            return outcome;
        }
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        sleep(Duration::from_millis(50)).await;
    }
}

pub async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    eventually(what, async || condition().await.then_some(())).await;
}

/// Everything that any test has logged, down to debug level, since this was first called.
pub fn log() -> String {
    static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    struct Writer;
    impl io::Write for Writer {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            LOG.lock().unwrap().write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    static INSTALL: Once = Once::new();
    let subscriber = || {
        tracing_subscriber::fmt()
            .with_env_filter("debug,h2=info")
            .with_ansi(false)
    };
    INSTALL.call_once(|| subscriber().with_writer(|| Writer).init());
    String::from_utf8_lossy(&LOG.lock().unwrap()).into()
}
