//! The way from a task that makes a response to the server that sends it.
//!
//! A server drops a response's future and body as soon as its client leaves, and does not poll them
//! while that client is not reading. Work that must keep time, or end in order, needs a task.

use std::future::pending;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::{Response, StatusCode};
use http_body::Frame;
use tokio::sync::{mpsc, oneshot};

use crate::{Body, BoxError};

/// Enough for all of a short response, which then leaves in one packet.
const WAITING_PIECES: usize = 4;

/// Dropping it before the response is whole breaks the connection.
#[derive(Debug)]
pub struct Outlet(State);

#[derive(Debug)]
enum State {
    Unanswered(oneshot::Sender<Response<Body>>),
    Streaming(Writer),
    Over,
}

#[derive(Debug)]
struct Writer {
    pieces: mpsc::Sender<Bytes>,
    is_whole: Arc<AtomicBool>,
}

impl Outlet {
    /// An outlet, and the response for the server to await.
    pub fn new() -> (Self, impl Future<Output = Response<Body>>) {
        let (sender, response) = oneshot::channel();
        (Self(State::Unanswered(sender)), async {
            response.await.unwrap_or_else(|_| broken())
        })
    }

    /// Whether a status has been sent.
    pub fn has_answered(&self) -> bool {
        !matches!(self.0, State::Unanswered(_))
    }

    /// Sends a whole response.
    pub fn respond(&mut self, response: Response<Body>) {
        self.send(response, State::Over);
    }

    /// Sends a status and headers, whose body is then written.
    pub fn begin(&mut self, head: Response<()>) {
        let (writer, body) = pipe();
        self.send(head.map(|()| body), State::Streaming(writer));
    }

    /// Waits for room. False if the client has left.
    pub async fn write(&mut self, piece: Vec<u8>) -> bool {
        match &self.0 {
            State::Streaming(writer) => writer.pieces.send(piece.into()).await.is_ok(),
            _ => false,
        }
    }

    /// Ends the body well.
    pub fn finish(&mut self) {
        if let State::Streaming(writer) = mem::replace(&mut self.0, State::Over) {
            writer.is_whole.store(true, Ordering::Release);
        }
    }

    /// Waits until the client has left.
    pub async fn closed(&mut self) {
        match &mut self.0 {
            State::Unanswered(sender) => sender.closed().await,
            State::Streaming(writer) => writer.pieces.closed().await,
            State::Over => pending().await,
        }
    }

    fn send(&mut self, response: Response<Body>, next: State) {
        if let State::Unanswered(sender) = mem::replace(&mut self.0, next) {
            // If the client has left, the next write says so.
            _ = sender.send(response);
        }
    }
}

/// A service cannot drop its connection, but a server does once a body fails.
pub(crate) fn broken() -> Response<Body> {
    let mut response = Response::new(pipe().1);
    *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
    response
}

fn pipe() -> (Writer, Body) {
    let ((pieces, unread), is_whole) = (mpsc::channel(WAITING_PIECES), Arc::default());
    let body = Piped {
        unread,
        is_whole: Arc::clone(&is_whole),
        has_paused: false,
    };
    (Writer { pieces, is_whole }, Body::new(body))
}

struct Piped {
    unread: mpsc::Receiver<Bytes>,
    is_whole: Arc<AtomicBool>,
    has_paused: bool,
}

impl http_body::Body for Piped {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        match ready!(self.unread.poll_recv(cx)) {
            Some(piece) => Poll::Ready(Some(Ok(Frame::data(piece)))),
            None if self.is_whole.load(Ordering::Acquire) => Poll::Ready(None),
            None if self.has_paused => Poll::Ready(Some(Err("the body was cut off".into()))),
            None => {
                // At an error, hyper drops what it has not sent. A pause lets it send that first.
                self.has_paused = true;
                cx.waker().wake_by_ref();
                Poll::Pending
            }
        }
    }
}
