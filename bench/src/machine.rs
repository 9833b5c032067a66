//! Cores, CPU time and memory. The benchmarks run on Linux only.

use std::time::Duration;

use anyhow::{Context, Result};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::time::ClockId;
use nix::unistd::Pid;

/// The two cores that a benchmark uses.
#[derive(Clone, Copy)]
pub enum Core {
    Server,
    Clients,
}

/// Pins the calling thread, and so every thread and process that it starts from now on.
pub fn pin_to(core: Core) -> Result<()> {
    // The first process's set is asked for, since this one may have inherited a pin.
    let allowed = sched_getaffinity(Pid::from_raw(1))?;
    let mut cores = (0..CpuSet::count()).filter(|index| allowed.is_set(*index).unwrap_or(false));
    let mut chosen = CpuSet::new();
    chosen.set(
        cores
            .nth(core as usize)
            .context("the benchmarks need two cores")?,
    )?;
    Ok(sched_setaffinity(Pid::from_raw(0), &chosen)?)
}

/// Runs some work, and adds the CPU time that this process took for it, user and kernel, to
/// `total`.
pub fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> Result<T> {
    let cpu_time = || ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map(Duration::from);
    let before = cpu_time()?;
    let value = work();
    *total += cpu_time()? - before;
    Ok(value)
}

/// The CPU time, user and kernel, that all the threads of a process have taken.
pub fn cpu_time_of(process: u32) -> Result<Duration> {
    Ok(
        ClockId::pid_cpu_clock_id(Pid::from_raw(process.try_into()?))?
            .now()?
            .into(),
    )
}

/// The resident memory of a process, in KiB.
pub fn memory_of(process: u32) -> Result<f64> {
    status_kib(process, "VmRSS:")
}

/// The most that this process has had resident.
pub fn peak_memory_kib() -> Result<f64> {
    status_kib(std::process::id(), "VmHWM:")
}

fn status_kib(process: u32, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
    Ok(kib.context("a process has ended")?.trim().parse()?)
}

/// Lets this process and its children open as many sockets as the system allows.
pub fn raise_file_limit() -> Result<()> {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    Ok(setrlimit(Resource::RLIMIT_NOFILE, hard, hard)?)
}
