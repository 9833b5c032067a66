//! The log of every server in the process. A test finds its own lines by its server's name.

use std::io;
use std::sync::Mutex;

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

pub fn capture() {
    let subscriber = tracing_subscriber::fmt()
        .with_env_filter("tickwire_game_server=debug")
        .with_ansi(false);
    let _ = subscriber.with_writer(|| Writer).try_init();
}

pub fn lines_of(server_name: &str) -> Vec<String> {
    let (log, name) = (LOG.lock().unwrap(), format!("server=\"{server_name}\""));
    String::from_utf8_lossy(&log)
        .lines()
        .filter(|line| line.contains(&name))
        .map(Into::into)
        .collect()
}
