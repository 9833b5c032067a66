//! The SQL is embedded by a macro, which Cargo cannot see through.

fn main() {
    println!("cargo::rerun-if-changed=postgres");
    println!("cargo::rerun-if-changed=sqlite");
}
