//! Sealing and opening packets with one binding's keys.

use aws_lc_rs::aead::{Aad, LessSafeKey, NONCE_LEN, Nonce};

use super::replay::ReplayWindow;
use super::{DatagramError, Kind, MAX_DATAGRAM_BYTES, OVERHEAD_BYTES};

/// The kind and the low 16 bits of the counter.
const HEADER_BYTES: usize = 3;

/// One end of a UDP path: a key for each direction, a counter and a replay window. It allocates
/// nothing per packet.
///
/// It is not `Clone`, since two copies would use the same nonces.
#[derive(Debug)]
pub struct Binding {
    sealing_key: LessSafeKey,
    opening_key: LessSafeKey,
    /// The next datagram's counter, and so its nonce. At a million a second it would last half a
    /// million years.
    sealed: u64,
    opened: ReplayWindow,
}

impl Binding {
    pub(super) fn new(sealing_key: LessSafeKey, opening_key: LessSafeKey) -> Self {
        Self {
            sealing_key,
            opening_key,
            sealed: 0,
            opened: ReplayWindow::default(),
        }
    }

    /// Seals a packet into the front of `buffer`, and returns that datagram. An empty packet is a
    /// keepalive.
    pub fn seal<'a>(
        &mut self,
        packet: &[u8],
        buffer: &'a mut [u8; MAX_DATAGRAM_BYTES],
    ) -> Result<&'a mut [u8], DatagramError> {
        let datagram = buffer
            .get_mut(..packet.len() + OVERHEAD_BYTES)
            .ok_or(DatagramError::TooLarge)?;
        let (header, rest) = datagram.split_at_mut(HEADER_BYTES);
        let (body, tag) = rest.split_at_mut(packet.len());

        let counter = self.sealed;
        self.sealed += 1;
        let [high, low] = (counter as u16).to_be_bytes();
        header.copy_from_slice(&[Kind::Sealed as u8, high, low]);
        body.copy_from_slice(packet);
        let made =
            self.sealing_key
                .seal_in_place_separate_tag(nonce(counter), Aad::from(header), body);
        tag.copy_from_slice(made.map_err(|_| DatagramError::TooLarge)?.as_ref());
        Ok(datagram)
    }

    /// Opens a datagram in place, and returns its packet, which is empty for a keepalive.
    ///
    /// A datagram that fails leaves the binding as it was.
    pub fn open<'a>(&mut self, datagram: &'a mut [u8]) -> Result<&'a [u8], DatagramError> {
        Kind::Sealed.require(datagram)?;
        let (header, body) = datagram.split_at_mut(HEADER_BYTES);
        let counter = self
            .opened
            .widen(u16::from_be_bytes([header[1], header[2]]));
        if !self.opened.is_fresh(counter) {
            return Err(DatagramError::Replayed);
        }
        let packet = self
            .opening_key
            .open_in_place(nonce(counter), Aad::from(header), body);
        let packet = packet.map_err(|_| DatagramError::Forged)?;
        self.opened.insert(counter);
        Ok(packet)
    }
}

fn nonce(counter: u64) -> Nonce {
    let mut nonce = [0; NONCE_LEN];
    nonce[4..].copy_from_slice(&counter.to_be_bytes());
    Nonce::assume_unique_for_key(nonce)
}
