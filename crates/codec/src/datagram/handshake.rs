//! Bind and Bound: proving a token without showing it, and turning it into keys.

use std::fmt;

use aws_lc_rs::aead::AES_128_GCM;
use aws_lc_rs::{constant_time, hkdf, hmac};

use super::binding::Key;
use super::{BIND_BYTES, BOUND_BYTES, Binding, DatagramError, Kind, NONCE_BYTES};

const CLIENT_KEY_LABEL: &[u8] = b"tickwire 1 client to server";
const SERVER_KEY_LABEL: &[u8] = b"tickwire 1 server to client";

/// Where the proof starts. It covers every byte before it.
const BIND_PROOF_AT: usize = 9;
const BOUND_PROOF_AT: usize = 1 + NONCE_BYTES;

/// The secret that allows one binding. It never crosses UDP.
#[derive(Clone)]
pub struct Token([u8; 32]);

impl Token {
    /// Takes the secret of a `UdpToken` message, unless it is not 32 bytes long.
    pub fn from_bytes(secret: &[u8]) -> Option<Self> {
        secret.try_into().ok().map(Self)
    }

    /// The client's first step: makes the Bind to send until a Bound arrives.
    pub fn bind(&self, session_id: u64) -> [u8; BIND_BYTES] {
        let mut bind = [0; BIND_BYTES];
        bind[0] = Kind::Bind as u8;
        bind[1..BIND_PROOF_AT].copy_from_slice(&session_id.to_be_bytes());
        self.sign(&mut bind, BIND_PROOF_AT);
        bind
    }

    /// The server's first step: checks that a Bind was made with this token.
    pub fn verify(&self, bind: &Bind) -> Result<(), DatagramError> {
        self.check(&bind.0, BIND_PROOF_AT)
    }

    /// The server's second step: makes the Bound and the server's end of the binding.
    ///
    /// The nonce must come from a cryptographic generator. Answer a repeated Bind with the same
    /// Bound, and do not call this again: two bindings with one token and nonce would share their
    /// keys.
    pub fn answer(&self, nonce: [u8; NONCE_BYTES]) -> ([u8; BOUND_BYTES], Binding) {
        let mut bound = [0; BOUND_BYTES];
        bound[0] = Kind::Bound as u8;
        bound[1..BOUND_PROOF_AT].copy_from_slice(&nonce);
        self.sign(&mut bound, BOUND_PROOF_AT);
        (
            bound,
            self.derive(&nonce, SERVER_KEY_LABEL, CLIENT_KEY_LABEL),
        )
    }

    /// The client's second step: checks a Bound and makes the client's end of the binding.
    ///
    /// Drop the token once this succeeds. Accepting a repeated Bound would start the counter again
    /// under the same key.
    pub fn accept(&self, bound: &[u8]) -> Result<Binding, DatagramError> {
        Kind::Bound.require(bound)?;
        self.check(bound, BOUND_PROOF_AT)?;
        Ok(self.derive(
            &bound[1..BOUND_PROOF_AT],
            CLIENT_KEY_LABEL,
            SERVER_KEY_LABEL,
        ))
    }

    fn sign(&self, datagram: &mut [u8], proof_at: usize) {
        let (covered, proof) = datagram.split_at_mut(proof_at);
        proof.copy_from_slice(&self.mac(covered).as_ref()[..proof.len()]);
    }

    fn check(&self, datagram: &[u8], proof_at: usize) -> Result<(), DatagramError> {
        let (covered, proof) = datagram.split_at(proof_at);
        constant_time::verify_slices_are_equal(proof, &self.mac(covered).as_ref()[..proof.len()])
            .map_err(|_| DatagramError::Forged)
    }

    fn mac(&self, message: &[u8]) -> hmac::Tag {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &self.0), message)
    }

    fn derive(&self, nonce: &[u8], sealing_label: &[u8], opening_label: &[u8]) -> Binding {
        let secret = hkdf::Salt::new(hkdf::HKDF_SHA256, nonce).extract(&self.0);
        let key = |label| {
            let mut key = Key::default();
            secret
                .expand(&[label], &AES_128_GCM)
                .and_then(|material| material.fill(&mut key))
                .expect("16 bytes is within what HKDF can expand to");
            key
        };
        Binding::new(&key(sealing_label), &key(opening_label))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Token").finish_non_exhaustive()
    }
}

/// A Bind of the right shape, whose proof [`Token::verify`] has yet to check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bind([u8; BIND_BYTES]);

impl Bind {
    /// Checks the kind and the length.
    pub fn parse(datagram: &[u8]) -> Result<Self, DatagramError> {
        Kind::Bind.require(datagram)?;
        datagram
            .try_into()
            .map(Self)
            .map_err(|_| DatagramError::Malformed)
    }

    /// The session whose token should have made the proof.
    pub fn session_id(&self) -> u64 {
        u64::from_be_bytes(std::array::from_fn(|index| self.0[1 + index]))
    }
}
