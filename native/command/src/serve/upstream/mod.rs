//! The app behind `serve --upstream`: it passes each request on to one fixed HTTP server.

mod connector;
mod headers;

use std::error::Error;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use ca2a_response::bridge::explain_fault;
use ca2a_response::bridge::relay::{
    EndpointWatch, Places, could_pass_for_request, relayed_headers, shows_its_end,
    upstream_location,
};
use ca2a_response_tokio::callee::{AppUnreachable, Denial, Task};
use ca2a_response_tokio::http_parts::headers_from_http;
use ca2a_response_tokio::{Body, BoxError, Roots, fault_of};
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Request, Response, Uri};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Incoming;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until, timeout};
use tower_service::Service;

use self::connector::Connector;
use super::arguments::UpstreamOptions;
use crate::failure::{Failure, Result};
use crate::files;
use crate::grants::Grants;
use crate::sidecar::Shared;
use crate::sidecar::messages::{self, Headers, has_events, latin1, stated_length};

/// Below gunicorn's 2 seconds, the shortest of any common server. No request is sent twice, so one
/// that crossed the server's close would be lost.
const IDLE_TIMEOUT: Duration = Duration::from_millis(1500);
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
/// Anyone can ask for the agent's health, and must not make us flood the upstream.
const PROBE_SPACING: Duration = Duration::from_millis(100);

const UNFRAMED: &str = "the upstream's response has neither a length nor chunks, so a part of it would \
    look whole: make the upstream send one, or accept that with --allow-unframed-responses";

#[derive(Clone)]
pub(super) struct Upstream(Arc<Relay>);

struct Relay {
    /// With the base path, and no slash at its end.
    url: String,
    root: Uri,
    /// The one that callers use, if the operator gave it.
    origin: Option<String>,
    allows_unframed: bool,
    connector: HttpsConnector<Connector>,
    client: Client<HttpsConnector<Connector>, Body>,
    /// Present if there are agents to call onward.
    grants: Option<Arc<Grants>>,
    /// When the last one began, and whether it connected.
    last_probe: Mutex<Option<(Instant, bool)>>,
    shared: Arc<Shared>,
}

impl Upstream {
    pub(super) fn new(
        upstream: &str,
        options: &UpstreamOptions,
        grants: Option<Arc<Grants>>,
        shared: &Arc<Shared>,
    ) -> Result<Self> {
        let roots =
            (options.upstream_ca_file.as_deref()).map(|path| files::load(path, Roots::from_pem));
        let (connector, url) = connector::to(upstream, &roots.transpose()?.unwrap_or_default())?;
        let idle_timeout = options.upstream_idle_timeout.unwrap_or(IDLE_TIMEOUT);
        // It sends a request again only if no byte of it has been written.
        let client = (Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()))
            .pool_idle_timeout(idle_timeout)
            .pool_max_idle_per_host(if idle_timeout.is_zero() {
                0
            } else {
                usize::MAX
            })
            .build(connector.clone());
        Ok(Self(Arc::new(Relay {
            root: url
                .parse()
                .map_err(|_| Failure::invalid("--upstream is not a URL that HTTP can carry"))?,
            url,
            origin: options
                .origin
                .as_deref()
                .map(headers::read_origin)
                .transpose()?,
            allows_unframed: options.allow_unframed_responses,
            connector,
            client,
            grants,
            last_probe: Mutex::default(),
            shared: Arc::clone(shared),
        })))
    }

    /// Whether it takes a connection. Those who ask together share one.
    pub(super) async fn is_up(&self) -> bool {
        let asked = Instant::now();
        let mut last = self.0.last_probe.lock().await;
        match *last {
            Some((began, is_up)) if began > asked => return is_up,
            Some((began, _)) => sleep_until(began + PROBE_SPACING).await,
            None => {}
        }
        let (began, connecting) = (
            Instant::now(),
            self.0.connector.clone().call(self.0.root.clone()),
        );
        let is_up = matches!(timeout(PROBE_TIMEOUT, connecting).await, Ok(Ok(_)));
        *last = Some((began, is_up));
        is_up
    }
}

impl Service<Request<Body>> for Upstream {
    type Response = Response<Body>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Response<Body>, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        Box::pin(Arc::clone(&self.0).relay(request))
    }
}

impl Relay {
    async fn relay(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, BoxError> {
        let (head, body) = request.into_parts();
        let target = head
            .uri
            .path_and_query()
            .map_or("/", |target| target.as_str());
        let task = head.extensions.get::<Arc<Task>>().map(Arc::as_ref);
        let mut headers = headers::passed_on(&head.headers, self.origin.as_deref())
            .ok_or_else(too_many_headers)?;
        headers.extend(task.map(headers::of_task).unwrap_or_default());
        let lease = match &self.grants {
            Some(grants) => headers::add_onward(&mut headers, grants, task)?,
            None => None,
        };
        let (body, is_last) = match task {
            // A stranger's body has yet to arrive, so it could be anything.
            None => (body, true),
            Some(_) => {
                let bytes = body.collect().await?.to_bytes();
                (Body::whole(bytes.clone()), could_pass_for_request(&bytes))
            }
        };
        headers.extend(is_last.then(|| ("connection".into(), "close".into())));
        // A target is always appended, so none can name another host.
        let mut request = (Request::builder().method(&head.method))
            .uri([&self.url, target].concat())
            .body(body)?;
        *request.headers_mut() = messages::header_map(headers).ok_or_else(too_many_headers)?;

        let is_public = task.is_none();
        let response = self.client.request(request).await.map_err(|error| {
            self.log_failure(&error, is_public);
            match error.is_connect() {
                true => AppUnreachable.into(),
                false => no_whole_response(),
            }
        })?;
        let (response, body) = response.into_parts();
        let (status, headers) = (
            response.status.as_u16(),
            headers_from_http(&response.headers),
        );
        if !self.allows_unframed && !shows_its_end(head.method.as_str(), status, &headers) {
            self.shared.log.warn_seldom(UNFRAMED);
            return Err(no_whole_response());
        }
        let response = self
            .response(status, headers, body, target, is_public)
            .ok_or_else(no_whole_response)?;
        Ok(response.map(|body| body.holding(lease)))
    }

    fn response(
        self: Arc<Self>,
        status: u16,
        given: Headers,
        body: Incoming,
        target: &str,
        is_public: bool,
    ) -> Option<Response<Body>> {
        let length = stated_length(status, &given);
        let mut headers = relayed_headers(given)?;
        for (_, location) in headers.iter_mut().filter(|(name, _)| name == "location") {
            if let Some(below) =
                upstream_location(&latin1(location), &self.url, target, self.origin.as_deref())
            {
                *location = below;
            }
        }
        // MCP's older transport names a URL in its first event, which must lose the base path.
        let endpoint = (self.root.path() != "/" && has_events(&headers)).then(|| {
            EndpointWatch::new(Places {
                agent_url: self.url.clone(),
                proxy_url: String::new(),
            })
        });
        let body = Body::new(body.map_err(move |error| {
            self.log_failure(&error, is_public);
            no_whole_response()
        }));
        headers.extend(length.filter(|_| endpoint.is_none()));
        Some(messages::head(status, headers)?.map(|()| match endpoint {
            Some(watch) => with_own_endpoint(body, watch),
            None => body,
        }))
    }

    /// The error's own text may quote the upstream.
    fn log_failure(&self, error: &(dyn Error + 'static), is_public: bool) {
        if !is_public || self.shared.log.allows("a public request failed") {
            let cause = explain_fault(fault_of(error), "--upstream-ca-file".into());
            tracing::warn!("the upstream failed: {cause}");
        }
    }
}

fn too_many_headers() -> BoxError {
    Denial::new(431, "BAD_REQUEST", "the request has too many headers").into()
}

fn no_whole_response() -> BoxError {
    Denial::new(
        502,
        "UPSTREAM_FAILED",
        "the server behind this agent gave no whole response",
    )
    .into()
}

fn with_own_endpoint(events: Body, mut watch: EndpointWatch) -> Body {
    let pieces = events
        .into_data_stream()
        .map_ok(Some)
        .chain(stream::iter([Ok(None)]));
    let rewrite =
        move |piece: Option<Bytes>| Frame::data(Bytes::from(watch.read(piece.as_deref())));
    Body::new(StreamBody::new(pieces.map_ok(rewrite)))
}
