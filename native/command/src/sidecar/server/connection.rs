//! One connection, from its TLS handshake to its close.

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;

use super::silence::Silence;
use super::{Peer, Site};
use crate::sidecar::Shared;
use crate::sidecar::socket::{Role, Socket, Stream};

/// The most that a request's head may take, and that a connection reads or writes ahead.
const BUFFER_BYTES: usize = 64 << 10;
/// So that the limit on its bytes is the one that a real request meets.
const MAX_HEADERS: usize = 256;

pub(super) async fn serve(
    stream: TcpStream,
    site: Arc<dyn Site>,
    shared: Arc<Shared>,
    closing: CancellationToken,
) {
    let (_counted, silence) = (shared.metrics.count_connection(), Silence::new());
    tokio::select! {
        // After a pause of the whole process, what came meanwhile counts first.
        biased;
        // Whatever broke it, its requests have their own records.
        _ = converse(stream, &*site, &silence, &shared, closing) => {}
        () = silence.until_too_long() => {}
    }
}

async fn converse(
    stream: TcpStream,
    site: &dyn Site,
    silence: &Arc<Silence>,
    shared: &Shared,
    closing: CancellationToken,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let peer = Arc::new(Peer {
        client: stream.peer_addr()?,
        server: stream.local_addr()?,
        is_ours: OnceLock::new(),
    });
    let listening = Arc::clone(silence);
    let socket = Socket::new(
        stream,
        site.write_timeout(),
        Role::Server(Box::new(move || listening.note_bytes())),
    );
    let stream: Box<dyn Stream> = match site.tls() {
        None => Box::new(socket),
        Some(tls) => Box::new(
            closing
                .run_until_cancelled(tls.accept(socket))
                .await
                .ok_or(io::ErrorKind::Interrupted)??,
        ),
    };

    let service = service_fn(|request| {
        let serving = silence.note_request();
        let response = site.respond(&peer, request);
        response.map(|response| Ok::<_, Infallible>(response.map(|body| body.holding(serving))))
    });
    let mut builder = http1::Builder::new();
    builder
        .max_buf_size(BUFFER_BYTES)
        .max_headers(MAX_HEADERS)
        .header_read_timeout(None);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    let ended = tokio::select! {
        biased;
        ended = &mut connection => ended,
        () = closing.cancelled() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if ended.is_err_and(|error| error.is_parse()) {
        shared.log.warn_seldom("Invalid HTTP request received");
    }
    Ok(())
}
