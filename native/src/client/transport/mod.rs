//! A client's HTTP: hyper's pool of connections, and what a task needs beyond it.

mod connector;
mod decoding;
mod exchange;
mod faults;
mod upload;
mod wire;

use std::sync::{PoisonError, RwLock};

use ca2a_response::bridge::{self, base_url};
use ca2a_response::{HttpRequest, InvalidInput};
use http::header::{ACCEPT_ENCODING, PROXY_AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Request};
use hyper_util::client::legacy::{self, ResponseFuture};
use hyper_util::rt::{TokioExecutor, TokioTimer};

use self::connector::Connector;
pub(super) use self::connector::Proxy;
pub(super) use self::exchange::Exchange;
pub use self::faults::fault_of;
use self::upload::Upload;
use crate::Roots;

const OUR_NAME: &str = concat!("ca2a-response/", env!("CARGO_PKG_VERSION"));

/// A connection's buffer grows to this during a long download, and shrinks again afterwards.
const MAX_BUFFER_BYTES: usize = 512 << 10;

type Pool = legacy::Client<Connector, Upload>;

pub(super) struct Transport {
    connector: Connector,
    pool: RwLock<Pool>,
    /// For a request that has none of the same name.
    default_headers: HeaderMap,
}

impl Transport {
    pub fn new(url: &str, roots: &Roots, proxy: Option<Proxy>) -> Result<Self, InvalidInput> {
        let url = base_url("the URL", url)?;
        let mut default_headers = HeaderMap::from_iter([
            (USER_AGENT, HeaderValue::from_static(OUR_NAME)),
            (ACCEPT_ENCODING, HeaderValue::from_static("identity")),
        ]);
        // Through a tunnel, the header would reach the agent.
        if url.starts_with("http:")
            && let Some(credentials) = proxy.as_ref().and_then(Proxy::credentials)
        {
            default_headers.insert(PROXY_AUTHORIZATION, credentials);
        }
        let connector = Connector::new(roots.client_config(&url)?, proxy);
        Ok(Self {
            pool: RwLock::new(new_pool(connector.clone())),
            connector,
            default_headers,
        })
    }

    fn request(&self, request: &HttpRequest, body: Upload) -> http::Result<Request<Upload>> {
        let mut builder = Request::builder().method(request.method).uri(&request.url);
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        let mut request = builder.body(body)?;
        for (name, value) in &self.default_headers {
            (request.headers_mut().entry(name)).or_insert_with(|| value.clone());
        }
        Ok(request)
    }

    fn send(&self, request: Request<Upload>) -> ResponseFuture {
        let pool = self.pool.read().unwrap_or_else(PoisonError::into_inner);
        pool.request(request)
    }

    /// Closes the idle connections, so that the next request gets a new one.
    fn start_over(&self) {
        let pool = new_pool(self.connector.clone());
        *self.pool.write().unwrap_or_else(PoisonError::into_inner) = pool;
    }
}

fn new_pool(connector: Connector) -> Pool {
    let constants = bridge::constants();
    legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(constants.idle_connection_lifetime.0)
        .pool_max_idle_per_host(constants.max_idle_connections as usize)
        .http1_max_buf_size(MAX_BUFFER_BYTES)
        .build(connector)
}
