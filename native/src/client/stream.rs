//! A sealed call's output, as it comes.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use ca2a_response::bridge::bad_input;
use ca2a_response::receipt::Receipt;
use ca2a_response::sealed::InnerResponse;
use ca2a_response::{Authentication, CallError, Completion, NotSent, Reason, SealedAccepted, Step};
use futures_util::{Stream, StreamExt};

use super::driver::Driver;

/// A sealed call's items. The task leaves at the first read, and dropping the stream cancels it.
///
/// Each item is authenticated, but **the output is whole only if the stream ends without an error**.
/// Every method is cancel-safe: a read that is dropped loses nothing.
///
/// ```
/// use ca2a_response::{CallError, Task};
/// use ca2a_response_tokio::Client;
///
/// async fn ask(client: &Client, question: &str) -> Result<(), CallError> {
///     let mut task = Task::new("chat");
///     task.payload = Some(question.into());
///     let mut stream = client.stream_sealed_task(task);
///     while let Some(item) = stream.next().await {
///         print!("{}", String::from_utf8_lossy(&item?));
///     }
///     Ok(())
/// }
/// ```
#[must_use = "a stream does nothing until it is read"]
pub struct SealedStream {
    driver: Driver,
    is_http: bool,
    response: Option<(InnerResponse, Authentication)>,
    items: VecDeque<Vec<u8>>,
    accepted: Option<SealedAccepted>,
    /// As a [`Stream`], it gives its error once, and then ends.
    has_given_error: bool,
}

impl SealedStream {
    pub(super) fn new(driver: Driver, is_http: bool) -> Self {
        Self {
            driver,
            is_http,
            response: None,
            items: VecDeque::new(),
            accepted: None,
            has_given_error: false,
        }
    }

    /// The next item, as from [`Stream`].
    pub async fn next(&mut self) -> Option<Result<Vec<u8>, CallError>> {
        StreamExt::next(self).await
    }

    /// The next items, as many as arrived together. `None` means that the call was accepted.
    pub async fn next_items(&mut self) -> Result<Option<Vec<Vec<u8>>>, CallError> {
        poll_fn(|cx| self.poll_items(cx)).await
    }

    /// [`next_items`](Self::next_items), for a future or a body of your own.
    pub fn poll_items(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<Vec<Vec<u8>>>, CallError>> {
        ready!(self.poll_fill(cx))?;
        let items = Vec::from(mem::take(&mut self.items));
        Poll::Ready(Ok(Some(items).filter(|items| !items.is_empty())))
    }

    /// The status and headers that answer a task with [`http`](ca2a_response::Task::http), and who
    /// gave them. The items are that response's body.
    pub async fn response(&mut self) -> Result<(InnerResponse, Authentication), CallError> {
        if !self.is_http && matches!(self.driver, Driver::Unstarted(..)) {
            let sentence = "only a task that is an HTTP request has a response";
            let misuse = NotSent::from(bad_input(Reason::InvalidInput, sentence.into()));
            return Err(self.driver.fail(misuse.into()));
        }
        if self.response.is_none() && self.accepted.is_none() {
            poll_fn(|cx| self.poll_step(cx)).await?;
        }
        self.response.clone().ok_or_else(|| self.cancel())
    }

    /// The proof that the output was whole, once the stream has ended well.
    pub fn accepted(&self) -> Option<&SealedAccepted> {
        self.accepted.as_ref()
    }

    /// The receipt of the acceptance or the denial that ended the stream, if it has one.
    pub fn receipt(&self) -> Option<&Receipt> {
        match &self.driver {
            Driver::Failed(CallError::Denied(denied)) => denied.receipt.as_ref(),
            _ => self.accepted.as_ref()?.receipt.as_ref(),
        }
    }

    /// Leaves the stream, and says whether the task may have run. One that has failed keeps its error.
    pub fn cancel(&mut self) -> CallError {
        self.items.clear();
        self.driver.cancel()
    }

    pub(super) fn poll_item(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<Vec<u8>>, CallError>> {
        self.poll_fill(cx).map_ok(|()| self.items.pop_front())
    }

    /// Leaves no items only if the call was accepted.
    fn poll_fill(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), CallError>> {
        while self.items.is_empty() && self.accepted.is_none() {
            ready!(self.poll_step(cx))?;
        }
        Poll::Ready(Ok(()))
    }

    fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), CallError>> {
        match ready!(self.driver.poll_output(cx))? {
            Step::Response(response, author) => self.response = Some((response, author)),
            Step::Items(items) => self.items = items.into(),
            Step::Done(Completion::Sealed(accepted)) => self.accepted = Some(accepted),
            _ => return Poll::Ready(Err(self.cancel())),
        }
        Poll::Ready(Ok(()))
    }
}

impl Stream for SealedStream {
    type Item = Result<Vec<u8>, CallError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if self.has_given_error {
            return Poll::Ready(None);
        }
        let item = ready!(self.poll_item(cx));
        self.has_given_error = item.is_err();
        Poll::Ready(item.transpose())
    }
}

impl fmt::Debug for SealedStream {
    // Output is private.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SealedStream").finish_non_exhaustive()
    }
}
