//! Results, their messages, and the boundary that no panic crosses.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tickwire_client::{SendError, net};

/// How a call went. Negative values are errors.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TwResult {
    /// It was done.
    Ok = 0,
    /// There is no such thing, or none yet, and nothing was written.
    Nothing = 1,
    /// A pointer that is needed was null.
    NullPointer = -1,
    /// The handle was destroyed, or never was one.
    InvalidHandle = -2,
    /// Text was not UTF-8.
    InvalidUtf8 = -3,
    /// An argument makes no sense, is out of range or is too long.
    InvalidArgument = -4,
    /// The buffer or array is too small. Its length or count now says what is needed, and nothing was consumed.
    BufferTooSmall = -5,
    /// The session has not reached its room, or its clock is not synced yet.
    NotReady = -6,
    /// The entity is unknown, or somebody else moves it.
    NotOwned = -7,
    /// Too much is waiting to be sent. Try again later.
    Backlogged = -8,
    /// The gateway said no, and its code says why.
    Refused = -9,
    /// No gateway answered. The call can be repeated.
    Unreachable = -10,
    /// The login has ended, or the device has been shut out. Ask the player for a credential, and sign in.
    LoggedOut = -11,
    /// The session is over.
    SessionEnded = -12,
    /// What the server sent cannot be read.
    BadReply = -13,
    /// Something failed on this device, such as starting a thread.
    System = -14,
    /// A bug in the library. Destroy the handle.
    Internal = -15,
}

/// A result other than `Ok`.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    result: TwResult,
    message: String,
    code: String,
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    pub const NOTHING: Self = Self {
        result: TwResult::Nothing,
        message: String::new(),
        code: String::new(),
    };

    pub fn new(result: TwResult, message: impl Display) -> Self {
        Self {
            result,
            message: message.to_string(),
            code: String::new(),
        }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(TwResult::InvalidArgument, message)
    }

    pub fn with_code_of(self, error: &net::Error) -> Self {
        match error {
            net::Error::Refused(problem) => self.with_code(problem.code_text()),
            net::Error::LoggedOut => self.with_code("sign_in_required"),
            net::Error::OtherAccount => self.with_code("other_account"),
            _ => self,
        }
    }

    pub fn with_code(self, code: &str) -> Self {
        Self {
            code: code.into(),
            ..self
        }
    }
}

impl From<net::Error> for Failure {
    fn from(error: net::Error) -> Self {
        let result = match error {
            net::Error::Refused(_) => TwResult::Refused,
            net::Error::Unreachable(_) => TwResult::Unreachable,
            net::Error::LoggedOut => TwResult::LoggedOut,
            net::Error::BadReply(_) => TwResult::BadReply,
            net::Error::BadArgument(_) | net::Error::OtherAccount => TwResult::InvalidArgument,
            _ => TwResult::System,
        };
        Self::new(result, &error).with_code_of(&error)
    }
}

impl From<SendError> for Failure {
    fn from(error: SendError) -> Self {
        let result = match error {
            SendError::NotReady => TwResult::NotReady,
            SendError::NotOwned(_) => TwResult::NotOwned,
            SendError::Backlogged => TwResult::Backlogged,
            _ => TwResult::InvalidArgument,
        };
        Self::new(result, error)
    }
}

#[derive(Default)]
struct LastError {
    message: CString,
    code: CString,
}

thread_local! {
    static LAST_ERROR: RefCell<LastError> = RefCell::default();
}

/// Runs the body of an exported function.
pub(crate) fn guard(body: impl FnOnce() -> Outcome) -> TwResult {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<&str>()
            .copied()
            .or(panic.downcast_ref::<String>().map(String::as_str));
        Err(Failure::new(
            TwResult::Internal,
            format_args!("a bug in Tickwire: {}", text.unwrap_or("a panic")),
        ))
    });
    let Err(Failure {
        result,
        message,
        code,
    }) = outcome
    else {
        return TwResult::Ok;
    };
    if result != TwResult::Nothing {
        let [message, code] =
            [message, code].map(|text| CString::new(text.replace('\0', " ")).unwrap_or_default());
        // A thread that is exiting has nowhere to keep it.
        _ = LAST_ERROR.try_with(|last| last.replace(LastError { message, code }));
    }
    result
}

fn last_error(part: fn(&LastError) -> &CString) -> *const c_char {
    LAST_ERROR
        .try_with(|last| part(&last.borrow()).as_ptr())
        .unwrap_or(c"".as_ptr())
}

/// What this thread's last error was, for people. It is never null, and lasts until this thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn tw_last_error_message() -> *const c_char {
    last_error(|last| &last.message)
}

/// The gateway's stable code for that error, such as `room_full`, or empty. It lasts as long as the message.
#[unsafe(no_mangle)]
pub extern "C" fn tw_last_error_code() -> *const c_char {
    last_error(|last| &last.code)
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_text() {
        assert_eq!(
            guard(|| panic!("lost\0{}", "count".len())),
            TwResult::Internal
        );
        assert_eq!(guard(|| Err(Failure::NOTHING)), TwResult::Nothing);
        assert_eq!(
            unsafe { CStr::from_ptr(tw_last_error_message()) },
            c"a bug in Tickwire: lost 5"
        );
    }
}
