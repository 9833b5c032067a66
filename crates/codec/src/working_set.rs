//! The memory that a room's next tick will use.
//!
//! By its next tick a room has gone cold, and following its pointers waits for one cache line after
//! another. With a list of those lines, a host can prefetch them all at once.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::ptr;

const LINE_BYTES: usize = 64;
/// The processor follows a longer span by itself.
const SPAN_BYTES_MAX: usize = 2 << 10;
/// Past this, spans are left out. A large room does much with each line, so it gains little.
const LINES_MAX: usize = 512;

/// A list of cache lines. They are hints and never read through, so a stale one is harmless.
#[derive(Default)]
pub struct WorkingSet {
    /// Each is a run of lines, by their numbers.
    spans: Vec<Range<usize>>,
    lines: usize,
}

impl WorkingSet {
    /// Forgets what was added.
    pub fn clear(&mut self) {
        self.spans.clear();
        self.lines = 0;
    }

    /// Adds a value, but not what it points to.
    #[inline]
    pub fn add<T: ?Sized>(&mut self, value: &T) {
        self.add_span(ptr::from_ref(value).addr(), size_of_val(value));
    }

    /// Adds the memory for `count` items from the start of a buffer, which need not hold them yet.
    #[inline]
    pub fn add_capacity<T>(&mut self, buffer: &[T], count: usize) {
        self.add_span(buffer.as_ptr().addr(), count * size_of::<T>());
    }

    /// Adds a queue's `newest` items, and the memory for the `next`.
    #[inline]
    pub fn add_tail<T>(&mut self, queue: &VecDeque<T>, newest: usize, next: usize) {
        let (front, back) = queue.as_slices();
        let last = if back.is_empty() { front } else { back };
        let tail = &last[last.len().saturating_sub(newest)..];
        self.add_capacity(tail, tail.len() + next);
    }

    /// Adds a map's entries and what they box. `add_inner` adds what each of those points to.
    #[inline]
    pub fn add_map<K, V>(&mut self, map: &BTreeMap<K, Box<V>>, add_inner: impl Fn(&V, &mut Self)) {
        self.add_each(map, |(key, boxed), set| {
            set.add(key);
            set.add(boxed);
            set.add(boxed.as_ref());
            add_inner(boxed, set);
        });
    }

    /// Calls `add` for each item, until the set is full.
    #[inline]
    pub fn add_each<T>(&mut self, items: impl IntoIterator<Item = T>, add: impl Fn(T, &mut Self)) {
        for item in items {
            if self.is_full() {
                return;
            }
            add(item, self);
        }
    }

    /// Starts fetching its lines, and does not wait for them.
    pub fn prefetch(&self) {
        self.spans.iter().cloned().for_each(prefetch_lines);
    }

    /// Starts fetching the list itself, which [`prefetch`](Self::prefetch) would wait for.
    pub fn prefetch_list(&self) {
        prefetch(&self.spans[..]);
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.lines >= LINES_MAX
    }

    #[inline]
    fn add_span(&mut self, address: usize, bytes: usize) {
        if bytes > 0 && !self.is_full() {
            let span = lines_of(address, bytes);
            self.lines += span.len();
            self.spans.push(span);
        }
    }
}

/// Starts fetching a value, but not what it points to.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    prefetch_lines(lines_of(ptr::from_ref(value).addr(), size_of_val(value)));
}

#[inline]
fn lines_of(address: usize, bytes: usize) -> Range<usize> {
    let end = address + bytes.min(SPAN_BYTES_MAX);
    address / LINE_BYTES..end.div_ceil(LINE_BYTES)
}

#[inline]
fn prefetch_lines(lines: Range<usize>) {
    for line in lines {
        branches::prefetch_read_data::<u8, 0>(ptr::without_provenance(line * LINE_BYTES));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers<T>(set: &WorkingSet, value: &T) -> bool {
        let line = ptr::from_ref(value).addr() / LINE_BYTES;
        set.spans.iter().any(|span| span.contains(&line))
    }

    #[test]
    fn the_tail_of_a_queue_has_its_newest_item_wherever_the_ring_has_come_to() {
        let mut queue = VecDeque::from([[0_u8; 256]; 5]);
        queue.reserve(3);
        for _ in 0..2 * queue.capacity() {
            queue.pop_front();
            queue.push_back([0; 256]);
            let mut set = WorkingSet::default();
            set.add_tail(&queue, 1, 0);
            assert!(covers(&set, &queue[4][0]) && covers(&set, &queue[4][255]));
            assert!(!covers(&set, &queue[2][128]));
        }
    }

    #[test]
    fn a_large_room_costs_no_more_than_a_full_set() {
        let items = vec![[0_u8; 100]; 100_000];
        let mut items_left = items.iter();
        let mut set = WorkingSet::default();
        set.add(&items[..]);
        set.add_each(&mut items_left, |item, set| set.add(item));
        assert!(set.lines < LINES_MAX + 3);
        assert!(items.len() - items_left.len() < LINES_MAX);
    }
}
