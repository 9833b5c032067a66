//! The `tickwire` binary: every command, with the bundled games.

use std::process::ExitCode;

use tickwire::App;

fn main() -> ExitCode {
    let app = App::new();
    #[cfg(feature = "games")]
    let app = app
        .game::<tickwire_horde::Horde, tickwire_horde::HordeBot>("horde")
        .game::<tickwire_kart::Kart, tickwire_kart::KartBot>("kart")
        .game::<tickwire_wave::Wave, tickwire_wave::WaveBot>("wave")
        .game::<tickwire_relay::Relay, tickwire_relay::RelayBot>("relay")
        .game::<tickwire_arena::Arena, tickwire_arena::ArenaBot>("arena");
    app.run()
}
