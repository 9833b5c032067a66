//! New devices, each going from guest login to bound UDP in `horde` with the real client library.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use tickwire_client::net::{Client, EndReason, Join, Login, Session, Status};
use tickwire_horde::Horde;

const FRAME: Duration = Duration::from_millis(10);
/// At full speed, this many are joining at any moment.
const AT_ONCE: usize = 128;
const JOIN_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub enum Pace {
    /// Each starts when another has finished.
    Full,
    /// They start on time, however the earlier ones are doing.
    PerSecond(f64),
}

/// What a device does once it is bound.
#[derive(Clone, Copy)]
pub enum Then {
    Leave,
    /// It disconnects, and its seat is held.
    Vanish,
}

struct Device {
    session: Session<Horde>,
    /// How long after its turn it was started, which counts as part of its join.
    late_by: Duration,
    started: Instant,
}

pub struct Devices<'a> {
    url: &'a str,
    /// Keeps the library's network thread, which all its clients share, from stopping between
    /// devices.
    _first: Client,
}

impl<'a> Devices<'a> {
    pub fn new(url: &'a str) -> Result<Self> {
        Ok(Self {
            url,
            _first: Client::new(url, Login::guest())?,
        })
    }

    /// Gives how long each join took, in order of length. Any that fails is an error.
    pub fn join(&self, count: usize, pace: Pace, then: Then) -> Result<Vec<Duration>> {
        let mut joining = Vec::new();
        let mut leaving = Vec::new();
        let mut times = Vec::new();
        let started = Instant::now();
        while times.len() < count || !leaving.is_empty() {
            while times.len() + joining.len() < count {
                let late_by = match pace {
                    Pace::Full => (joining.len() < AT_ONCE).then_some(Duration::ZERO),
                    Pace::PerSecond(rate) => started.elapsed().checked_sub(
                        Duration::from_secs_f64((times.len() + joining.len()) as f64 / rate),
                    ),
                };
                let Some(late_by) = late_by else { break };
                let session = Client::new(self.url, Login::guest())?.join(Join::mode("horde"));
                joining.push(Device {
                    session,
                    late_by,
                    started: Instant::now(),
                });
            }
            std::thread::sleep(FRAME);
            joining
                .iter_mut()
                .chain(&mut leaving)
                .try_for_each(Device::frame)?;
            leaving.retain(|device| !matches!(device.session.status(), Status::Ended(_)));
            for device in
                joining.extract_if(.., |device| device.session.stats().time_to_udp.is_some())
            {
                times.extend(
                    device
                        .session
                        .stats()
                        .time_to_udp
                        .map(|time| device.late_by + time),
                );
                if let Then::Leave = then {
                    device.session.leave();
                    leaving.push(device);
                }
            }
        }
        times.sort();
        Ok(times)
    }
}

impl Device {
    fn frame(&mut self) -> Result<()> {
        self.session.update();
        self.session.flush();
        ensure!(
            self.started.elapsed() < JOIN_TIMEOUT,
            "a join is stuck at {:?}",
            self.session.status()
        );
        match self.session.status() {
            Status::Ended(reason) if *reason != EndReason::Left => {
                bail!("a join has failed: {reason}")
            }
            _ => Ok(()),
        }
    }
}
