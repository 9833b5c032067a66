//! Reading the library's JSON answers, for callers that have no parser.

use std::ffi::c_char;

use serde_json::Value;
use tickwire_proto::json::{parse, parse_object};

use crate::error::{Failure, Outcome, guard};
use crate::handle::Registry;
use crate::memory::{Out, OutBytes, text};
use crate::{TwBuffer, TwResult};

static DOCUMENTS: Registry<TwDocument> = Registry::new("document");

/// JSON that has been parsed, so that reading many of its values parses it only once.
pub struct TwDocument {
    root: Value,
}

impl TwDocument {
    fn parse(json: &str) -> Outcome<Self> {
        let root =
            parse(json).map_err(|error| Failure::invalid(format_args!("`json`: {error}")))?;
        Ok(Self { root })
    }

    fn find(&self, pointer: &str) -> Outcome<&Value> {
        if !pointer.is_empty() && !pointer.starts_with('/') {
            return Err(Failure::invalid(
                "a JSON pointer is empty or starts with `/`",
            ));
        }
        self.root
            .pointer(pointer)
            .filter(|value| !value.is_null())
            .ok_or(Failure::NOTHING)
    }

    fn get(&self, pointer: &str) -> Outcome<String> {
        Ok(match self.find(pointer)? {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        })
    }

    fn count(&self, pointer: &str) -> Outcome<usize> {
        Ok(self
            .find(pointer)?
            .as_array()
            .ok_or(Failure::NOTHING)?
            .len())
    }
}

pub(crate) fn object(json: &str, name: &str) -> Outcome<Value> {
    let object = parse_object(json).map(Value::Object);
    object.map_err(|error| Failure::invalid(format_args!("`{name}` is not a JSON object: {error}")))
}

/// Gives the value at a JSON pointer such as `/members/0/name`: a string as its text, and anything else as JSON.
/// A value that is missing or null is `TW_RESULT_NOTHING`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_json_get(
    json: *const c_char,
    pointer: *const c_char,
    buffer: *mut TwBuffer,
) -> TwResult {
    guard(|| unsafe {
        let out = OutBytes::new(buffer)?;
        out.fill(TwDocument::parse(text(json, "json")?)?.get(text(pointer, "pointer")?)?)
    })
}

/// Gives the length of the array at a JSON pointer, or `TW_RESULT_NOTHING` if no array is there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_json_count(
    json: *const c_char,
    pointer: *const c_char,
    count: *mut usize,
) -> TwResult {
    guard(|| unsafe {
        let out = Out::new(count, "count")?;
        out.put(TwDocument::parse(text(json, "json")?)?.count(text(pointer, "pointer")?)?)
    })
}

/// Parses JSON once, where `tw_json_get` parses it at each call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_document_create(
    json: *const c_char,
    document: *mut *mut TwDocument,
) -> TwResult {
    guard(|| unsafe {
        let out = Out::new(document, "document")?;
        out.put(DOCUMENTS.insert(TwDocument::parse(text(json, "json")?)?))
    })
}

/// As `tw_json_get`, in a document.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_document_get(
    document: *mut TwDocument,
    pointer: *const c_char,
    buffer: *mut TwBuffer,
) -> TwResult {
    guard(|| unsafe {
        let out = OutBytes::new(buffer)?;
        let pointer = text(pointer, "pointer")?;
        out.fill(DOCUMENTS.with(document, |document| document.get(pointer))?)
    })
}

/// As `tw_json_count`, in a document.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_document_count(
    document: *mut TwDocument,
    pointer: *const c_char,
    count: *mut usize,
) -> TwResult {
    guard(|| unsafe {
        let out = Out::new(count, "count")?;
        let pointer = text(pointer, "pointer")?;
        out.put(DOCUMENTS.with(document, |document| document.count(pointer))?)
    })
}

/// Frees a document.
#[unsafe(no_mangle)]
pub extern "C" fn tw_document_destroy(document: *mut TwDocument) -> TwResult {
    guard(|| DOCUMENTS.remove(document))
}
