//! A game's value whose type the engine does not know, encoded only when somebody needs it.

use std::any::Any;
use std::cell::{Cell, OnceCell};
use std::fmt::Debug;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::{ByteBuf, Bytes};
use tickwire_codec::WorkingSet;
use tickwire_wire::{Opaque, Payload};

trait Encode: Any + Debug + Send {
    fn encode(&self, bytes: &mut Vec<u8>);
}

impl<P: Payload> Encode for P {
    fn encode(&self, bytes: &mut Vec<u8>) {
        self.append_to(bytes);
    }
}

pub(crate) struct Synced {
    value: Box<dyn Encode>,
    bytes: OnceCell<Vec<u8>>,
    /// The buffer of an earlier value. It is prefetched with the room, and a new one would not be.
    spare: Cell<Vec<u8>>,
    version: u32,
}

const ONE_TYPE: &str = "a room makes and reads each value as the one type that its schema names";

impl Synced {
    pub fn new(value: impl Payload) -> Self {
        Self {
            value: Box::new(value),
            bytes: OnceCell::new(),
            spare: Cell::default(),
            version: 0,
        }
    }

    /// Decodes a value that has just been read from a checkpoint. Returns false if it is no `P`.
    pub fn retype<P: Payload>(&mut self) -> bool {
        let Some(value) = P::from_bytes(self.bytes()) else {
            return false;
        };
        self.value = Box::new(value);
        true
    }

    pub fn get<P: Payload>(&self) -> &P {
        (&*self.value as &dyn Any).downcast_ref().expect(ONE_TYPE)
    }

    /// Returns whether the value differs from the last.
    pub fn set<P: Payload>(&mut self, value: P) -> bool {
        let held: &mut P = (&mut *self.value as &mut dyn Any)
            .downcast_mut()
            .expect(ONE_TYPE);
        let differs = *held != value;
        if differs {
            *held = value;
            if let Some(bytes) = self.bytes.take() {
                self.spare.set(bytes);
            }
            self.version = self.version.wrapping_add(1);
        }
        differs
    }

    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add(&*self.value);
        set.add(self.bytes.get().map_or(&[][..], Vec::as_slice));
    }

    pub fn as_debug(&self) -> &dyn Debug {
        &*self.value
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.get_or_init(|| {
            let mut bytes = self.spare.take();
            bytes.clear();
            self.value.encode(&mut bytes);
            bytes
        })
    }
}

impl Serialize for Synced {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (self.version, Bytes::new(self.bytes())).serialize(to)
    }
}

/// It stays bytes until it is [retyped](Synced::retype).
impl<'de> Deserialize<'de> for Synced {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let (version, bytes) = <(u32, ByteBuf)>::deserialize(from)?;
        Ok(Self {
            value: Box::new(Opaque::default()),
            bytes: bytes.into_vec().into(),
            spare: Cell::default(),
            version,
        })
    }
}
