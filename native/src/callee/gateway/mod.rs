//! A callee whose tasks are HTTP requests for another service.

mod public;

use std::convert::Infallible;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use ca2a_response::callee::{Answer, GatewayOptions, InvalidConfiguration, SealedCalls, Task};
use ca2a_response::sealed::InnerResponse;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use http::header::{CONTENT_LENGTH, HOST};
use http::{HeaderValue, Method, Request, Response, Uri};
use http_body_util::BodyDataStream;
use percent_encoding::{AsciiSet, percent_encode};
use tower_service::Service;
use zeroize::Zeroizing;

use super::{Answers, Callee, Denial, Runner, Settings, Turn};
use crate::function::Function;
use crate::http_parts::{headers_from_http, headers_to_http};
use crate::{Body, BoxError};

/// Pieces that are already waiting are joined up to this size, since each costs a chunk and a write.
const JOINED_BYTES: usize = 32 << 10;

/// The visible characters that a [`Uri`] refuses.
const NOT_IN_A_URI: &AsciiSet = &AsciiSet::EMPTY.add(b'"').add(b'<').add(b'>').add(b'`');
/// A service that lets only sealed calls reach an app, such as an axum `Router`.
///
/// The app finds an `Arc<`[`Task`]`>` in each request's extensions, with the user, and the identity
/// with which to call onward. A request for a public path has none. `Host` is `localhost`, since
/// anyone on the path could change the outer one. If the caller leaves, the app's future is dropped.
#[derive(Clone)]
pub struct Gateway {
    callee: Callee,
    app: Arc<App>,
    /// For each piece of a public request's body, and for all of it.
    read_limits: (Duration, Duration),
}

/// The error of an app that is a relay, if **no byte of the request left it**. The caller then learns
/// that its task never started.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the server behind this agent cannot be reached")]
pub struct AppUnreachable;

struct App(Function<Request<Body>, Response<Body>>);

/// A request's body, which keeps its room in the budget for as long as the app holds it.
struct Payload {
    bytes: Zeroizing<Vec<u8>>,
    _turn: Turn,
}

impl Gateway {
    /// The capabilities in `settings` are the further ones that it serves, if any.
    pub fn new<S, B>(
        mut settings: Settings,
        mut options: GatewayOptions,
        app: S,
    ) -> Result<Self, InvalidConfiguration>
    where
        S: Service<Request<Body>, Response = Response<B>> + Clone + Send + Sync + 'static,
        S::Error: Into<BoxError>,
        S::Future: Send,
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        options.screen = settings.functions.screen.is_some();
        settings.options.gateway = Some(options);
        settings.options.sealed.calls = SealedCalls::Require;
        let app = Arc::new(App(Arc::new(move |request| {
            let mut app = app.clone();
            Box::pin(async move {
                poll_fn(|cx| app.poll_ready(cx)).await.map_err(Into::into)?;
                Ok(app.call(request).await.map_err(Into::into)?.map(Body::new))
            })
        })));
        let read_limits = (
            settings.options.read_timeout,
            settings.options.sealed.upload_timeout,
        );
        let callee = Callee::with_runner(settings, Arc::clone(&app) as _)?;
        Ok(Self {
            callee,
            app,
            read_limits,
        })
    }

    /// For its keys, and for a shutdown.
    pub fn callee(&self) -> &Callee {
        &self.callee
    }

    async fn serve(self, request: Request<Body>) -> Response<Body> {
        let request = match self.callee.serve(request).await {
            Ok(response) => return response,
            Err(request) => request.map(|body| public::in_time(body, self.read_limits)),
        };
        let served = async { self.app.0(public::as_nobodys(request)?).await };
        served.await.unwrap_or_else(|error| public::failure(&error))
    }
}

impl<B> Service<Request<B>> for Gateway
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        self.clone().serve(request.map(Body::new)).map(Ok).boxed()
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gateway").field(&self.callee).finish()
    }
}

impl Runner for App {
    fn start(&self, task: Task, turn: Turn) -> Answers {
        let call = request_of(task, turn)
            .map(|request| (request.method() == Method::HEAD, self.0(request)));
        let answers = async {
            let (is_head, response) = call?;
            let (head, body) = response.await?.into_parts();
            let mut response = InnerResponse::new(head.status.as_u16());
            response.headers = headers_from_http(&head.headers);
            let body = if is_head { Body::default() } else { body };
            let items = joined_pieces(body).map_ok(Answer::Item);
            let [first, last] = [Answer::Response(response), Answer::Handled(None)]
                .map(|answer| stream::iter([Ok(answer)]));
            Ok::<_, BoxError>(first.chain(items).chain(last))
        };
        stream::once(answers).try_flatten().boxed()
    }
}

impl AsRef<[u8]> for Payload {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Payload {
    fn drop(&mut self) {
        // `Zeroizing` wipes a vector's spare room in bulk, but its contents byte by byte.
        self.bytes.clear();
    }
}

fn request_of(mut task: Task, turn: Turn) -> Result<Request<Body>, BoxError> {
    let (http, bytes) = (
        task.http.take().ok_or("no HTTP request")?,
        task.payload.take().unwrap_or_default(),
    );
    let mut headers = headers_to_http(http.headers).ok_or_else(|| {
        Denial::new(
            400,
            "BAD_REQUEST",
            "the request has too many headers, or one with a control character",
        )
    })?;
    headers.insert(HOST, HeaderValue::from_static("localhost"));
    if !bytes.is_empty() || !matches!(&*http.method, "GET" | "HEAD") {
        headers.insert(CONTENT_LENGTH, bytes.len().into());
    }
    let mut request = (Request::builder().method(&*http.method))
        .uri(uri_of(
            &percent_encode(http.target.as_bytes(), NOT_IN_A_URI).to_string(),
        )?)
        .extension(Arc::new(task))
        .body(Body::whole(Bytes::from_owner(Payload {
            bytes,
            _turn: turn,
        })))?;
    *request.headers_mut() = headers;
    Ok(request)
}

fn uri_of(target: &str) -> Result<Uri, http::Error> {
    Uri::builder().path_and_query(target).build()
}

/// No piece waits for more than one round of the scheduler, in which hyper hands over the next.
fn joined_pieces(body: Body) -> impl Stream<Item = Result<Vec<u8>, BoxError>> {
    stream::unfold(BodyDataStream::new(body).peekable(), |mut pieces| async {
        let mut joined = pieces.next().await?.map(Vec::from);
        while let Ok(joined) = &mut joined
            && joined.len() < JOINED_BYTES
        {
            let next = Pin::new(&mut pieces).next_if(Result::is_ok);
            tokio::select! {
                biased;
                next = next => match next {
                    Some(Ok(piece)) => joined.extend_from_slice(&piece),
                    _ => break,
                },
                () = tokio::task::yield_now() => break,
            }
        }
        Some((joined, pieces))
    })
}
