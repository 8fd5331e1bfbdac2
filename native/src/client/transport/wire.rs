//! One connection, as hyper sees it.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::task::AtomicWaker;
use http::Extensions;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::MaybeHttpsStream;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::time::{self, Sleep};

/// The pool keeps a connection that turned out not to be needed. Servers close such a one sooner
/// than one that has served, ours after 10 seconds, and no task must cross that closing.
const UNUSED_LIFETIME: Duration = Duration::from_secs(5);

type Socket = MaybeHttpsStream<TokioIo<TcpStream>>;

pub(super) struct Wire {
    socket: Socket,
    is_to_proxy: bool,
    handle: Handle,
    /// Until the first write.
    expiry: Option<Pin<Box<Sleep>>>,
    has_read: bool,
}

/// What an exchange may know of its connection, and do to it.
#[derive(Clone, Default)]
pub(super) struct Handle(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// It has had a request, and no second one.
    is_on_first_request: AtomicBool,
    is_aborted: AtomicBool,
    writer: AtomicWaker,
}

impl Handle {
    pub fn of(connection: &Connected) -> Option<Self> {
        let mut extras = Extensions::new();
        connection.get_extras(&mut extras);
        extras.remove()
    }

    /// After a failure: whether that was of the connection's first request, and so not due to its age.
    pub fn has_failed_at_once(&self) -> bool {
        self.0.is_on_first_request.load(Ordering::Acquire)
    }

    /// Makes every write fail from now on, even one that is waiting.
    pub fn abort(&self) {
        self.0.is_aborted.store(true, Ordering::Release);
        self.0.writer.wake();
    }
}

impl Wire {
    pub fn new(socket: Socket, is_to_proxy: bool) -> Self {
        Self {
            socket,
            is_to_proxy,
            handle: Handle::default(),
            expiry: Some(Box::pin(time::sleep(UNUSED_LIFETIME))),
            has_read: false,
        }
    }

    fn note_write(&mut self) {
        self.expiry = None;
        (self.handle.0.is_on_first_request).store(!self.has_read, Ordering::Release);
    }

    /// A peer may answer and hang up before it has read the whole request. So a write that it
    /// refuses counts as `done`, and the read finds the answer or the failure.
    fn poll_output<T>(
        &mut self,
        cx: &mut Context<'_>,
        done: T,
        output: impl FnOnce(Pin<&mut Socket>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};

        self.handle.0.writer.register(cx.waker());
        if self.handle.0.is_aborted.load(Ordering::Acquire) {
            return Poll::Ready(Err(ConnectionAborted.into()));
        }
        Poll::Ready(match ready!(output(Pin::new(&mut self.socket), cx)) {
            Err(error) if matches!(error.kind(), BrokenPipe | ConnectionReset) => Ok(done),
            result => result,
        })
    }
}

impl Connection for Wire {
    fn connected(&self) -> Connected {
        (Connected::new().proxy(self.is_to_proxy)).extra(self.handle.clone())
    }
}

impl Read for Wire {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        if (self.expiry.as_mut()).is_some_and(|expiry| expiry.poll_unpin(cx).is_ready()) {
            return Poll::Ready(Ok(()));
        }
        let result = ready!(Pin::new(&mut self.socket).poll_read(cx, buffer));
        self.has_read = true;
        Poll::Ready(match result {
            // Many servers close without telling TLS. A reply proves by itself that it is whole.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
            result => result,
        })
    }
}

impl Write for Wire {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.note_write();
        let all = slices.iter().map(|slice| slice.len()).sum();
        self.poll_output(cx, all, |socket, cx| socket.poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_output(cx, (), Socket::poll_flush)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_output(cx, (), Socket::poll_shutdown)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_connection_that_is_never_used_ends_by_itself() {
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let socket = TcpStream::connect(server.local_addr().unwrap())
            .await
            .unwrap();
        let mut wire = TokioIo::new(Wire::new(TokioIo::new(socket).into(), false));
        assert_eq!(wire.read(&mut [0]).await.unwrap(), 0);
    }
}
