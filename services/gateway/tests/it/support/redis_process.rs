//! A Redis server or sentinel of a test's own, which it may flush, break or kill.

use std::{
    net::TcpListener,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use redis::{FromRedisValue, RedisResult};
use tempfile::TempDir;

use super::until;

pub struct RedisProcess {
    pub port: u16,
    child: Child,
    _folder: TempDir,
}

impl RedisProcess {
    pub async fn start() -> Self {
        Self::launch(&[], |port| format!("port {port}")).await
    }

    /// `settings` gives the lines of its configuration file for a free port.
    pub async fn launch(arguments: &[&str], settings: impl Fn(u16) -> String) -> Self {
        // Another test can take the port between its choice and its use.
        for _ in 0..5 {
            let folder = tempfile::tempdir().unwrap();
            let port = TcpListener::bind("127.0.0.1:0")
                .unwrap()
                .local_addr()
                .unwrap()
                .port();
            let [file, pid_file] = ["redis.conf", "pid"].map(|name| folder.path().join(name));
            let common = format!(
                "bind 127.0.0.1\ndir {:?}\npidfile {pid_file:?}",
                folder.path()
            );
            std::fs::write(&file, format!("{common}\n{}\n", settings(port))).unwrap();
            let child = Command::new("redis-server")
                .arg(&file)
                .args(arguments)
                .stdout(Stdio::null())
                .spawn()
                .unwrap();

            let mut process = Self {
                port,
                child,
                _folder: folder,
            };
            // Redis writes its pid once it is listening.
            until("Redis starts or fails", async || {
                pid_file.exists() || process.has_exited()
            })
            .await;
            if !process.has_exited() {
                return process;
            }
        }
        panic!(
            "redis-server does not start with these settings:\n{}",
            settings(0)
        );
    }

    fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub async fn run<T: FromRedisValue>(&self, command: &str) -> RedisResult<T> {
        let mut connection = redis::Client::open(self.url())?
            .get_multiplexed_async_connection()
            .await?;
        connection.set_response_timeout(std::time::Duration::from_secs(30));
        redis::Cmd::new()
            .arg(command.split(' ').collect::<Vec<_>>())
            .query_async(&mut connection)
            .await
    }
}

impl Drop for RedisProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A self-signed certificate for 127.0.0.1, in PEM files.
pub struct Certificate {
    pub file: PathBuf,
    pub key_file: PathBuf,
}

impl Certificate {
    pub fn new(folder: &TempDir) -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let [file, key_file] = ["certificate.pem", "key.pem"].map(|name| folder.path().join(name));
        std::fs::write(&file, made.cert.pem()).unwrap();
        std::fs::write(&key_file, made.signing_key.serialize_pem()).unwrap();
        Self { file, key_file }
    }
}
