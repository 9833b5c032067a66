//! A queue that is one slice, and that starts at the same memory again whenever it empties.

use crate::WorkingSet;

pub(crate) struct Fifo<T> {
    /// The first `taken` are gone.
    items: Vec<T>,
    taken: usize,
}

impl<T> Default for Fifo<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            taken: 0,
        }
    }
}

impl<T> Fifo<T> {
    /// Oldest first.
    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items[self.taken..]
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        self.items.push(item);
    }

    #[inline]
    pub fn newest_mut(&mut self) -> Option<&mut T> {
        self.items[self.taken..].last_mut()
    }

    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add_capacity(&self.items, self.items.capacity());
    }

    pub fn drop_newest(&mut self, count: usize) {
        self.items.truncate(self.items.len() - count);
    }

    /// What is left moves down only when it is the smaller part, so each item moves once on
    /// average.
    #[inline]
    pub fn drop_oldest(&mut self, count: usize) {
        self.taken += count;
        if self.taken == self.items.len() {
            self.items.clear();
            self.taken = 0;
        } else if 2 * self.taken >= self.items.len() {
            self.items.drain(..std::mem::take(&mut self.taken));
        }
    }
}
