//! Races and drivers that the tests and the `figures` example share.

pub mod cheats;
pub mod driving;
pub mod ring;
pub mod search;

use std::path::{Path, PathBuf};
use std::time::Duration;

use tickwire_client::{SeatId, Time, Transform};
use tickwire_kart::{Kart, KartBot, Phase};
use tickwire_lab::{Experiment, Lab, LinkConditions, PlayerSetup, Report, measure, with_scene};
use tickwire_room::{Mode, ModeConfig};

pub const SECOND: Duration = Duration::from_secs(1);

/// A track's CSV file, or `None` for the built-in one.
pub type Circuit<'a> = Option<&'a Path>;

/// One of the tracks that lie beside this file.
pub fn track(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/it/support")
        .join(name)
        .with_extension("csv")
}

/// A mode, given its table and the lines of its `settings`.
pub fn config(circuit: Circuit, table: &str, settings: &str) -> ModeConfig {
    let mut config: ModeConfig =
        toml::from_str(&format!("{table}\n[settings]\n{settings}")).unwrap();
    config
        .settings
        .extend(circuit.map(|path| ("map".into(), path.to_str().unwrap().into())));
    config
}

pub fn load(config: &ModeConfig) -> Mode {
    Mode::load::<Kart>("kart", config, Path::new(".")).unwrap()
}

/// A room whose players are on these links, with clocks 200 ppm fast and slow in turn, once the
/// karts are on the grid.
pub fn on_the_grid<const N: usize>(
    mode: &Mode,
    seed: u64,
    links: [LinkConditions; N],
) -> (Lab<Kart>, [SeatId; N]) {
    let mut lab = Lab::<Kart>::new(mode, seed).unwrap();
    let mut drift = 200.0;
    let seats = links.map(|link| {
        drift = -drift;
        lab.join(PlayerSetup::on(link).drifting(drift)).unwrap()
    });
    let is_ready = |lab: &Lab<Kart>, seat| {
        lab.replica(seat).own_entity().is_some()
            && lab.replica(seat).shared().phase() == Phase::Race
    };
    assert!(lab.run_until(30 * SECOND, |lab| {
        seats.iter().all(|seat| is_ready(lab, *seat))
    }));
    (lab, seats)
}

/// Hands a seat to a new bot.
pub fn let_bot_drive(lab: &mut Lab<Kart>, seat: SeatId) {
    let mut bot = None;
    lab.drive(seat, move |replica, dt, rng| {
        use tickwire_client::Bot;
        bot.get_or_insert_with(|| KartBot::new(rng))
            .frame(replica, dt, rng);
    });
}

pub fn starts_at(lab: &Lab<Kart>) -> Time {
    Time::from_micros(lab.room().shared().starts_at)
}

/// Where a player has their own kart.
pub fn own(lab: &Lab<Kart>, seat: SeatId) -> Transform {
    lab.replica(seat).own_entity().unwrap().transform()
}

pub fn refused(lab: &Lab<Kart>, seat: SeatId) -> u32 {
    lab.room().player(seat).unwrap().refused_moves()
}

/// What `tickwire lab` measures.
pub fn lab_report(circuit: Circuit, link: LinkConditions, seconds: f64) -> Report {
    let mut experiment = Experiment::default();
    experiment.link = link;
    experiment.seconds = seconds;
    let mode = load(&with_scene::<KartBot>(&config(circuit, "", "")).unwrap());
    measure::<Kart, KartBot>(&mode, &experiment).unwrap()
}
