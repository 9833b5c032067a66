//! One frame after another: take in packets, play, send, and draw.

use std::time::{Duration, Instant};

use anyhow::Result;
use macroquad::input::{is_quit_requested, prevent_quit};
use macroquad::text::{load_ttf_font_from_bytes, set_default_font};
use macroquad::window::{clear_background, next_frame};
use tickwire::Host;
use tickwire::client::net::{Client, EndReason, ErrorCode, Join, Login, Session, Status};
use tickwire::client::{Event, Replica, Smoothing};

use crate::args::Args;
use crate::effects::Effects;
use crate::games::{View, name_of};
use crate::hosting::{self, Bots};
use crate::input::{self, KeyCode};
use crate::panels::{self, Choice, Overlay};
use crate::preferences::Preferences;
use crate::theme;

/// How long a window that has been closed waits for the server to free its seat.
const GOODBYE: Duration = Duration::from_secs(1);
const KNOCK_INTERVAL: Duration = Duration::from_secs(1);

pub struct Play<V: View> {
    gateway: String,
    game_version: u32,
    client: Client,
    join: Join,
    visit: Visit<V>,
    preferences: Preferences,
    overlay: Overlay,
    options_are_open: bool,
    bot_count: u32,
    /// Last, so that it outlives its players.
    host: Option<Host>,
}

/// One stay in a room.
struct Visit<V: View> {
    session: Session<V::Game>,
    began_at: Instant,
    view: V,
    effects: Effects,
    /// Set once the room's code is known.
    bots: Option<Bots>,
    failure: Option<String>,
}

impl<V: View> Play<V> {
    pub fn start(args: Args) -> Result<Self> {
        let host = hosting::host(&args)?;
        let gateway = host.as_ref().map_or(&*args.gateway, Host::url).to_owned();
        let client = Client::new(&gateway, Login::guest())?;
        let mode = args.mode.as_deref().unwrap_or(V::NAME);
        let bot_count = match args.bots {
            Some(count) => hosting::free_seats(&client, mode)?.min(count.unwrap_or(u32::MAX)),
            None => 0,
        };
        let join = match &args.code {
            Some(code) => Join::code(code),
            None if host.is_some() => Join::private(mode),
            None => Join::mode(mode),
        };
        let game_version = args.game_version;
        let join = join
            .name(&args.name)
            .game_version(game_version)
            .patience(Duration::from_secs(15));
        let visit = Visit::new(client.join(join.clone()));
        let overlay = Overlay::new(args.link());
        let preferences = Preferences::load();
        Ok(Self {
            gateway,
            game_version,
            client,
            join,
            visit,
            preferences,
            overlay,
            options_are_open: false,
            bot_count,
            host,
        })
    }

    pub async fn run(mut self) {
        prevent_quit();
        set_default_font(
            load_ttf_font_from_bytes(epaint_default_fonts::UBUNTU_LIGHT)
                .expect("the font is valid"),
        );
        while !is_quit_requested() {
            self.play();
            self.draw();
            if self.use_options() == Some(Choice::Quit) {
                break;
            }
            next_frame().await;
        }
        self.visit.leave();
    }

    fn play(&mut self) {
        let smoothing = self.preferences.smoothing.preset(self.host.is_some());
        let pointer_is_free = !self.options_are_open && !self.overlay.has_pointer();
        self.visit.session.simulate_link(self.overlay.link());
        let had_ended = self.visit.has_ended();
        self.visit.play(smoothing, pointer_is_free);
        if let Status::Ended(reason) = self.visit.session.status()
            && !had_ended
            && !is_shut_out(self.visit.session.status())
        {
            let (heading, text) = panels::describe(reason);
            println!("{heading}: {}", text.escape_debug());
        }

        if let (Some(world), None) = (self.visit.session.replica(), &self.visit.bots) {
            let code = &world.info().code;
            let version = self.game_version;
            let claim = if version == 0 {
                String::new()
            } else {
                format!(" --game-version {version}")
            };
            println!(
                "Friends join with: tickwire-play {} --gateway {} --code {code}{claim}",
                V::NAME,
                self.gateway
            );
            println!("Smoothing: {} s", world.smoothing().seconds());
            let join = Join::code(code).game_version(version);
            self.visit.bots = Some(Bots::join::<V::Bot>(&self.gateway, join, self.bot_count));
        }
        let is_knocking = is_shut_out(self.visit.session.status())
            && self.visit.began_at.elapsed() > KNOCK_INTERVAL;
        if is_knocking || self.visit.has_ended() && input::tapped(KeyCode::Enter) {
            self.visit = Visit::new(self.client.join(self.join.clone()));
        }
    }

    fn draw(&mut self) {
        self.visit.view.avoid_overlay(self.overlay.covered_width());
        let Visit {
            session,
            view,
            effects,
            failure,
            ..
        } = &self.visit;
        clear_background(theme::NIGHT);
        if let Some(world) = session.replica().filter(|_| failure.is_none()) {
            view.draw_world(world);
            effects.draw_marks(view.camera());
            if self.overlay.is_open() {
                let received = world.entities().filter(|entity| {
                    entity.is_stepped() || !entity.is_own() && !entity.is_predicted()
                });
                received
                    .for_each(|entity| V::draw_ghost(view.camera(), entity, entity.received().0));
            }
            view.draw_hud(world);
            effects.draw_news();
            panels::footer(V::KEYS, &world.info().code, &self.gateway);
            panels::results::<V>(world);
            effects.draw_announcement();
        }
        panels::status(
            session.status(),
            failure.as_deref(),
            session.setback(),
            &self.gateway,
        );
        self.overlay.show(session);
    }

    fn use_options(&mut self) -> Option<Choice> {
        self.options_are_open ^= input::tapped(KeyCode::Escape);
        let choice = self
            .options_are_open
            .then(|| panels::options(self.preferences, self.host.is_some()))??;
        match choice {
            Choice::Smoothing(feel) => {
                self.preferences.smoothing = feel;
                if let Err(error) = self.preferences.save() {
                    self.visit
                        .effects
                        .tell(format!("The choice cannot be saved: {error}"));
                }
            }
            Choice::Resume | Choice::Quit => self.options_are_open = false,
        }
        Some(choice)
    }
}

impl<V: View> Visit<V> {
    fn new(session: Session<V::Game>) -> Self {
        let (view, effects) = Default::default();
        Self {
            session,
            began_at: Instant::now(),
            view,
            effects,
            bots: None,
            failure: None,
        }
    }

    fn play(&mut self, smoothing: Smoothing, pointer_is_free: bool) {
        let is_over = self.has_ended();
        let Some(world) = self.session.update().filter(|_| !is_over) else {
            return;
        };
        // The replica applies it to other players only, and from this frame on.
        world.set_smoothing(smoothing);
        tell_news::<V>(world, &mut self.effects);
        let is_this_game = world.kinds().any(|kind| kind.name == V::PLAYER_KIND);
        let played = match is_this_game {
            true => self.view.play(world, &mut self.effects, pointer_is_free),
            false => Err(anyhow::anyhow!(
                "this room plays {}, not {}",
                world.info().mode,
                V::NAME
            )),
        };
        while world.poll_event().is_some() {}
        self.session.flush();
        if let Err(error) = played {
            self.failure = Some(format!("{error:#}"));
            self.session.leave();
        }
    }

    fn has_ended(&self) -> bool {
        self.failure.is_some() || matches!(self.session.status(), Status::Ended(_))
    }

    fn leave(&mut self) {
        self.session.leave();
        let give_up_at = Instant::now() + GOODBYE;
        while !matches!(self.session.status(), Status::Ended(_)) && Instant::now() < give_up_at {
            std::thread::sleep(Duration::from_millis(10));
            self.session.update();
        }
    }
}

/// Whether the room takes nobody until its match is over.
pub fn is_shut_out(status: &Status) -> bool {
    matches!(status, Status::Ended(EndReason::NotAdmitted(error)) if error.code() == Some(ErrorCode::RoomLocked))
}

/// The events that mean the same in every game.
fn tell_news<V: View>(world: &Replica<V::Game>, effects: &mut Effects) {
    for event in world.events() {
        match event {
            Event::PlayerJoined(seat) if *seat > world.seat() => {
                effects.tell(name_of(world, *seat) + " joined")
            }
            Event::Chat { seat, text } => {
                effects.tell(format!("{}: {text}", name_of(world, *seat)))
            }
            Event::Announcement(text) => {
                println!("Announcement: {}", text.escape_debug());
                effects.announce(text);
            }
            _ => {}
        }
    }
}
