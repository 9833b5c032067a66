//! A share of something for each address.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use tokio::sync::Semaphore;

use super::Subscriber;

/// A semaphore for each address, which lasts for as long as anyone holds it or waits for it.
pub struct AddressSemaphores {
    permits: usize,
    semaphores: Mutex<HashMap<Subscriber, Weak<Semaphore>>>,
}

impl AddressSemaphores {
    pub fn new(permits: usize) -> Self {
        Self {
            permits,
            semaphores: Mutex::default(),
        }
    }

    pub fn of(&self, subscriber: Subscriber) -> Arc<Semaphore> {
        let mut semaphores = crate::lock(&self.semaphores);
        if let Some(semaphore) = semaphores.get(&subscriber).and_then(Weak::upgrade) {
            return semaphore;
        }
        if semaphores.len() == semaphores.capacity() {
            semaphores.retain(|_, semaphore| semaphore.strong_count() > 0);
            // With room for as many again, sweeps cost a constant for each address.
            let in_use = semaphores.len();
            semaphores.reserve(in_use);
        }
        let semaphore = Arc::new(Semaphore::new(self.permits));
        semaphores.insert(subscriber, Arc::downgrade(&semaphore));
        semaphore
    }
}

#[cfg(test)]
mod tests {
    use std::net::{IpAddr, Ipv4Addr};

    use super::*;

    #[test]
    fn only_addresses_in_use_are_remembered() {
        let address = |number| Subscriber::from(IpAddr::from(Ipv4Addr::from_bits(number)));
        let semaphores = AddressSemaphores::new(1);
        let _held = semaphores.of(address(0)).try_acquire_owned().unwrap();
        for number in 1..10_000 {
            assert!(semaphores.of(address(number)).try_acquire().is_ok());
        }
        assert!(semaphores.of(address(0)).try_acquire().is_err());
        assert!(crate::lock(&semaphores.semaphores).len() < 100);
    }
}
