//! The C header and the C# bindings are generated from this crate, and committed. These tests fail
//! when they are stale.
//!
//! `TICKWIRE_UPDATE_BINDINGS=1 cargo test -p tickwire-c` writes them afresh.

use std::fs;
use std::path::{Path, PathBuf};

const NOTICE: &str = "Generated from sdk/c/src by `TICKWIRE_UPDATE_BINDINGS=1 cargo test -p tickwire-c`. Do not edit.";

/// The enums that the C# package shows to its users, and their names there.
const PUBLIC_ENUMS: [(&str, &str); 5] = [
    ("TwResult", "ResultCode"),
    ("TwPhase", "Phase"),
    ("TwEndReason", "EndReason"),
    ("TwMoveRefusal", "MoveRefusal"),
    ("TwStepAction", "StepAction"),
];

#[test]
fn the_header_is_current() {
    let front_page = fs::read_to_string("src/lib.rs").unwrap();
    let contract = front_page
        .lines()
        .take_while(|line| !line.contains("```"))
        .map(|line| line.replacen("//!", "//", 1));
    let mut config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    config.header = Some(format!(
        "{}\n// {NOTICE}",
        contract.collect::<Vec<_>>().join("\n")
    ));

    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/lib.rs")
        .generate()
        .unwrap()
        .write(&mut header);
    assert_current("include/tickwire.h", &String::from_utf8(header).unwrap());
}

#[test]
fn the_csharp_bindings_are_current() {
    let mut sources: Vec<PathBuf> = fs::read_dir("src")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    sources.sort();
    let output = tempfile::NamedTempFile::new().unwrap();
    sources
        .iter()
        .fold(
            csbindgen::Builder::new(),
            csbindgen::Builder::input_extern_file,
        )
        .csharp_namespace("Tickwire")
        .csharp_class_name("Native")
        .csharp_dll_name("tickwire_c")
        .csharp_dll_name_if("UNITY_IOS && !UNITY_EDITOR", "__Internal")
        .csharp_generate_const_filter(|name| name.starts_with("TW_"))
        .csharp_use_function_pointer(false)
        .generate_csharp_file(output.path())
        .unwrap();

    let mut bindings = fs::read_to_string(output.path()).unwrap();
    for (name, public_name) in PUBLIC_ENUMS {
        bindings = bindings.replace(
            &format!("internal enum {name} "),
            &format!("public enum {name} "),
        );
        bindings = bindings.replace(name, public_name);
    }
    let lines: Vec<_> = bindings.trim_end().lines().map(str::trim_end).collect();
    assert_current(
        "../csharp/Runtime/Core/Interop/Native.g.cs",
        &format!("// {NOTICE}\n{}\n", lines.join("\n")),
    );
}

#[test]
fn the_unity_package_has_this_crates_version() {
    let package: serde_json::Value =
        serde_json::from_slice(&fs::read("../csharp/package.json").unwrap()).unwrap();
    assert_eq!(package["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_manual_shows_the_sample_that_is_tested() {
    let [manual, sample] = [
        "../../docs/clients.md",
        "../csharp/Samples~/TwoCubes/TwoCubes.cs",
    ]
    .map(fs::read_to_string);
    assert!(manual.unwrap().contains(&sample.unwrap()));
}

fn assert_current(path: impl AsRef<Path>, generated: &str) {
    if std::env::var_os("TICKWIRE_UPDATE_BINDINGS").is_some() {
        fs::write(&path, generated).unwrap();
    }
    let committed = fs::read_to_string(&path).unwrap();
    assert!(
        committed.lines().eq(generated.lines()),
        "{} is stale. {NOTICE}",
        path.as_ref().display()
    );
}
