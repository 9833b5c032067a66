//! The answer to a call that is under way.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use tokio::task::JoinHandle;

use super::Error;
use super::network::Network;

/// A call to the gateway that is under way. Check on it each frame, block on it, or `.await` it on
/// any executor.
///
/// Dropping it discards the answer. The call itself goes on for as long as any
/// [`Client`](super::Client) lives.
#[derive(Debug)]
#[must_use = "the call may fail"]
pub struct Pending<T> {
    /// `None` once the answer has been taken.
    task: Option<JoinHandle<Result<T, Error>>>,
    _network: Arc<Network>,
}

impl<T> Pending<T> {
    pub(super) fn spawn(
        network: &Arc<Network>,
        call: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Self
    where
        T: Send + 'static,
    {
        Self {
            task: Some(network.spawn(call)),
            _network: network.clone(),
        }
    }

    /// Takes the answer if it has come. It is given once, and never blocks.
    pub fn poll_answer(&mut self) -> Option<Result<T, Error>> {
        self.task.as_ref()?;
        match Pin::new(self).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => Some(answer),
            Poll::Pending => None,
        }
    }

    /// Blocks until the answer comes. Every call has a timeout.
    pub fn wait(mut self) -> Result<T, Error> {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            let polled = Pin::new(&mut tokio::task::unconstrained(&mut self))
                .poll(&mut Context::from_waker(&waker));
            match polled {
                Poll::Ready(answer) => return answer,
                Poll::Pending => thread::park(),
            }
        }
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(task) = &mut self.task else {
            return Poll::Ready(Err(Error::Local(
                "the answer has already been taken".into(),
            )));
        };
        let joined = std::task::ready!(Pin::new(task).poll(context));
        self.task = None;
        Poll::Ready(joined.unwrap_or_else(|error| Err(Error::Local(error.to_string()))))
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
