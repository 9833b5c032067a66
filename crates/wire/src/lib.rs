//! What both ends of a Tickwire connection share: sealing, acks, the reliable stream and the snapshot codec.

pub mod datagram;
