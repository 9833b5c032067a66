//! Calls to the gateway: the account, saved data, parties and lists of rooms.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use tickwire_client::net::{BoardQuery, Client, Pending};

use crate::client::{CLIENTS, read_login};
use crate::error::{Failure, Outcome, guard};
use crate::handle::Registry;
use crate::json::object;
use crate::memory::{Out, OutBytes, check_reserved, optional_text, optional_value, text, value};
use crate::{TwBuffer, TwClient, TwLogin, TwResult};

static CALLS: Registry<TwCall> = Registry::new("call");

/// A call to the gateway that is under way. Poll it for its answer, which is JSON, and then destroy it.
pub struct TwCall {
    poll: Box<dyn FnMut() -> Option<Outcome<String>> + Send>,
    answer: Option<Outcome<String>>,
}

impl TwCall {
    fn new<T: Send + 'static, J: Serialize + 'static>(
        pending: Pending<T>,
        shape: fn(T) -> J,
    ) -> Self {
        Self::of_text(pending, move |answer| json!(shape(answer)).to_string())
    }

    fn of_text<T: Send + 'static>(
        mut pending: Pending<T>,
        to_json: impl Fn(T) -> String + Send + 'static,
    ) -> Self {
        let poll = move || Some(pending.poll_answer()?.map(&to_json).map_err(Failure::from));
        Self {
            poll: Box::new(poll),
            answer: None,
        }
    }
}

impl<T: Serialize + Send + 'static> From<Pending<T>> for TwCall {
    fn from(pending: Pending<T>) -> Self {
        Self::new(pending, |answer| answer)
    }
}

unsafe fn start<C: Into<TwCall>>(
    client: *mut TwClient,
    call: *mut *mut TwCall,
    begin: impl FnOnce(&Client) -> Outcome<C>,
) -> TwResult {
    guard(|| {
        let out = unsafe { Out::new(call, "call") }?;
        out.put(CALLS.insert(CLIENTS.with(client, |it| begin(&it.client))?.into()))
    })
}

/// Gives `TW_RESULT_NOTHING` while the call is under way, and then its answer or its error, as often as it is asked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_call_poll(call: *mut TwCall, buffer: *mut TwBuffer) -> TwResult {
    guard(|| {
        let out = unsafe { OutBytes::new(buffer) }?;
        CALLS.with(call, |call| {
            call.answer = call.answer.take().or_else(&mut call.poll);
            out.fill(
                call.answer
                    .as_ref()
                    .ok_or(Failure::NOTHING)?
                    .as_ref()
                    .map_err(Failure::clone)?,
            )
        })
    })
}

/// Frees a call. One that is still under way may take effect all the same.
#[unsafe(no_mangle)]
pub extern "C" fn tw_call_destroy(call: *mut TwCall) -> TwResult {
    guard(|| CALLS.remove(call))
}

/// Logs in now, and not at the first call that needs it. Answers `{player_id}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_log_in(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe {
        start(client, call, |it| {
            Ok(TwCall::new(it.log_in(), |id| json!({ "player_id": id })))
        })
    }
}

/// Shows a credential for this player, after `TW_RESULT_LOGGED_OUT` or the code `recent_login_required`. Answers
/// `{player_id}`, and the call that failed can then be repeated. Another player's fails with the code `other_account`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_sign_in(
    client: *mut TwClient,
    login: *const TwLogin,
    call: *mut *mut TwCall,
) -> TwResult {
    let begin = |it: &Client| {
        let login = unsafe { optional_value(login) }
            .ok_or(Failure::new(TwResult::NullPointer, "`login` is null"))?;
        let login = unsafe { read_login(login) }?;
        Ok(TwCall::new(
            it.sign_in(login),
            |id| json!({ "player_id": id }),
        ))
    };
    unsafe { start(client, call, begin) }
}

/// Answers `{player_id, name, identities, ratings}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_profile(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe { start(client, call, |it| Ok(it.profile())) }
}

/// Gives a guest a name and password, so that the account survives the loss of this device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_add_password(
    client: *mut TwClient,
    name: *const c_char,
    password: *const c_char,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe {
        start(client, call, |it| {
            Ok(it.add_password(text(name, "name")?, text(password, "password")?))
        })
    }
}

/// Lets the holder of this identity provider's JWT log in to the account.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_add_provider(
    client: *mut TwClient,
    token: *const c_char,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe {
        start(
            client,
            call,
            |it| Ok(it.add_provider(text(token, "token")?)),
        )
    }
}

/// Lets this device log in to the account by itself, or lets it back in after it was shut out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_add_device(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe { start(client, call, |it| Ok(it.add_device())) }
}

/// Removes a way in, such as a lost phone, by its `id` among the profile's `identities`. The logins that it made end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_remove_identity(
    client: *mut TwClient,
    id: *const c_char,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe { start(client, call, |it| Ok(it.remove_identity(text(id, "id")?))) }
}

/// Changes the password, which ends every login and its session, and shuts out every other device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_change_password(
    client: *mut TwClient,
    current: *const c_char,
    replacement: *const c_char,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe {
        start(client, call, |it| {
            Ok(it.change_password(text(current, "current")?, text(replacement, "replacement")?))
        })
    }
}

/// Ends the login and forgets the credentials. A guest who has added no other identity cannot come back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_log_out(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe { start(client, call, |it| Ok(it.log_out())) }
}

/// Answers with all that is stored about the account, as one object for the player to keep.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_export_account(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    let begin = |it: &Client| Ok(TwCall::of_text(it.export_account(), |text| text));
    unsafe { start(client, call, begin) }
}

/// Deletes the account and all that is stored about it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_delete_account(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe { start(client, call, |it| Ok(it.delete_account())) }
}

/// Answers `{version, client, server}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_saved_data(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe { start(client, call, |it| Ok(it.saved_data())) }
}

/// Replaces the client's part with a JSON object and answers the same, or fails with the code `version_conflict`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_save_data(
    client: *mut TwClient,
    version: u64,
    json: *const c_char,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe {
        start(client, call, |it| {
            Ok(it.save_data(version, object(text(json, "json")?, "json")?))
        })
    }
}

/// Answers `{items, next_cursor}` with the player's matches, newest first. `cursor` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_matches(
    client: *mut TwClient,
    cursor: *const c_char,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe {
        start(client, call, |it| {
            Ok(it.matches(optional_text(cursor, "cursor")?))
        })
    }
}

/// Answers `{mode, season, started_at, ends_at, boards: [{name, lower_is_better, season, entries, next_cursor}]}`
/// with the top of one board, or of each. `board` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_leaderboards(
    client: *mut TwClient,
    mode: *const c_char,
    board: *const c_char,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe {
        start(client, call, |it| {
            Ok(it.leaderboards(text(mode, "mode")?, optional_text(board, "board")?))
        })
    }
}

/// Which part of which leaderboards to read. Zero it, and set the mode and whatever else is wanted.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TwBoardQuery {
    /// The mode's name.
    pub mode: *const c_char,
    /// Only the board of this name.
    pub board: *const c_char,
    /// A player's id, for the entries with theirs in the middle. A board that they are not on has none.
    pub around: *const c_char,
    /// A board's `next_cursor`, which stands in for `board`, `around` and `season`.
    pub cursor: *const c_char,
    /// Counted from 1, or 0 for the current one.
    pub season: u32,
    /// How many entries of each board, up to 100, or 0 for ten.
    pub limit: u32,
    /// Leave it zero.
    pub reserved: [u64; 8],
}

unsafe fn read_board_query(given: TwBoardQuery) -> Outcome<BoardQuery> {
    check_reserved(given.reserved)?;
    let mut query = BoardQuery::mode(unsafe { text(given.mode, "mode") }?);
    if let Some(board) = unsafe { optional_text(given.board, "board") }? {
        query = query.board(board);
    }
    if let Some(player_id) = unsafe { optional_text(given.around, "around") }? {
        query = query.around(player_id);
    }
    if let Some(cursor) = unsafe { optional_text(given.cursor, "cursor") }? {
        query = query.cursor(cursor);
    }
    if given.season > 0 {
        query = query.season(given.season);
    }
    if given.limit > 0 {
        query = query.limit(given.limit);
    }
    Ok(query)
}

/// Answers the same for a later page, a past season, or the entries around a player. It needs no login.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_query_leaderboards(
    client: *mut TwClient,
    query: *const TwBoardQuery,
    call: *mut *mut TwCall,
) -> TwResult {
    let begin = |it: &Client| {
        let query = unsafe { read_board_query(value(query, "query")?) }?;
        Ok(it.query_leaderboards(query))
    };
    unsafe { start(client, call, begin) }
}

/// Answers `{modes, regions}`: what the fleet offers now. It needs no login.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_catalog(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe { start(client, call, |it| Ok(it.catalog())) }
}

/// Answers an object with the milliseconds to each region, for `TwJoin.pings_json`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_measure_pings(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe {
        start(client, call, |it| {
            Ok(TwCall::new(it.measure_pings(), in_milliseconds))
        })
    }
}

/// Answers `{items, next_cursor}` with the public rooms that take players. `mode` and `cursor` are optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_open_rooms(
    client: *mut TwClient,
    mode: *const c_char,
    cursor: *const c_char,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe {
        start(client, call, |it| {
            Ok(it.open_rooms(
                optional_text(mode, "mode")?,
                optional_text(cursor, "cursor")?,
            ))
        })
    }
}

/// Makes a party that this player leads, unless they are in one. Answers `{code, leader, members, removed}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_create_party(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe { start(client, call, |it| Ok(it.create_party())) }
}

/// Joins the party with this code, leaves any other, and answers the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_join_party(
    client: *mut TwClient,
    code: *const c_char,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe { start(client, call, |it| Ok(it.join_party(text(code, "code")?))) }
}

/// Answers the same for the player's party.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_party(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe { start(client, call, |it| Ok(it.party())) }
}

/// Leaves the party.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_leave_party(
    client: *mut TwClient,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe { start(client, call, |it| Ok(it.leave_party())) }
}

/// Removes a member from the party that this player leads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_remove_from_party(
    client: *mut TwClient,
    player_id: *const c_char,
    call: *mut *mut TwCall,
) -> TwResult {
    unsafe {
        start(client, call, |it| {
            Ok(it.remove_from_party(text(player_id, "player_id")?))
        })
    }
}

fn in_milliseconds(pings: BTreeMap<String, Duration>) -> BTreeMap<String, u64> {
    pings
        .into_iter()
        .map(|(region, ping)| (region, ping.as_millis() as u64))
        .collect()
}
