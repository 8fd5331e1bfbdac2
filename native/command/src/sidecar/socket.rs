//! A connection whose peer cannot keep a write waiting forever.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};

pub(crate) struct Socket<S> {
    stream: S,
    write_timeout: Duration,
    /// Present while a write is blocked.
    stall: Option<Pin<Box<Sleep>>>,
    role: Role,
}

pub(crate) enum Role {
    /// It calls this whenever bytes have arrived.
    Server(Box<dyn Fn() + Send + Sync>),
    /// A server may answer and hang up before it has read a request's body. So a write that it has
    /// refused only waits, and the read of that answer decides.
    Client,
}

impl<S: AsyncWrite + Unpin> Socket<S> {
    pub fn new(stream: S, write_timeout: Duration, role: Role) -> Self {
        Self {
            stream,
            write_timeout,
            stall: None,
            role,
        }
    }

    fn poll_in_time<T>(
        &mut self,
        cx: &mut Context<'_>,
        write: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        use io::ErrorKind::{BrokenPipe, ConnectionReset};
        match (write(Pin::new(&mut self.stream), cx), &self.role) {
            (Poll::Ready(Err(error)), Role::Client)
                if matches!(error.kind(), BrokenPipe | ConnectionReset) => {}
            (Poll::Pending, _) => {}
            (done, _) => {
                self.stall = None;
                return done;
            }
        }
        let stall = (self.stall).get_or_insert_with(|| Box::pin(sleep(self.write_timeout)));
        stall
            .as_mut()
            .poll(cx)
            .map(|()| Err(io::ErrorKind::TimedOut.into()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        if let Role::Server(on_read) = &self.role {
            on_read();
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_in_time(cx, |stream, cx| stream.poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll_in_time(cx, |stream, cx| stream.poll_write_vectored(cx, parts))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    // On a plain socket, neither of these two waits.

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

/// A connection of any kind.
pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}
