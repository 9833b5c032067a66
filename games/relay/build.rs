//! Compiles relay.proto with protox, so that building needs no `protoc`.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=relay.proto");
    Ok(prost_build::Config::new().compile_fds(protox::compile(["relay.proto"], ["."])?)?)
}
