//! Hashing passwords, with the cores shared fairly between addresses.

use std::{sync::Arc, time::Duration};

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use tokio::{
    sync::{AcquireError, Semaphore},
    time::timeout,
};

use crate::{
    limits::{AddressSemaphores, Subscriber},
    problem::{Code, Problem, Result, check_text},
    text,
};

/// A hash that cannot start within this time is refused with 503.
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs Argon2id off the async threads, on at most half the cores, since each hash takes 19 MiB and
/// a core.
pub struct Hasher {
    cores: Arc<Semaphore>,
    /// An address has no more hashes in line for the cores than there are cores, so addresses take
    /// turns.
    turns: AddressSemaphores,
}

impl Hasher {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .div_ceil(2);
        Self {
            cores: Arc::new(Semaphore::new(cores)),
            turns: AddressSemaphores::new(cores),
        }
    }

    pub(super) async fn hash(&self, typed: &str, from: Subscriber) -> Result<String> {
        let password = text::without_variants(typed);
        check_text("password", &password, 8, 256)?;
        let hash = self
            .run(from, move || {
                Argon2::default().hash_password(password.as_bytes())
            })
            .await?;
        Ok(hash.map_err(Problem::internal)?.to_string())
    }

    /// Takes as long without a hash as with one that does not match.
    pub(super) async fn verifies(
        &self,
        typed: &str,
        hash: Option<&str>,
        from: Subscriber,
    ) -> Result<bool> {
        let forms = text::password_forms(typed);
        let hash = hash
            .map(PasswordHash::new)
            .transpose()
            .map_err(Problem::internal)?;
        let is_right = move |password: &String| match &hash {
            Some(hash) => Argon2::default()
                .verify_password(password.as_bytes(), hash)
                .is_ok(),
            None => {
                let _ = std::hint::black_box(Argon2::default().hash_password(password.as_bytes()));
                false
            }
        };
        self.run(from, move || forms.iter().any(is_right)).await
    }

    async fn run<T: Send + 'static>(
        &self,
        from: Subscriber,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let wait = async {
            let turn = self.turns.of(from).acquire_owned().await?;
            let core = self.cores.clone().acquire_owned().await?;
            Ok::<_, AcquireError>([turn, core])
        };
        let Ok(Ok(permits)) = timeout(PATIENCE, wait).await else {
            return Err(Code::Unavailable.because("too many passwords are being checked"));
        };
        // The thread keeps the permits, since it runs on if the request is dropped.
        let worker = tokio::task::spawn_blocking(move || {
            let _permits = permits;
            work()
        });
        worker.await.map_err(Problem::internal)
    }
}

#[cfg(test)]
mod tests {
    use std::{net::IpAddr, sync::Mutex};

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn an_address_with_a_long_line_holds_another_up_for_one_turn() {
        let hasher = Hasher {
            cores: Arc::new(Semaphore::new(1)),
            turns: AddressSemaphores::new(1),
        };
        let served = Arc::new(Mutex::new(Vec::new()));
        let busy = hasher.cores.acquire().await.unwrap();
        let hashes = [1; 20].into_iter().chain([2]).map(|host| {
            let served = served.clone();
            hasher.run(IpAddr::from([10, 0, 0, host]).into(), move || {
                served.lock().unwrap().push(host)
            })
        });
        tokio::join!(biased; join_all(hashes), async { drop(busy) });
        assert_eq!(served.lock().unwrap()[..3], [1, 2, 1]);
    }
}
