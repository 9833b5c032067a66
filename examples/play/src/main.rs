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
mod window;

use anyhow::Result;
use clap::Parser;

use crate::args::{Args, GameName};
use crate::games::{ArenaView, HordeView, KartView, View, WaveView};
use crate::play::Play;

fn main() -> Result<()> {
    let args = Args::parse();
    window::check_display()?;
    match args.game {
        GameName::Horde => open::<HordeView>(args),
        GameName::Kart => open::<KartView>(args),
        GameName::Wave => open::<WaveView>(args),
        GameName::Arena => open::<ArenaView>(args),
    }
}

fn open<V: View>(args: Args) -> Result<()> {
    let height = args.height;
    let play = Play::<V>::start(args)?;
    window::open(V::NAME, height, play.run())
}
