//! What a player who hosts also runs: the server, and bots.

use std::sync::mpsc::{self, SyncSender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use tickwire::client::Bot;
use tickwire::client::net::bots::{Plan, Swarm};
use tickwire::client::net::{Client, Join};
use tickwire::{App, Host, HostOptions};
use tickwire_arena::{Arena, ArenaBot};
use tickwire_horde::{Horde, HordeBot};
use tickwire_kart::{Kart, KartBot};
use tickwire_wave::{Wave, WaveBot};

use crate::args::Args;

/// Starts a server, if the player asked to host.
pub fn host(args: &Args) -> Result<Option<Host>> {
    let Some(listen) = args.host else {
        return Ok(None);
    };
    let mut options = HostOptions::default();
    options.listen = listen;
    options.public_host = args.public_host.clone();
    options.config = args.config.clone();
    let app = App::new()
        .game::<Horde, HordeBot>("horde")
        .game::<Kart, KartBot>("kart")
        .game::<Wave, WaveBot>("wave")
        .game::<Arena, ArenaBot>("arena");
    Ok(Some(app.host(options).context("cannot host")?))
}

/// How many seats a room of this mode has beside the host's.
pub fn free_seats(client: &Client, mode: &str) -> Result<u32> {
    let listing = client
        .catalog()
        .wait()?
        .modes
        .into_iter()
        .find(|listing| listing.name == mode);
    Ok(listing
        .with_context(|| format!("the config has no mode `{mode}`"))?
        .max_players
        .saturating_sub(1))
}

/// Real clients on a thread of their own. They leave when this is dropped.
pub struct Bots(Option<(SyncSender<()>, JoinHandle<()>)>);

impl Bots {
    pub fn join<B: Bot>(gateway: &str, join: Join, count: u32) -> Self {
        let plan = Plan::new(gateway, join, count);
        let (keep_playing, hang_up) = mpsc::sync_channel(0);
        let thread = thread::spawn(move || match Swarm::new::<B>(plan) {
            Ok(mut swarm) => {
                while hang_up.try_recv() == Err(TryRecvError::Empty) && !swarm.is_done() {
                    swarm.play_for(Duration::from_millis(100));
                }
                swarm.leave();
            }
            Err(error) => eprintln!("The bots cannot start: {error}"),
        });
        Self(Some((keep_playing, thread)))
    }
}

impl Drop for Bots {
    fn drop(&mut self) {
        if let Some((keep_playing, thread)) = self.0.take() {
            drop(keep_playing);
            _ = thread.join();
        }
    }
}
