//! One player's client, and their credentials.

use std::ffi::c_char;

use tickwire_client::net::{Client, Login};

use crate::error::{Failure, Outcome, guard};
use crate::handle::Registry;
use crate::memory::{Out, OutBytes, check_reserved, optional_text, optional_value, text};
use crate::{TwBuffer, TwResult};

pub(crate) static CLIENTS: Registry<TwClient> = Registry::new("client");

/// One player. It logs in when it first needs to, and renews the login by itself.
pub struct TwClient {
    pub(crate) client: Client,
    /// Changed credentials that did not fit the caller's buffer.
    unsaved: Option<String>,
}

/// Who a client is. Zero it and set one way to log in, or none for a new guest.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TwLogin {
    /// What `tw_client_export_credentials` gave in an earlier run.
    pub credentials: *const c_char,
    /// A guest's secret of 16 to 128 characters.
    pub device_id: *const c_char,
    /// A JWT from one of the gateway's identity providers.
    pub provider_token: *const c_char,
    /// A login that the studio's own backend started.
    pub refresh_token: *const c_char,
    /// An account's name.
    pub name: *const c_char,
    /// Its password.
    pub password: *const c_char,
    /// Makes that account.
    pub create_account: bool,
    /// Leave it zero.
    pub reserved: [u64; 8],
}

pub(crate) unsafe fn read_login(login: TwLogin) -> Outcome<Login> {
    check_reserved(login.reserved)?;
    let by_password = |name| {
        let password = unsafe { text(login.password, "password") }?;
        Ok::<_, Failure>(if login.create_account {
            Login::register(name, password)
        } else {
            Login::password(name, password)
        })
    };
    let ways = unsafe {
        [
            optional_text(login.credentials, "credentials")?
                .map(Login::restore)
                .transpose()?,
            optional_text(login.device_id, "device_id")?.map(Login::device),
            optional_text(login.provider_token, "provider_token")?.map(Login::provider),
            optional_text(login.refresh_token, "refresh_token")?.map(Login::refresh_token),
            optional_text(login.name, "name")?
                .map(by_password)
                .transpose()?,
        ]
    };
    let mut ways = ways.into_iter().flatten();
    match (ways.next(), ways.next()) {
        (_, Some(_)) => Err(Failure::invalid("set only one way to log in")),
        (Some(way), None) => Ok(way),
        (None, None) if login.password.is_null() => Ok(Login::guest()),
        (None, None) => Err(Failure::invalid("a password needs a name")),
    }
}

/// Makes a client of the gateway at an `http://` or `https://` address, or of several that are separated by spaces.
/// `login` is optional: without it the client is a new guest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_create(
    gateways: *const c_char,
    login: *const TwLogin,
    client: *mut *mut TwClient,
) -> TwResult {
    guard(|| unsafe {
        let out = Out::new(client, "client")?;
        let gateways: Vec<_> = text(gateways, "gateways")?.split_whitespace().collect();
        let login =
            optional_value(login).map_or_else(|| Ok(Login::guest()), |login| read_login(login))?;
        let client = without_sigpipe(|| Client::with_gateways(&gateways, login))?;
        out.put(CLIENTS.insert(TwClient {
            client,
            unsaved: None,
        }))
    })
}

/// A write to a connection that the server has closed raises SIGPIPE, which ends a C program. The network thread takes
/// its signal mask from the thread that starts it, so it can be spared without touching the game's own handlers.
#[cfg(unix)]
fn without_sigpipe<T>(start_thread: impl FnOnce() -> T) -> T {
    use nix::sys::signal::{SigSet, SigmaskHow, Signal};

    let before = SigSet::from(Signal::SIGPIPE).thread_swap_mask(SigmaskHow::SIG_BLOCK);
    let started = start_thread();
    _ = before.and_then(|mask| mask.thread_set_mask());
    started
}

#[cfg(not(unix))]
fn without_sigpipe<T>(start_thread: impl FnOnce() -> T) -> T {
    start_thread()
}

/// Frees a client. Its sessions and calls go on until they are destroyed too.
#[unsafe(no_mangle)]
pub extern "C" fn tw_client_destroy(client: *mut TwClient) -> TwResult {
    guard(|| CLIENTS.remove(client))
}

/// Gives the player's id, or `TW_RESULT_NOTHING` before the first login.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_player_id(
    client: *mut TwClient,
    buffer: *mut TwBuffer,
) -> TwResult {
    guard(|| {
        let out = unsafe { OutBytes::new(buffer) }?;
        CLIENTS.with(client, |it| {
            out.fill(it.client.player_id().ok_or(Failure::NOTHING)?)
        })
    })
}

/// Gives what a later run needs to be this player again and to reclaim their seat. Keep it as secret as a password.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_export_credentials(
    client: *mut TwClient,
    buffer: *mut TwBuffer,
) -> TwResult {
    guard(|| {
        let out = unsafe { OutBytes::new(buffer) }?;
        CLIENTS.with(client, |it| out.fill(it.client.export_credentials()))
    })
}

/// The same if they have changed since this last gave them, or else `TW_RESULT_NOTHING`. Call it in each frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_poll_credentials(
    client: *mut TwClient,
    buffer: *mut TwBuffer,
) -> TwResult {
    guard(|| {
        let out = unsafe { OutBytes::new(buffer) }?;
        CLIENTS.with(client, |it| {
            it.unsaved = it.client.poll_credentials().or(it.unsaved.take());
            out.fill(it.unsaved.as_ref().ok_or(Failure::NOTHING)?)?;
            it.unsaved = None;
            Ok(())
        })
    })
}
