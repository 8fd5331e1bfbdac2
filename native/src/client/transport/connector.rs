//! Making a connection: TCP, perhaps through a proxy, and then perhaps TLS.

use std::task::{Context, Poll};

use ca2a_response::bridge::{bad_input, proxy_url};
use ca2a_response::{Fault, InvalidInput, Reason};
use futures_util::future::{BoxFuture, FutureExt, TryFutureExt};
use http::uri::Scheme;
use http::{HeaderValue, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use tokio::net::TcpStream;
use tower_service::Service;

use super::faults::{Failed, particular_fault};
use super::wire::Wire;

type TunnelError = <Tunnel<HttpConnector> as Service<Uri>>::Error;

#[derive(Clone)]
pub(in crate::client) struct Proxy(Intercept);

impl Proxy {
    /// A refusal calls it `name`, and never quotes it, since it may hold a password.
    pub fn parse(name: &str, url: &str) -> Result<Self, InvalidInput> {
        let refusal = || {
            let sentence = format!("{name} must be http://[user:password@]host[:port]");
            bad_input(Reason::InvalidUrl, sentence)
        };
        if !url.trim_start().to_ascii_lowercase().starts_with("http://") {
            return Err(refusal());
        }
        let for_any_host = Matcher::builder().all(proxy_url(name, url)?).build_lossy();
        let proxy = for_any_host.intercept(&Uri::from_static("http://any.invalid"));
        proxy.map(Self).ok_or_else(refusal)
    }

    pub(super) fn credentials(&self) -> Option<HeaderValue> {
        self.0.basic_auth().cloned()
    }
}

#[derive(Clone)]
pub(super) struct Connector {
    tls: HttpsConnector<Route>,
    has_proxy: bool,
}

impl Connector {
    pub fn new(tls: ClientConfig, proxy: Option<Proxy>) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        Self {
            has_proxy: proxy.is_some(),
            tls: (Route { tcp, proxy }, tls).into(),
        }
    }
}

impl Service<Uri> for Connector {
    type Response = Wire;
    type Error = Failed;
    type Future = BoxFuture<'static, Result<Wire, Failed>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Failed>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, agent: Uri) -> Self::Future {
        let is_to_proxy = self.has_proxy && !is_https(&agent);
        (self.tls.call(agent))
            .map_ok(move |socket| Wire::new(socket, is_to_proxy))
            .map_err(|error| Failed(particular_fault(&*error).unwrap_or(Fault::Tls)))
            .boxed()
    }
}

/// All that comes before TLS. A proxy is given plain requests to pass on, and a tunnel is asked of
/// it for HTTPS.
#[derive(Clone)]
struct Route {
    tcp: HttpConnector,
    proxy: Option<Proxy>,
}

impl Service<Uri> for Route {
    type Response = TokioIo<TcpStream>;
    type Error = Failed;
    type Future = BoxFuture<'static, Result<Self::Response, Failed>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Failed>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, agent: Uri) -> Self::Future {
        match &self.proxy {
            None => (self.tcp.call(agent))
                .map_err(|error| Failed(particular_fault(&error).unwrap_or(Fault::Connect)))
                .boxed(),
            Some(proxy) if !is_https(&agent) => (self.tcp.call(proxy.0.uri().clone()))
                .map_err(|error| no_proxy(particular_fault(&error)))
                .boxed(),
            Some(proxy) => {
                let mut tunnel = Tunnel::new(proxy.0.uri().clone(), self.tcp.clone());
                if let Some(credentials) = proxy.credentials() {
                    tunnel = tunnel.with_auth(credentials);
                }
                tunnel.call(agent).map_err(no_tunnel).boxed()
            }
        }
    }
}

fn no_proxy(cause: Option<Fault>) -> Failed {
    Failed(match cause {
        Some(Fault::NoSockets) => Fault::NoSockets,
        Some(Fault::NameNotFound) => Fault::ProxyNotFound,
        _ => Fault::ProxyUnreachable,
    })
}

fn no_tunnel(error: TunnelError) -> Failed {
    match error {
        TunnelError::ConnectFailed(error) => no_proxy(particular_fault(&*error)),
        TunnelError::ProxyAuthRequired => Failed(Fault::ProxyWantsCredentials),
        _ => Failed(Fault::ProxyRefused),
    }
}

fn is_https(uri: &Uri) -> bool {
    uri.scheme() == Some(&Scheme::HTTPS)
}
