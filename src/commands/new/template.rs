//! The files of a new project. Its code is `examples/tag`, and its image is built as Tickwire's own
//! is.

use super::source::Source;

const MAIN: &str = include_str!("../../../examples/tag/src/main.rs");
const RULES: &str = include_str!("../../../examples/tag/src/rules.rs");
const BOT: &str = include_str!("../../../examples/tag/src/bot.rs");
const TESTS: &str = include_str!("../../../examples/tag/src/tests.rs");
const CONFIG: &str = include_str!("../../../examples/tag/tickwire.toml");
// Cargo leaves a folder with a Cargo.toml out of a package, hence the suffix.
const MANIFEST: &str = include_str!("../../../examples/tag/Cargo.toml.in");
const README: &str = include_str!("../../../examples/tag/README.md.in");
const DOCKERFILE: &str = include_str!("../../../Dockerfile");

/// Each file's path and text.
pub(super) fn files(name: &str, source: &Source) -> impl Iterator<Item = (&'static str, String)> {
    let files = [
        (
            "Cargo.toml",
            MANIFEST
                .replace("{{name}}", name)
                .replace("{{source}}", &source.manifest_keys()),
        ),
        ("README.md", README.replace("{{name}}", name)),
        (
            "src/main.rs",
            MAIN.replace(r#""tag""#, &format!(r#""{name}""#)),
        ),
        ("src/rules.rs", RULES.into()),
        ("src/bot.rs", BOT.into()),
        ("src/tests.rs", TESTS.into()),
        (
            "tickwire.toml",
            CONFIG.replace("modes.tag", &format!("modes.{name}")),
        ),
        ("Dockerfile", dockerfile(name)),
        (".gitignore", "/target\n/.tickwire\n".into()),
        (".dockerignore", "target\n.git\n.env\n.tickwire\n".into()),
    ];
    files
        .into_iter()
        .chain(source.lock_file().map(|text| ("Cargo.lock", text)))
}

fn dockerfile(name: &str) -> String {
    let steps = DOCKERFILE
        .find("ARG ")
        .map_or(DOCKERFILE, |start| &DOCKERFILE[start..]);
    format!(
        "# One image runs either service. Run `cargo build` once first, so that Cargo.lock is up to date.\n\n{}\n\
         COPY tickwire.toml /etc/{name}/\nENV TICKWIRE_CONFIG=/etc/{name}/tickwire.toml\n",
        steps.replace("ARG BINARY=tickwire", &format!("ARG BINARY={name}"))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tutorial_is_the_template_in_order() {
        let tutorial = include_str!("../../../docs/your-first-game.md");
        let blocks = tutorial
            .split("```rust")
            .skip(1)
            .filter_map(|rest| rest.split("```").next());
        let code = |text| {
            str::lines(text)
                .map(str::trim)
                .filter(|line| !line.is_empty() && !line.starts_with("//!"))
        };
        let shown: Vec<_> = blocks.flat_map(code).collect();
        assert_eq!(
            shown,
            [RULES, BOT, MAIN, TESTS]
                .into_iter()
                .flat_map(code)
                .collect::<Vec<_>>()
        );
        assert!(tutorial.contains(CONFIG));
    }
}
