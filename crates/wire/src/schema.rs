//! The messages of a game.

use std::fmt::Debug;

/// Names the messages that a game's server and clients share. Use `()` for those that it does not
/// need.
pub trait Schema: 'static {
    /// From a client to the room, reliably and in order.
    type Command: Payload;
    /// From the room to clients, reliably, stamped with its tick.
    type Event: Payload;
    /// An entity's data beside its transform, for those who see the entity.
    type State: Payload;
    /// The room's own state, for everyone.
    type Shared: Payload;
    /// Each player's state, for everyone.
    type Player: Payload;
}

/// A value that can travel: any protobuf message, or [`Opaque`] bytes.
pub trait Payload: Clone + Debug + Default + PartialEq + Send + Sync + 'static {
    /// The length of [`Payload::to_bytes`], without encoding.
    fn byte_len(&self) -> usize;
    /// Encodes the value.
    fn to_bytes(&self) -> Vec<u8>;
    /// Encodes the value at the end of a buffer.
    fn append_to(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.to_bytes());
    }
    /// Decodes a value, or gives `None` for bytes that are not one.
    fn from_bytes(bytes: &[u8]) -> Option<Self>;
}

impl<M: prost::Message + Clone + Debug + Default + PartialEq + 'static> Payload for M {
    fn byte_len(&self) -> usize {
        self.encoded_len()
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.encode_to_vec()
    }

    fn append_to(&self, bytes: &mut Vec<u8>) {
        self.encode(bytes).expect("a vector grows as it needs to");
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Self::decode(bytes).ok()
    }
}

/// Bytes that travel as they are. As a [`Schema`], it lets a client play any game and decode the
/// messages itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Opaque(pub Vec<u8>);

impl Payload for Opaque {
    fn byte_len(&self) -> usize {
        self.0.len()
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.clone()
    }

    fn append_to(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&self.0);
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Some(Self(bytes.to_vec()))
    }
}

impl Schema for Opaque {
    type Command = Self;
    type Event = Self;
    type State = Self;
    type Shared = Self;
    type Player = Self;
}
