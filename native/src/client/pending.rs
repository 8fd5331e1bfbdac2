//! A call that hands nothing over before its end.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use ca2a_response::{CallError, Completion, Step};

use super::driver::Driver;

/// A call, as a future. Dropping it cancels it, and so does [`cancel`](Self::cancel), which also
/// says whether the task may have run.
///
/// ```
/// use ca2a_response::{Accepted, CallError, Task};
/// use ca2a_response_tokio::Client;
///
/// async fn read(client: &Client, stop: impl Future) -> Result<Accepted, CallError> {
///     let mut call = client.send_task(Task::new("read"));
///     tokio::select! {
///         outcome = &mut call => outcome,
///         _ = stop => Err(call.cancel()), // `not_sent` or `lost`
///     }
/// }
/// ```
#[must_use = "a call does nothing until it is awaited"]
pub struct PendingCall<T> {
    driver: Driver,
    result_of: fn(Completion) -> Option<T>,
}

impl<T> PendingCall<T> {
    pub(super) fn new(driver: Driver, result_of: fn(Completion) -> Option<T>) -> Self {
        Self { driver, result_of }
    }

    /// Ends a call that was awaited by reference, as in a `select!`. The outcome is `not_sent` or `lost`.
    pub fn cancel(mut self) -> CallError {
        self.driver.cancel()
    }
}

impl<T> Future for PendingCall<T> {
    type Output = Result<T, CallError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let result = match ready!(self.driver.poll_output(cx))? {
            Step::Done(completion) => (self.result_of)(completion),
            _ => None,
        };
        Poll::Ready(result.ok_or_else(|| self.driver.cancel()))
    }
}

impl<T> fmt::Debug for PendingCall<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingCall").finish_non_exhaustive()
    }
}
