//! Sealing and opening packets with one binding's keys.

use aes_gcm::aead::consts::U12;
use aes_gcm::aes::Aes128Enc;
use aes_gcm::{AeadInOut, AesGcm, KeyInit, Nonce};

use super::replay::ReplayWindow;
use super::{DatagramError, Kind, MAX_DATAGRAM_BYTES, OVERHEAD_BYTES};

/// The kind and the low 16 bits of the counter.
const HEADER_BYTES: usize = 3;
const TAG_BYTES: usize = OVERHEAD_BYTES - HEADER_BYTES;

pub(super) type Key = [u8; 16];

/// AES-128-GCM. Unlike aws-lc's, this one holds its keys inline, where a host prefetches them with
/// the rest of a session.
type Cipher = AesGcm<Aes128Enc, U12>;

/// One end of a UDP path: a key for each direction, a counter and a replay window. It allocates
/// nothing per packet.
///
/// It is not `Clone`, since two copies would use the same nonces.
#[derive(Debug)]
pub struct Binding {
    sealing: Cipher,
    opening: Cipher,
    /// The next datagram's counter, and so its nonce. At a million a second it would last half a
    /// million years.
    sealed: u64,
    opened: ReplayWindow,
}

impl Binding {
    pub(super) fn new(sealing_key: &Key, opening_key: &Key) -> Self {
        Self {
            sealing: Cipher::new(sealing_key.into()),
            opening: Cipher::new(opening_key.into()),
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
        let made = self
            .sealing
            .encrypt_inout_detached(&nonce(counter), header, body.into());
        tag.copy_from_slice(&made.map_err(|_| DatagramError::TooLarge)?);
        Ok(datagram)
    }

    /// Opens a datagram in place, and returns its packet, which is empty for a keepalive.
    ///
    /// A datagram that fails leaves the binding as it was.
    pub fn open<'a>(&mut self, datagram: &'a mut [u8]) -> Result<&'a [u8], DatagramError> {
        Kind::Sealed.require(datagram)?;
        let (header, rest) = datagram.split_at_mut(HEADER_BYTES);
        let (body, tag) = rest
            .split_last_chunk_mut::<TAG_BYTES>()
            .ok_or(DatagramError::Malformed)?;
        let counter = self
            .opened
            .widen(u16::from_be_bytes([header[1], header[2]]));
        if !self.opened.is_fresh(counter) {
            return Err(DatagramError::Replayed);
        }
        self.opening
            .decrypt_inout_detached(&nonce(counter), header, body.into(), &(*tag).into())
            .map_err(|_| DatagramError::Forged)?;
        self.opened.insert(counter);
        Ok(body)
    }
}

fn nonce(counter: u64) -> Nonce<U12> {
    let mut nonce = Nonce::default();
    nonce[4..].copy_from_slice(&counter.to_be_bytes());
    nonce
}
