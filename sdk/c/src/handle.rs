//! Handles: pointers in name only, which are looked up and never followed.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::TwResult;
use crate::error::{Failure, Outcome};

/// Shared by every registry, so that a handle of one type is never valid as another.
static NEXT_TOKEN: AtomicUsize = AtomicUsize::new(1);

/// The live objects of one type.
pub(crate) struct Registry<T> {
    noun: &'static str,
    objects: Mutex<BTreeMap<usize, Arc<Mutex<T>>>>,
}

impl<T> Registry<T> {
    pub const fn new(noun: &'static str) -> Self {
        Self {
            noun,
            objects: Mutex::new(BTreeMap::new()),
        }
    }

    pub fn insert(&self, object: T) -> *mut T {
        let token = NEXT_TOKEN.fetch_add(1, Ordering::Relaxed);
        self.objects().insert(token, Arc::new(Mutex::new(object)));
        std::ptr::without_provenance_mut(token)
    }

    /// Uses an object. If another thread destroys it meanwhile, it lasts until the use is over.
    pub fn with<R>(&self, handle: *mut T, use_it: impl FnOnce(&mut T) -> Outcome<R>) -> Outcome<R> {
        let object = self
            .objects()
            .get(&handle.addr())
            .cloned()
            .ok_or_else(|| self.unknown(handle))?;
        let broken = |_| {
            Failure::new(
                TwResult::Internal,
                format_args!("an earlier bug broke this {}", self.noun),
            )
        };
        use_it(&mut *object.lock().map_err(broken)?)
    }

    pub fn remove(&self, handle: *mut T) -> Outcome {
        // Dropping it may join the network thread, so the registry is unlocked first.
        let object = self.objects().remove(&handle.addr());
        object.map(drop).ok_or_else(|| self.unknown(handle))
    }

    fn objects(&self) -> MutexGuard<'_, BTreeMap<usize, Arc<Mutex<T>>>> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unknown(&self, handle: *mut T) -> Failure {
        if handle.is_null() {
            Failure::new(
                TwResult::NullPointer,
                format_args!("`{}` is null", self.noun),
            )
        } else {
            Failure::new(
                TwResult::InvalidHandle,
                format_args!("this {} was destroyed, or never was one", self.noun),
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::guard;

    #[test]
    fn an_object_that_panicked_can_only_be_destroyed_and_others_go_on() {
        let registry = Registry::new("counter");
        let broken = registry.insert(0);
        let sound = registry.insert(0);
        assert_eq!(
            guard(|| registry.with(broken, |_| panic!("half-way"))),
            TwResult::Internal
        );
        assert_eq!(
            guard(|| registry.with(broken, |_| Ok(()))),
            TwResult::Internal
        );
        assert_eq!(guard(|| registry.with(sound, |_| Ok(()))), TwResult::Ok);
        assert_eq!(guard(|| registry.remove(broken)), TwResult::Ok);
    }
}
