//! A game of tag, with every `tickwire` command: try `cargo run -- demo`.

mod bot;
mod rules;
#[cfg(test)]
mod tests;

fn main() -> std::process::ExitCode {
    tickwire::App::new()
        .game::<rules::Tag, bot::Runner>("tag")
        .run()
}
