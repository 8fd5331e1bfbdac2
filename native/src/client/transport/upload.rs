//! A request's body, which knows whether any of it may have left.
//!
//! hyper sends from a task of its own, and its errors do not say how far it got. But it cannot send
//! what it has not taken from here, and the body is the whole of a task.

use std::io;
use std::mem;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};

use crate::lock;

const PIECE_BYTES: usize = 256 << 10;

/// Clones share their bytes, and each byte is taken once.
#[derive(Clone)]
pub(super) struct Upload(Arc<Mutex<State>>);

struct State {
    rest: Bytes,
    has_begun: bool,
    is_cut_short: bool,
}

impl Upload {
    pub fn new(body: impl Into<Bytes>) -> Self {
        Self(Arc::new(Mutex::new(State {
            rest: body.into(),
            has_begun: false,
            is_cut_short: false,
        })))
    }

    pub fn has_begun(&self) -> bool {
        self.state().has_begun
    }

    /// Lets no more be taken, and returns whether any was left.
    pub fn stop(&self) -> bool {
        !self.state().withdraw().is_empty()
    }

    /// Moves the body to a new upload, if none of it has been taken.
    pub fn take_back(&self) -> Option<Self> {
        let mut state = self.state();
        (!state.has_begun).then(|| Self::new(state.withdraw()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }
}

impl State {
    fn withdraw(&mut self) -> Bytes {
        self.is_cut_short |= !self.rest.is_empty();
        mem::take(&mut self.rest)
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let mut state = self.state();
        let piece = match state.rest.len() {
            0 if state.is_cut_short => return Poll::Ready(Some(Err(io::ErrorKind::Other.into()))),
            0 => return Poll::Ready(None),
            // This leaves no reference here, so the memory is freed once it has been written.
            1..=PIECE_BYTES => mem::take(&mut state.rest),
            _ => state.rest.split_to(PIECE_BYTES),
        };
        state.has_begun = true;
        Poll::Ready(Some(Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        let state = self.state();
        state.rest.is_empty() && !state.is_cut_short
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.state().rest.len() as u64)
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;

    use super::*;

    #[tokio::test]
    async fn a_body_that_was_taken_back_can_leave_only_from_its_new_place() {
        let first = Upload::new("task");
        let second = first.take_back().unwrap();
        assert!(first.clone().collect().await.is_err());
        assert!(!first.has_begun());
        assert_eq!(second.collect().await.unwrap().to_bytes(), "task");
    }

    #[tokio::test]
    async fn a_body_that_has_begun_can_only_be_stopped() {
        let mut upload = Upload::new(vec![0; PIECE_BYTES + 1]);
        upload.frame().await.unwrap().unwrap();
        assert!(upload.has_begun() && upload.take_back().is_none());
        assert!(upload.stop());
        assert!(upload.frame().await.unwrap().is_err());
    }
}
