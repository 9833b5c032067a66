//! The memory that a room's next tick will use.
//!
//! By its next tick a room has gone cold, and following its pointers waits for one cache line after
//! another. With a list of those lines, a host can prefetch them ahead of the tick.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr;

const LINE_BYTES: usize = 64;
/// The processor follows a longer span by itself.
const SPAN_BYTES_MAX: usize = 2 << 10;
/// Past this, spans are left out. A large room does much with each line, so it gains little.
const LINES_MAX: usize = 512;
/// About as many as a processor fetches at once.
const LINES_PER_STEP: usize = 24;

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

/// Fetches a [`WorkingSet`] in steps, between other work. A processor that is asked for all of it
/// at once waits, or drops a part.
#[derive(Default)]
pub struct Prefetcher {
    set: WorkingSet,
    next_span: usize,
}

impl Prefetcher {
    /// Asks for the rest of its set, gives that back, and takes on the next.
    pub fn replace(&mut self, next: WorkingSet) -> WorkingSet {
        self.fetch(usize::MAX);
        self.next_span = 0;
        std::mem::replace(&mut self.set, next)
    }

    /// Asks for the next few lines.
    pub fn step(&mut self) {
        self.fetch(LINES_PER_STEP);
    }

    fn fetch(&mut self, lines: usize) {
        let mut fetched = 0;
        while fetched < lines
            && let Some(span) = self.set.spans.get(self.next_span)
        {
            prefetch_lines(span.clone());
            fetched += span.len();
            self.next_span += 1;
        }
    }
}

/// Starts fetching a value, but not what it points to.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    prefetch_lines(lines_of(ptr::from_ref(value).addr(), size_of_val(value)));
}

/// Starts fetching a buffer, with the space that it has yet to use.
#[inline]
pub fn prefetch_capacity<T>(buffer: &Vec<T>) {
    let bytes = buffer.capacity() * size_of::<T>();
    prefetch_lines(lines_of(buffer.as_ptr().addr(), bytes));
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

    #[test]
    fn a_prefetcher_goes_through_a_set_in_steps_and_gives_it_back_whole() {
        #[repr(align(64))]
        struct Line(#[expect(dead_code)] u8);
        let lines: Vec<_> = (0..LINES_PER_STEP + 5).map(|_| Line(0)).collect();
        let mut set = WorkingSet::default();
        set.add_each(&lines, |line, set| set.add(line));
        let spans = set.spans.clone();
        let mut prefetcher = Prefetcher::default();
        prefetcher.replace(set);
        let progress = [(); 3].map(|()| {
            prefetcher.step();
            prefetcher.next_span
        });
        assert_eq!(progress, [LINES_PER_STEP, lines.len(), lines.len()]);
        assert_eq!(prefetcher.replace(WorkingSet::default()).spans, spans);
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
