//! Connecting to the upstream: over TCP, TLS or a Unix socket, and never through a proxy.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use ca2a_response::bridge::base_url;
use ca2a_response_tokio::{BoxError, Roots};
use futures_util::future::BoxFuture;
use http::Uri;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::TokioIo;
use tower_service::Service;

use crate::failure::{Failure, Result};
use crate::sidecar::socket::{Role, Socket, Stream};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// There is no limit on a read: an app may be quiet for as long as its caller waits.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) enum Connector {
    Tcp(HttpConnector),
    Unix(Arc<PathBuf>),
}

/// Reads `--upstream`, and returns the base URL of its requests too.
pub(super) fn to(upstream: &str, roots: &Roots) -> Result<(HttpsConnector<Connector>, String)> {
    let (connector, url) = match upstream.strip_prefix("unix:") {
        Some(path) => {
            let path = path.strip_prefix("//").unwrap_or(path);
            if path.is_empty() || cfg!(not(unix)) {
                return Err(Failure::invalid(
                    "--upstream unix:PATH needs a path, and Unix",
                ));
            }
            (
                Connector::Unix(Arc::new(path.into())),
                "http://localhost".into(),
            )
        }
        None => {
            let mut tcp = HttpConnector::new();
            tcp.enforce_http(false);
            tcp.set_nodelay(true);
            tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
            (Connector::Tcp(tcp), base_url("--upstream", upstream)?)
        }
    };
    let tls = HttpsConnectorBuilder::new().with_tls_config(roots.client_config(&url)?);
    Ok((
        tls.https_or_http().enable_http1().wrap_connector(connector),
        url,
    ))
}

impl Service<Uri> for Connector {
    type Response = TokioIo<Socket<Box<dyn Stream>>>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async {
            let stream: Box<dyn Stream> = match connector {
                Self::Tcp(mut tcp) => Box::new(tcp.call(uri).await?.into_inner()),
                Self::Unix(path) => connect_unix(&path).await?,
            };
            Ok(TokioIo::new(Socket::new(
                stream,
                WRITE_TIMEOUT,
                Role::Client,
            )))
        })
    }
}

impl Connection for Socket<Box<dyn Stream>> {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

#[cfg(unix)]
async fn connect_unix(path: &std::path::Path) -> io::Result<Box<dyn Stream>> {
    Ok(Box::new(tokio::net::UnixStream::connect(path).await?))
}

#[cfg(not(unix))]
async fn connect_unix(_path: &std::path::Path) -> io::Result<Box<dyn Stream>> {
    Err(io::ErrorKind::Unsupported.into())
}
