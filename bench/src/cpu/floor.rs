//! The floor: one wake-up a tick, which only opens, seals and batches. It has no sessions, acks or
//! replay checks.
//!
//! A datagram is its nonce, which is the client's number and a counter, then the sealed message and
//! its tag.

use std::io::{IoSlice, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;

use aes_gcm::aead::consts::U12;
use aes_gcm::aes::Aes128Enc;
use aes_gcm::{AeadInOut, AesGcm, KeyInit, Nonce};
use anyhow::{Context, Result};
use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrIn, recvmmsg, sendmmsg};

use super::{Contender, DOWN_BYTES, UP_BYTES, peer};
use crate::server::Server;

const BATCH: usize = 64;
const HEADER_BYTES: usize = 8;
const TAG_BYTES: usize = 16;
const UP_DATAGRAM_BYTES: usize = HEADER_BYTES + UP_BYTES + TAG_BYTES;
const DOWN_DATAGRAM_BYTES: usize = HEADER_BYTES + DOWN_BYTES + TAG_BYTES;

/// The one that Tickwire seals with.
type Cipher = AesGcm<Aes128Enc, U12>;

/// One end's keys for one client. They are no secret: only their cost matters here.
struct Keys {
    client: u32,
    sealing: Cipher,
    opening: Cipher,
    sent: u32,
}

impl Keys {
    fn new(client: u32, is_server: bool) -> Self {
        let cipher = |down: bool| {
            let key = u128::from(client) << 1 | u128::from(down);
            Cipher::new(&key.to_le_bytes().into())
        };
        Self {
            client,
            sealing: cipher(is_server),
            opening: cipher(!is_server),
            sent: 0,
        }
    }

    fn seal(&mut self, datagram: &mut [u8]) -> Result<()> {
        self.sent += 1;
        let (header, rest) = datagram.split_at_mut(HEADER_BYTES);
        header.copy_from_slice(
            [self.client, self.sent]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        let (message, tag) = rest.split_at_mut(rest.len() - TAG_BYTES);
        let made = self
            .sealing
            .encrypt_inout_detached(&nonce(header), &[], message.into())?;
        tag.copy_from_slice(&made);
        Ok(())
    }

    fn opens(&self, datagram: &mut [u8]) -> bool {
        let (header, rest) = datagram.split_at_mut(HEADER_BYTES);
        rest.split_last_chunk_mut::<TAG_BYTES>()
            .is_some_and(|(message, tag)| {
                self.opening
                    .decrypt_inout_detached(&nonce(header), &[], message.into(), &(*tag).into())
                    .is_ok()
            })
    }
}

fn nonce(header: &[u8]) -> Nonce<U12> {
    let mut nonce = Nonce::default();
    nonce[..HEADER_BYTES].copy_from_slice(header);
    nonce
}

pub fn serve(socket: &UdpSocket) -> Result<()> {
    peer::announce(socket.local_addr()?);
    let mut keys = Vec::<Keys>::new();
    let mut addresses = Vec::new();
    let mut receiving = MultiHeaders::<SockaddrIn>::preallocate(BATCH, None);
    let mut sending = MultiHeaders::<SockaddrIn>::preallocate(BATCH, None);
    let (mut inbox, mut outbox) = (
        [[0; UP_DATAGRAM_BYTES]; BATCH],
        [[0; DOWN_DATAGRAM_BYTES]; BATCH],
    );
    let mut senders = Vec::with_capacity(BATCH);
    peer::every_tick(|| {
        let mut received = 0;
        loop {
            let mut slices = inbox.each_mut().map(|buffer| [IoSliceMut::new(buffer)]);
            let batch = recvmmsg(
                socket.as_raw_fd(),
                &mut receiving,
                &mut slices,
                MsgFlags::empty(),
                None,
            );
            senders.clear();
            senders.extend(batch.into_iter().flatten().map(|message| message.address));
            for (datagram, sender) in inbox.iter_mut().zip(&senders) {
                let client =
                    u32::from_le_bytes(*datagram.first_chunk().context("no header")?) as usize;
                // Clients speak first in the order of their numbers.
                if client == keys.len() {
                    keys.push(Keys::new(client as u32, true));
                    addresses.push(*sender);
                }
                received += u64::from(keys.get(client).is_some_and(|keys| keys.opens(datagram)));
            }
            if senders.len() < BATCH {
                break;
            }
        }
        peer::count_received(received);
        for (keys, addresses) in keys.chunks_mut(BATCH).zip(addresses.chunks(BATCH)) {
            keys.iter_mut()
                .zip(&mut outbox)
                .try_for_each(|(keys, datagram)| keys.seal(datagram))?;
            let slices = outbox.each_ref().map(|datagram| [IoSlice::new(datagram)]);
            sendmmsg(
                socket.as_raw_fd(),
                &mut sending,
                &slices,
                addresses,
                [],
                MsgFlags::empty(),
            )?;
        }
        Ok(())
    })
}

pub struct Floor {
    server: Server,
    address: SocketAddr,
    clients: Vec<Client>,
}

struct Client {
    socket: UdpSocket,
    keys: Keys,
    received: u64,
}

impl Contender for Floor {
    fn start(_: usize) -> Result<Self> {
        let (server, address) = Server::start(&["run-peer", "floor"])?;
        Ok(Self {
            server,
            address,
            clients: Vec::new(),
        })
    }

    fn server(&mut self) -> &mut Server {
        &mut self.server
    }

    fn connect(&mut self) -> Result<()> {
        let socket = peer::open_socket()?;
        socket.connect(self.address)?;
        self.clients.push(Client {
            socket,
            keys: Keys::new(self.clients.len() as u32, false),
            received: 0,
        });
        Ok(())
    }

    fn frame(&mut self, client: usize) -> Result<bool> {
        let Client {
            socket,
            keys,
            received,
        } = &mut self.clients[client];
        let (mut down, mut up) = ([0; DOWN_DATAGRAM_BYTES], [0; UP_DATAGRAM_BYTES]);
        while socket.recv(&mut down).is_ok() {
            *received += u64::from(keys.opens(&mut down));
        }
        keys.seal(&mut up)?;
        socket.send(&up)?;
        Ok(*received > 0)
    }

    fn received(&self) -> u64 {
        self.clients.iter().map(|client| client.received).sum()
    }
}
