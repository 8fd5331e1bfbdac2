//! What a handler gives, and running one.

use std::fmt;
use std::sync::Arc;

use ca2a_response::callee::{Answer, Task};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};

use super::Turn;
use crate::BoxError;

/// A task's results, up to the one that ends it. Dropping them says that no more are wanted.
pub type Answers = BoxStream<'static, Result<Answer, BoxError>>;

/// Whatever carries out tasks: a function, an HTTP app, or another language's runtime.
pub trait Runner: Send + Sync + 'static {
    /// Work that goes on after its answers are dropped keeps `turn` until it ends.
    fn start(&self, task: Task, turn: Turn) -> Answers;
}

/// How a handler accepts a task.
#[must_use]
pub struct Reply {
    items: BoxStream<'static, Result<Vec<u8>, BoxError>>,
    readable_data: Option<Vec<u8>>,
}

impl Reply {
    /// With no output.
    pub fn accepted() -> Self {
        Self::stream(stream::empty::<Result<Vec<u8>, BoxError>>())
    }

    /// With this JSON as the reply's `readable_data`. In a base call, **anyone on the path can read it**.
    pub fn readable(json: impl Into<Vec<u8>>) -> Self {
        let readable_data = Some(json.into());
        Self {
            readable_data,
            ..Self::accepted()
        }
    }

    /// With output that only the caller can read. Unless the task is [sealed](Task::sealed), it is denied.
    pub fn sealed(output: impl Into<Vec<u8>>) -> Self {
        Self::stream(stream::iter([Ok::<_, BoxError>(output.into())]))
    }

    /// The same, item by item and at the caller's pace. The stream is dropped if the caller leaves.
    pub fn stream<Item, Error>(
        items: impl Stream<Item = Result<Item, Error>> + Send + 'static,
    ) -> Self
    where
        Item: Into<Vec<u8>>,
        Error: Into<BoxError>,
    {
        let items = items.map(|item| item.map(Into::into).map_err(Into::into));
        Self {
            items: items.boxed(),
            readable_data: None,
        }
    }

    fn into_answers(self) -> impl Stream<Item = Result<Answer, BoxError>> {
        let verdict = Ok(Answer::Handled(self.readable_data));
        self.items
            .map_ok(Answer::Item)
            .chain(stream::iter([verdict]))
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply").finish_non_exhaustive()
    }
}

/// The error with which a handler, a policy or an app denies a task. In a base call, **anyone on the
/// path can read it**.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{code}: {message}")]
#[non_exhaustive]
pub struct Denial {
    /// From 400 to 599.
    pub status: u16,
    /// A stable code, such as `NO_SUCH_ACCOUNT`.
    pub code: String,
    /// A sentence.
    pub message: String,
    /// Any JSON.
    pub detail: Option<Vec<u8>>,
}

impl Denial {
    /// With no detail.
    pub fn new(status: u16, code: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            status,
            code: code.into(),
            message: message.into(),
            detail: None,
        }
    }
}

impl From<Denial> for Answer {
    fn from(
        Denial {
            status,
            code,
            message,
            detail,
        }: Denial,
    ) -> Self {
        Self::Denied {
            status,
            code,
            message,
            detail,
        }
    }
}

pub(super) struct Function<H>(pub(super) Arc<H>);

impl<H, F> Runner for Function<H>
where
    H: Fn(Task) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Reply, BoxError>> + Send + 'static,
{
    fn start(&self, task: Task, turn: Turn) -> Answers {
        // The network chooses when a caller seems to leave, and must not stop a handler midway.
        let function = Arc::clone(&self.0);
        let handler = tokio::spawn(async move {
            let _turn = turn;
            function(task).await
        });
        let answers = async { Ok::<_, BoxError>(handler.await??.into_answers()) };
        stream::once(answers).try_flatten().boxed()
    }
}
