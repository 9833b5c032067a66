//! Reading the library's JSON answers, for callers that have no parser.

use std::ffi::c_char;

use serde_json::Value;
use tickwire_proto::json::{parse, parse_object};

use crate::error::{Failure, Outcome, guard};
use crate::memory::{Out, OutBytes, text};
use crate::{TwBuffer, TwResult};

pub(crate) fn object(json: &str, name: &str) -> Outcome<Value> {
    let object = parse_object(json).map(Value::Object);
    object.map_err(|error| Failure::invalid(format_args!("`{name}` is not a JSON object: {error}")))
}

unsafe fn find(json: *const c_char, pointer: *const c_char) -> Outcome<Value> {
    let (json, pointer) = unsafe { (text(json, "json")?, text(pointer, "pointer")?) };
    if !pointer.is_empty() && !pointer.starts_with('/') {
        return Err(Failure::invalid("a JSON pointer is empty or starts with `/`"));
    }
    let mut document = parse(json).map_err(|error| Failure::invalid(format_args!("`json`: {error}")))?;
    document.pointer_mut(pointer).map(Value::take).filter(|value| !value.is_null()).ok_or(Failure::NOTHING)
}

/// Gives the value at a JSON pointer such as `/members/0/name`: a string as its text, and anything else as JSON.
/// A value that is missing or null is `TW_RESULT_NOTHING`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_json_get(json: *const c_char, pointer: *const c_char, buffer: *mut TwBuffer) -> TwResult {
    guard(|| unsafe {
        let out = OutBytes::new(buffer)?;
        match find(json, pointer)? {
            Value::String(text) => out.fill(text),
            other => out.fill(other.to_string()),
        }
    })
}

/// Gives the length of the array at a JSON pointer, or `TW_RESULT_NOTHING` if no array is there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_json_count(json: *const c_char, pointer: *const c_char, count: *mut usize) -> TwResult {
    guard(|| unsafe { Out::new(count, "count")?.put(find(json, pointer)?.as_array().ok_or(Failure::NOTHING)?.len()) })
}
