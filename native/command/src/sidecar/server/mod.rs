//! An HTTP/1.1 server that is fit to face the network, and that stops in order.

mod connection;
mod silence;

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ca2a_response::bridge::settings::callee_constants;
use ca2a_response_tokio::Body;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use hyper::body::Incoming;
use socket2::{Domain, Type};
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Shared;
use crate::failure::{Failure, Result};

const BACKLOG: i32 = 2048;
/// At a shutdown, how long a connection that has just been made has to bring its request.
const TIME_TO_ARRIVE: Duration = Duration::from_millis(250);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);

/// What a server serves.
pub(crate) trait Site: Send + Sync + 'static {
    fn respond(
        &self,
        peer: &Arc<Peer>,
        request: Request<Incoming>,
    ) -> BoxFuture<'static, Response<Body>>;

    /// Asked for each connection, since a reload may renew the certificate.
    fn tls(&self) -> Option<TlsAcceptor> {
        None
    }

    fn write_timeout(&self) -> Duration {
        callee_constants().default_write_timeout.0
    }
}

/// The two ends of a connection.
pub(crate) struct Peer {
    pub client: SocketAddr,
    pub server: SocketAddr,
    /// For a site that asks whether the client runs as our own user.
    pub is_ours: OnceLock<bool>,
}

pub(crate) struct Listener {
    socket: std::net::TcpListener,
    host: String,
    port: u16,
}

#[derive(Clone, Default)]
pub(crate) struct Server {
    connections: TaskTracker,
    deaf: CancellationToken,
    closing: CancellationToken,
}

impl Listener {
    pub fn bind(host: &str, port: u32) -> Result<Self> {
        let bind = || {
            let port =
                u16::try_from(port).map_err(|_| io::Error::other("a port is at most 65535"))?;
            // A name such as localhost may have both kinds of address, and callers expect IPv4.
            let addresses =
                (if host.is_empty() { "0.0.0.0" } else { host }, port).to_socket_addrs()?;
            let address = addresses
                .min_by_key(SocketAddr::is_ipv6)
                .ok_or(io::ErrorKind::NotFound)?;
            let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            // On Windows it would let another program take the port.
            socket.set_reuse_address(cfg!(unix))?;
            socket.set_nonblocking(true)?;
            socket.bind(&address.into())?;
            socket.listen(BACKLOG)?;
            let socket = std::net::TcpListener::from(socket);
            let port = socket.local_addr()?.port();
            Ok(Self {
                socket,
                host: host.into(),
                port,
            })
        };
        bind().map_err(|error: io::Error| {
            Failure::invalid(format_args!(
                "cannot listen on {host}, port {port}: {error}"
            ))
        })
    }

    pub fn url(&self, scheme: &str) -> String {
        let Self { host, port, .. } = self;
        match host.contains(':') {
            true => format!("{scheme}://[{host}]:{port}"),
            false => format!("{scheme}://{host}:{port}"),
        }
    }

    pub fn serve(self, site: impl Site, shared: &Arc<Shared>) -> Result<Server> {
        let (listener, server) = (TcpListener::from_std(self.socket)?, Server::default());
        tokio::spawn(
            server
                .clone()
                .listen(listener, Arc::new(site), Arc::clone(shared)),
        );
        Ok(server)
    }
}

impl Server {
    pub fn connections(&self) -> usize {
        self.connections.len()
    }

    /// Returns once the requests that were on their way in have had time to arrive.
    pub async fn stop_listening(&self) {
        self.deaf.cancel();
        sleep(TIME_TO_ARRIVE).await;
    }

    /// Closes each connection as soon as it has no request in progress.
    pub async fn close(&self) {
        self.deaf.cancel();
        self.closing.cancel();
        self.connections.close();
        self.connections.wait().await;
    }

    async fn listen(self, listener: TcpListener, site: Arc<dyn Site>, shared: Arc<Shared>) {
        let accept = async || match listener.accept().await {
            Ok((stream, _)) => {
                let (site, shared) = (Arc::clone(&site), Arc::clone(&shared));
                (self.connections).spawn(connection::serve(
                    stream,
                    site,
                    shared,
                    self.closing.clone(),
                ));
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(_) => {
                shared.log.warn_seldom(
                    "too many open files, so new connections wait or fail: raise `ulimit -n`",
                );
                sleep(PAUSE_AFTER_ERROR).await;
            }
        };
        while self.deaf.run_until_cancelled(accept()).await.is_some() {}
        // Closing would reset the connections that the system has accepted for us, and lose their calls.
        let give_up = Instant::now() + TIME_TO_ARRIVE;
        while Instant::now() < give_up && timeout(Duration::from_millis(1), accept()).await.is_ok()
        {
        }
    }
}
