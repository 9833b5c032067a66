//! Redis and PostgreSQL: those of `scripts/test`, or a test's own for it to break.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;

use nix::sys::signal::Signal;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

use super::{Process, RUNTIME, free_port, wait_until};

/// Where gateways keep things. The default is the in-memory store and SQLite.
#[derive(Clone, Default)]
pub struct Stores {
    pub redis: String,
    pub redis_prefix: String,
    pub database: String,
}

impl Stores {
    /// A key prefix and a database that no other test uses.
    pub fn shared() -> Self {
        let name = format!("system_{:x}", rand::random::<u64>());
        let server = variable("TICKWIRE_TEST_POSTGRES_URL");
        RUNTIME.block_on(async {
            let mut connection = PgConnection::connect(&server).await.unwrap();
            sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")))
                .execute(&mut connection)
                .await
                .unwrap();
        });
        let mut database: reqwest::Url = server.parse().unwrap();
        database.set_path(&name);
        Self {
            redis: variable("TICKWIRE_TEST_REDIS_URL"),
            redis_prefix: format!("{name}:"),
            database: database.into(),
        }
    }

    pub fn own(redis: &Redis, postgres: &Postgres) -> Self {
        Self {
            redis: redis.url(),
            database: postgres.url.clone(),
            ..Self::default()
        }
    }

    /// The first column of each row, which must be text.
    pub fn query(&self, sql: &'static str) -> Vec<String> {
        RUNTIME.block_on(async {
            let mut connection = PgConnection::connect(&self.database).await.unwrap();
            sqlx::query_scalar(sql)
                .fetch_all(&mut connection)
                .await
                .unwrap()
        })
    }
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is unset: run scripts/test"))
}

pub struct Redis {
    pub process: Process,
    port: u16,
    _folder: TempDir,
}

impl Redis {
    /// It saves only when told to, so a restart takes it back to that moment, as a failover can.
    pub fn start() -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let mut command = Command::new("redis-server");
        command.current_dir(&folder).args([
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--port",
            &port.to_string(),
        ]);
        let redis = Self {
            process: Process::start("Redis", command),
            port,
            _folder: folder,
        };
        redis.run("PING");
        redis
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Runs a command with a one-line reply, waiting for Redis to start if it must.
    pub fn run(&self, command: &str) {
        let attempt = || {
            let (mut stream, mut reply) =
                (TcpStream::connect(("127.0.0.1", self.port))?, String::new());
            stream.write_all(format!("{command}\r\n").as_bytes())?;
            BufReader::new(stream).read_line(&mut reply).map(|_| reply)
        };
        wait_until(&format!("Redis accepts {command}"), || {
            attempt().is_ok_and(|reply| reply.starts_with('+'))
        });
    }
}

pub struct Postgres {
    pub process: Process,
    url: String,
    _folder: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let mut server = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/postgres"));
        // Only processes are killed, never the machine, so nothing needs syncing.
        server
            .arg(folder.path())
            .args([&port.to_string(), "-c", "fsync=off"]);
        let url = format!("postgres://tickwire@127.0.0.1:{port}/postgres");
        let mut postgres = Self {
            process: Process::start("PostgreSQL", server),
            url,
            _folder: folder,
        };
        postgres.revive();
        postgres
    }

    /// After a kill it refuses to start until the last of its old children is gone, so this may
    /// take several tries.
    pub fn revive(&mut self) {
        wait_until("PostgreSQL answers", || {
            self.process.revive();
            RUNTIME.block_on(PgConnection::connect(&self.url)).is_ok()
        });
    }
}

impl Drop for Postgres {
    /// Killing it would leave its shared memory behind.
    fn drop(&mut self) {
        self.process.signal(Signal::SIGCONT);
        self.process.signal(Signal::SIGQUIT);
        self.process.wait_for_exit();
    }
}
