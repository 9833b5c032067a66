//! Compiles the .proto files with protox, so that building needs no `protoc`.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tickwire");
    let mut files = vec!["tickwire/v1/session.proto", "tickwire/v1/result.proto"];
    if cfg!(feature = "grpc") {
        files.push("tickwire/v1/gateway.proto");
    }
    let descriptors = protox::compile(files, ["."])?;

    #[cfg(feature = "grpc")]
    tonic_prost_build::configure().compile_fds(descriptors)?;
    #[cfg(not(feature = "grpc"))]
    prost_build::Config::new().compile_fds(descriptors)?;
    Ok(())
}
