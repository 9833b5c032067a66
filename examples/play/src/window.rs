//! Opening the window, or saying why there can be none.

use std::cell::Cell;
use std::env::var_os;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, bail, ensure};
use macroquad::miniquad::conf::{Conf, LinuxBackend, Platform};

const ADVICE: &str = "`tickwire demo` needs none";

thread_local! {
    static IS_OPENING: Cell<bool> = const { Cell::new(false) };
}

pub fn check_display() -> Result<()> {
    let has_display = !cfg!(target_os = "linux") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    ensure!(
        has_display,
        "there is no display to open a window on; {ADVICE}"
    );
    Ok(())
}

/// Runs `frames` in a window, until it ends.
pub fn open(game: &str, height: u16, frames: impl Future<Output = ()> + 'static) -> Result<()> {
    let conf = Conf {
        window_title: format!("Tickwire: {game}"),
        window_width: i32::from(height) * 16 / 9,
        window_height: height.into(),
        high_dpi: true,
        sample_count: 4,
        platform: Platform {
            linux_backend: if is_set("DISPLAY") {
                LinuxBackend::X11WithWaylandFallback
            } else {
                LinuxBackend::WaylandOnly
            },
            ..Platform::default()
        },
        ..Conf::default()
    };

    // The library can only panic when it gets no display or no OpenGL, which is no bug to report.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_OPENING.get() {
            report(panic);
        }
    }));
    IS_OPENING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        macroquad::Window::from_config(conf, async {
            IS_OPENING.set(false);
            frames.await;
        });
    }));
    if IS_OPENING.replace(false) {
        bail!("no window can be opened: the display does not answer, or has no OpenGL; {ADVICE}");
    }
    outcome.or_else(|panic| panic::resume_unwind(panic))
}

fn is_set(variable: &str) -> bool {
    var_os(variable).is_some_and(|value| !value.is_empty())
}
