//! A predicted shooter, with every `tickwire` command: try `cargo run -- demo`.

mod bot;
mod rules;
mod step;
#[cfg(test)]
mod tests;

fn main() -> std::process::ExitCode {
    tickwire::App::new()
        .game::<rules::Shooter, bot::Gunner>("shooter")
        .run()
}
