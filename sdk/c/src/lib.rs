//! Tickwire's client, for C and any language that can call it.
//!
//! Results. Every function that can fail returns a `TwResult`. A negative one is an error, which
//! `tw_last_error_message` explains, and the call has changed nothing. No panic crosses the boundary.
//!
//! Handles. A `TwClient`, `TwSession`, `TwCall` or `TwDocument` is yours until you destroy it, in any order. A handle is
//! a token that is looked up and never given out twice, so using one that was destroyed is an error and not a crash.
//!
//! Memory. The library keeps no pointer that you pass, and gives you none to free: it copies into your `TwBuffer` or
//! array. A pointer that is not null must be valid for what the function reads or writes. Text is UTF-8 and ends with a
//! NUL. A null pointer is an error unless it is called optional or its length is 0.
//!
//! Threads. Any function may be called from any thread; calls on one handle take turns. None waits for the network, and
//! there are no callbacks. One background thread serves every client, and is joined when the last handle is destroyed.
//!
//! Growth. Later versions add functions and enum values, and name parts of the `reserved` fields, so no struct changes
//! its size. Zero each struct that you pass in, and expect enum values that you do not know.
//!
//! Units. Metres, radians and seconds. A seat, entity or command key of 0 stands for none.
//!
//! ```
//! use std::ptr::{null, null_mut};
//! use tickwire_c::*;
//!
//! let mut client = null_mut();
//! assert_eq!(unsafe { tw_client_create(c"http://127.0.0.1:8080".as_ptr(), null(), &mut client) }, TwResult::Ok);
//! assert_eq!(tw_client_destroy(client), TwResult::Ok);
//! assert_eq!(tw_client_destroy(client), TwResult::InvalidHandle);
//! ```

#![allow(unsafe_code, reason = "C hands over raw pointers")]
#![allow(
    clippy::missing_safety_doc,
    reason = "one contract, under Memory above, covers every function"
)]

mod calls;
mod client;
mod entities;
mod error;
mod events;
mod handle;
mod json;
mod memory;
mod predicted;
mod relay;
mod relay_audiences;
mod room;
mod session;
mod simulated;
mod status;
mod teams;

pub use calls::*;
pub use client::*;
pub use entities::*;
pub use error::{TwResult, tw_last_error_code, tw_last_error_message};
pub use events::*;
pub use json::*;
pub use memory::TwBuffer;
pub use predicted::*;
pub use relay::*;
pub use relay_audiences::*;
pub use room::*;
pub use session::*;
pub use simulated::*;
pub use status::*;
pub use teams::*;

/// Rises whenever a layout, a signature or a meaning changes. What is only added does not raise it.
pub const TW_ABI_VERSION: u32 = 1;

/// The `TW_ABI_VERSION` of the library that was loaded. If it is not the header's, call nothing else.
#[unsafe(no_mangle)]
pub extern "C" fn tw_abi_version() -> u32 {
    TW_ABI_VERSION
}
