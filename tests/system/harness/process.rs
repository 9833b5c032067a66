//! Child processes that can be killed, frozen and started again, and that never outlive their test.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::NamedTempFile;
use tickwire::room::Mode;
use tickwire_game_server::GameServer;
use tokio::signal::unix::{SignalKind, signal};

use super::{RUNTIME, wait_for};

/// The binary, run in this folder and blind to the developer's own settings.
pub fn tickwire(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tickwire"));
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("TICKWIRE_"))
    {
        command.env_remove(name);
    }
    command
        .current_dir(folder)
        .args(arguments.split_whitespace());
    command
}

/// Runs the calling test again in a process of its own, where [`given_to_child`] returns this text.
pub fn this_test_again(text: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let test = std::thread::current()
        .name()
        .expect("a test's thread has its name")
        .to_owned();
    command
        .args([&test, "--exact", "--include-ignored", "--nocapture"])
        .env("TICKWIRE_TEST_CHILD", text);
    command
}

pub fn given_to_child() -> Option<String> {
    std::env::var("TICKWIRE_TEST_CHILD").ok()
}

/// Runs a game server with the config that [`given_to_child`] gave, until it has drained after SIGTERM.
pub fn serve_as_child(config: &str, modes: Vec<Mode>) {
    tracing_subscriber::fmt().with_ansi(false).init();
    RUNTIME.block_on(async {
        let mut terminate = signal(SignalKind::terminate()).unwrap();
        let server = GameServer::start(serde_json::from_str(config).unwrap(), modes)
            .await
            .unwrap();
        terminate.recv().await;
        server.drain();
        server.stopped().await;
    });
}

/// Runs a command that must succeed and print one JSON object.
#[track_caller]
pub fn json_of(command: &mut Command) -> Value {
    let output = command.arg("--json").output().unwrap();
    let (stdout, stderr) = (
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    assert!(
        output.status.success(),
        "{command:?} failed:\n{stdout}\n{stderr}"
    );
    serde_json::from_str(&stdout).unwrap()
}

pub struct Process {
    name: String,
    command: Command,
    log: NamedTempFile,
    child: Option<Child>,
}

impl Process {
    pub fn start(name: impl Into<String>, mut command: Command) -> Self {
        let log = tempfile::Builder::new().append(true).tempfile().unwrap();
        let output = || log.as_file().try_clone().unwrap();
        command
            .stdin(Stdio::null())
            .stdout(output())
            .stderr(output());
        let mut process = Self {
            name: name.into(),
            command,
            log,
            child: None,
        };
        process.revive();
        process
    }

    /// Starts it again if it has ended, and thaws it if it is frozen.
    pub fn revive(&mut self) {
        if self.is_running() {
            self.signal_family(Signal::SIGCONT);
        } else {
            self.child = Some(
                self.command
                    .spawn()
                    .unwrap_or_else(|error| panic!("cannot run {}: {error}", self.name)),
            );
        }
    }

    /// Kills it, and starts it again with these variables too.
    pub fn restart_with(&mut self, variables: &[(&str, String)]) {
        self.kill();
        self.command.envs(variables.iter().cloned());
        self.revive();
    }

    pub fn freeze(&mut self) {
        self.signal_family(Signal::SIGSTOP);
    }

    pub fn kill(&mut self) {
        self.signal_family(Signal::SIGKILL);
        if let Some(child) = &mut self.child {
            child.wait().unwrap();
        }
    }

    pub fn signal(&mut self, signal: Signal) {
        if let Some(pid) = self.pid() {
            kill(pid, signal).unwrap();
        }
    }

    pub fn is_running(&mut self) -> bool {
        self.pid().is_some()
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_for(&format!("{} exits", self.name), || {
            self.child.as_mut()?.try_wait().unwrap()
        })
    }

    /// Standard output and standard error, from every run.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    fn pid(&mut self) -> Option<Pid> {
        let child = self.child.as_mut()?;
        child
            .try_wait()
            .unwrap()
            .is_none()
            .then(|| Pid::from_raw(child.id() as i32))
    }

    /// PostgreSQL serves each connection from a child in a session of its own. The parent is
    /// stopped first, so that it neither starts nor reaps one in the meantime.
    fn signal_family(&mut self, signal: Signal) {
        let Some(parent) = self.pid() else { return };
        _ = kill(parent, Signal::SIGSTOP);
        let children = std::fs::read_to_string(format!("/proc/{parent}/task/{parent}/children"))
            .unwrap_or_default();
        for pid in children
            .split_whitespace()
            .map(|pid| Pid::from_raw(pid.parse().unwrap()))
            .chain([parent])
        {
            _ = kill(pid, signal);
        }
    }

    fn log_tail(&self) -> std::io::Result<String> {
        let (mut file, mut tail) = (File::open(self.log.path())?, Vec::new());
        _ = file.seek(SeekFrom::End(-6000));
        file.read_to_end(&mut tail)?;
        Ok(String::from_utf8_lossy(&tail).into_owned())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!(
                "--- the end of {}'s log ---\n{}",
                self.name,
                self.log_tail().unwrap_or_default()
            );
        }
    }
}
