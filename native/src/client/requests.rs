//! HTTP requests inside sealed calls.

use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use bytes::{Buf, BufMut, Bytes};
use ca2a_response::bridge::{self, bad_input};
use ca2a_response::receipt::Receipt;
use ca2a_response::sealed::InnerRequest;
use ca2a_response::{CallError, NotSent, Reason, Task};
use futures_util::future::{BoxFuture, FutureExt};
use http::header::ACCEPT_ENCODING;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body::{Body, Frame};
use http_body_util::BodyExt;

use super::{Client, SealedStream};
use crate::http_parts::{headers_from_http, headers_to_http};

/// An HTTP client for the app behind an agent's gateway. It cannot send in the clear, and follows
/// no redirect. It is also a [`tower_service::Service`].
///
/// A request has `accept-encoding: identity` unless you set that header, since a compressed
/// secret's size tells of its content. A response's body is never decoded. A request that failed
/// and may have run is not repeated for two minutes.
///
/// ```
/// use ca2a_response::Task;
/// use ca2a_response_tokio::{BoxError, Client, SealedClient};
/// use http_body_util::BodyExt;
///
/// async fn list_models(client: Client) -> Result<(), BoxError> {
///     let http = SealedClient::new(client, Task::new("agent"));
///     let response = http.send(http::Request::get("/v1/models").body(String::new())?).await?;
///     println!("{}", response.status());
///     println!("{:?}", response.into_body().collect().await?.to_bytes());
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct SealedClient {
    client: Client,
    task: Task,
    max_request_bytes: u64,
}

impl SealedClient {
    /// Each request is sent as a copy of `task`, which gives its capability and its options. A
    /// [`Task`] in a request's extensions takes that one's place.
    pub fn new(client: Client, task: Task) -> Self {
        Self {
            client,
            task,
            max_request_bytes: bridge::constants().max_request_bytes,
        }
    }

    /// The limit on a request's body, which is held in memory: 64 MiB by default.
    pub fn max_request_bytes(mut self, limit: u64) -> Self {
        self.max_request_bytes = limit;
        self
    }

    /// Sends a request whose URI is a path, or a whole URL at or below the agent's. The response
    /// has its [`Authentication`](ca2a_response::Authentication) among its extensions.
    pub async fn send<B: Body>(
        &self,
        request: Request<B>,
    ) -> Result<Response<SealedBody>, CallError> {
        let (mut head, body) = request.into_parts();
        let target = self.client.target_of(&head.uri.to_string())?;
        // A compressed secret's size tells of its content, so only the application may ask for that.
        (head.headers.entry(ACCEPT_ENCODING)).or_insert(HeaderValue::from_static("identity"));
        let mut inner = InnerRequest::new(head.method.as_str(), target);
        inner.headers = headers_from_http(&head.headers);

        let mut task = (head.extensions.remove()).unwrap_or_else(|| self.task.clone());
        task.http = Some(inner);
        task.payload = Some(self.gather(body).await?).filter(|body| !body.is_empty());

        let mut stream = self.client.stream_sealed_task(task);
        let (inner, authentication) = stream.response().await?;
        // Nobody reads a body that cannot exist, and so nobody would learn of a denial.
        if head.method == Method::HEAD || matches!(inner.status, 204 | 304) {
            while stream.next_items().await?.is_some() {}
        }
        let status = StatusCode::from_u16(inner.status).ok();
        let (status, headers) =
            (status.zip(headers_to_http(inner.headers))).ok_or_else(|| stream.cancel())?;
        let mut response = Response::new(SealedBody(stream));
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        response.extensions_mut().insert(authentication);
        Ok(response)
    }

    /// One signature covers the whole body before any of it leaves.
    async fn gather<B: Body>(&self, body: B) -> Result<Vec<u8>, NotSent> {
        let limit = self.max_request_bytes;
        let check_size = |bytes: u64| match bytes <= limit {
            true => Ok(()),
            false => Err(bad_input(
                Reason::TooLarge,
                format!("the request's body has more than {limit} bytes"),
            )),
        };
        let broken = |_| bad_input(Reason::InvalidInput, "the request's body broke off".into());

        let announced = body.size_hint().lower();
        check_size(announced)?;
        let mut whole = Vec::with_capacity(announced.try_into().unwrap_or(0));
        let mut body = pin!(body);
        while let Some(frame) = body.frame().await {
            if let Ok(piece) = frame.map_err(broken)?.into_data() {
                check_size(whole.len().saturating_add(piece.remaining()) as u64)?;
                whole.put(piece);
            }
        }
        Ok(whole)
    }
}

impl<B: Body + Send + 'static> tower_service::Service<Request<B>> for SealedClient {
    type Response = Response<SealedBody>;
    type Error = CallError;
    type Future = BoxFuture<'static, Result<Self::Response, CallError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), CallError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let client = self.clone();
        async move { client.send(request).await }.boxed()
    }
}

/// A response's body, as it comes. **It is whole only if it ends without an error.**
#[derive(Debug)]
pub struct SealedBody(SealedStream);

impl SealedBody {
    /// The call's receipt, if it asked for one, once the body has been read to its end.
    pub fn receipt(&self) -> Option<&Receipt> {
        self.0.receipt()
    }
}

impl Body for SealedBody {
    type Data = Bytes;
    type Error = CallError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, CallError>>> {
        let item = self.0.poll_item(cx).map(Result::transpose);
        item.map_ok(|item| Frame::data(item.into()))
    }
}
