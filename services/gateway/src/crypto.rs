//! The few uses that the gateway makes of aws-lc's hashes and of random bytes.

use aws_lc_rs::{constant_time, digest, hmac};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

/// Derives values that nobody without its key can make.
pub struct Signer(hmac::Key);

impl Signer {
    pub fn new(key: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()))
    }

    /// The first part names the use, so that a value made for one is worthless for another.
    pub fn derive(&self, parts: &[&str]) -> Vec<u8> {
        hmac::sign(&self.0, &joined(parts)).as_ref().to_vec()
    }

    pub fn sign(&self, parts: &[&str]) -> String {
        URL_SAFE_NO_PAD.encode(self.derive(parts))
    }

    pub fn verifies(&self, parts: &[&str], signature: &str) -> bool {
        equal(&self.sign(parts), signature)
    }
}

/// SHA-256, in hex. It hides only what is too random to guess.
pub fn hash(parts: &[&str]) -> String {
    hex::encode(digest::digest(&digest::SHA256, &joined(parts)))
}

/// Compares in a time that does not depend on where the two differ.
pub fn equal(one: &str, other: &str) -> bool {
    constant_time::verify_slices_are_equal(one.as_bytes(), other.as_bytes()).is_ok()
}

/// 128 random bits, in hex, from a cryptographic generator.
pub fn random_hex() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

/// Each part follows its length, so that no two lists join to the same bytes.
fn joined(parts: &[&str]) -> Vec<u8> {
    parts
        .iter()
        .flat_map(|part| {
            (part.len() as u64)
                .to_be_bytes()
                .into_iter()
                .chain(part.bytes())
        })
        .collect()
}

/// Compares in constant time. Nothing matches an unset secret.
pub fn is_secret(secret: &crate::Secret, guess: &str) -> bool {
    !secret.is_empty() && equal(secret.expose(), guess)
}
