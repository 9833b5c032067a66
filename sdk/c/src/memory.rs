//! Reading and writing the caller's memory. No other module follows a pointer.
//!
//! Each unsafe function here needs a pointer that is null, or valid until the exported function returns.

use std::ffi::{CStr, c_char};
use std::ptr::NonNull;

use crate::TwResult;
use crate::error::{Failure, Outcome};

/// Your memory, for the library to copy bytes or text into. A NUL is added, so it needs `length + 1` bytes.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TwBuffer {
    /// Where to write. With a capacity of 0 it may be null, to ask for the length.
    pub data: *mut u8,
    /// How many bytes fit there.
    pub capacity: usize,
    /// Set by the library, even when the buffer is too small. It does not count the NUL.
    pub length: usize,
}

fn null(name: &str) -> Failure {
    Failure::new(TwResult::NullPointer, format_args!("`{name}` is null"))
}

pub(crate) unsafe fn optional_value<T: Copy>(pointer: *const T) -> Option<T> {
    (!pointer.is_null()).then(|| unsafe { pointer.read() })
}

pub(crate) unsafe fn value<T: Copy>(pointer: *const T, name: &str) -> Outcome<T> {
    unsafe { optional_value(pointer) }.ok_or_else(|| null(name))
}

pub(crate) unsafe fn optional_text<'a>(
    pointer: *const c_char,
    name: &str,
) -> Outcome<Option<&'a str>> {
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose()
        .map_err(|error| Failure::new(TwResult::InvalidUtf8, format_args!("`{name}`: {error}")))
}

pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    unsafe { optional_text(pointer, name) }?.ok_or_else(|| null(name))
}

pub(crate) unsafe fn slice<'a, T>(
    pointer: *const T,
    length: usize,
    name: &str,
) -> Outcome<&'a [T]> {
    /// Far above any message. It catches a negative length before it is copied.
    const MAX_LENGTH: usize = 1 << 20;
    match length {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(null(name)),
        1..=MAX_LENGTH => Ok(unsafe { std::slice::from_raw_parts(pointer, length) }),
        _ => Err(Failure::invalid(format_args!("`{name}` is too long"))),
    }
}

/// Refuses a field that a later header has named, which this library would otherwise ignore without a word.
pub(crate) fn check_reserved<T: Default + PartialEq>(reserved: T) -> Outcome {
    let unknown =
        || Failure::invalid("`reserved` is not zero: zero the struct, or load a newer library");
    (reserved == T::default()).then_some(()).ok_or_else(unknown)
}

/// Somewhere to put a value. Make it before doing anything, so that a null pointer changes nothing.
pub(crate) struct Out<T>(Option<NonNull<T>>);

impl<T> Out<T> {
    pub unsafe fn new(pointer: *mut T, name: &str) -> Outcome<Self> {
        Ok(Self(Some(NonNull::new(pointer).ok_or_else(|| null(name))?)))
    }

    pub unsafe fn optional(pointer: *mut T) -> Self {
        Self(NonNull::new(pointer))
    }

    pub fn put(self, value: T) -> Outcome {
        if let Some(pointer) = self.0 {
            unsafe { pointer.write(value) };
        }
        Ok(())
    }
}

/// Somewhere to put a list, and its length.
pub(crate) struct OutArray<T> {
    start: *mut T,
    capacity: usize,
    count: Out<usize>,
}

impl<T> OutArray<T> {
    pub unsafe fn new(
        start: *mut T,
        capacity: usize,
        count: *mut usize,
        name: &str,
    ) -> Outcome<Self> {
        if start.is_null() && capacity > 0 {
            return Err(null(name));
        }
        Ok(Self {
            start,
            capacity,
            count: unsafe { Out::new(count, "count") }?,
        })
    }

    pub fn fill(self, items: impl Iterator<Item = T>) -> Outcome {
        let mut count = 0;
        for item in items {
            if count < self.capacity {
                unsafe { self.start.add(count).write(item) };
            }
            count += 1;
        }
        self.count.put(count)?;
        fits(count, self.capacity, "items")
    }
}

/// A [`TwBuffer`] to copy into.
pub(crate) struct OutBytes(OutArray<u8>);

impl OutBytes {
    pub unsafe fn new(buffer: *mut TwBuffer) -> Outcome<Self> {
        if buffer.is_null() {
            return Err(null("buffer"));
        }
        // The caller need not have set `length`, so the struct is not read whole.
        unsafe {
            OutArray::new(
                (*buffer).data,
                (*buffer).capacity,
                &raw mut (*buffer).length,
                "buffer.data",
            )
        }
        .map(Self)
    }

    pub fn fill(self, bytes: impl AsRef<[u8]>) -> Outcome {
        let (
            OutArray {
                start,
                capacity,
                count,
            },
            bytes,
        ) = (self.0, bytes.as_ref());
        count.put(bytes.len())?;
        fits(bytes.len() + 1, capacity, "bytes")?;
        unsafe {
            start.copy_from(bytes.as_ptr(), bytes.len());
            start.add(bytes.len()).write(0);
        }
        Ok(())
    }
}

fn fits(needed: usize, capacity: usize, unit: &str) -> Outcome {
    let too_small = || {
        Failure::new(
            TwResult::BufferTooSmall,
            format_args!("{needed} {unit} do not fit in {capacity}"),
        )
    };
    (needed <= capacity).then_some(()).ok_or_else(too_small)
}
