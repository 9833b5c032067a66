//! Plays Tickwire's bundled games in a window, on the public client library. `docs/playing.md` is
//! its manual.
//!
//! `play.rs` is the frame that any client has. Each folder of `games/` turns keys into one game's
//! controls, and draws.

mod args;
mod canvas;
mod effects;
mod games;
mod hosting;
mod input;
mod panels;
mod play;
mod preferences;
mod theme;

use std::env::var_os;

use anyhow::{Result, ensure};
use clap::Parser;
use macroquad::miniquad::conf::{Conf, LinuxBackend, Platform};

use crate::args::{Args, GameName};
use crate::games::{ArenaView, HordeView, KartView, View, WaveView};
use crate::play::Play;

fn main() -> Result<()> {
    let args = Args::parse();
    let has_display =
        !cfg!(target_os = "linux") || var_os("DISPLAY").or(var_os("WAYLAND_DISPLAY")).is_some();
    ensure!(
        has_display,
        "there is no display to open a window on; `tickwire demo` needs none"
    );
    match args.game {
        GameName::Horde => open::<HordeView>(args),
        GameName::Kart => open::<KartView>(args),
        GameName::Wave => open::<WaveView>(args),
        GameName::Arena => open::<ArenaView>(args),
    }
}

fn open<V: View>(args: Args) -> Result<()> {
    let window = Conf {
        window_title: format!("Tickwire: {}", V::NAME),
        window_width: i32::from(args.height) * 16 / 9,
        window_height: args.height.into(),
        high_dpi: true,
        sample_count: 4,
        platform: Platform {
            linux_backend: LinuxBackend::X11WithWaylandFallback,
            ..Platform::default()
        },
        ..Conf::default()
    };
    let play = Play::<V>::start(args)?;
    macroquad::Window::from_config(window, play.run());
    Ok(())
}
