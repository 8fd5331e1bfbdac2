//! A request for a public path, which comes from anyone and is answered in the clear.

use std::time::Duration;

use ca2a_response::sealed::is_identity_header;
use futures_util::stream;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, StreamBody};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use tokio::time::{Instant, timeout_at};

use super::{AppUnreachable, uri_of};
use crate::callee::Denial;
use crate::{Body, BoxError};

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b':')
    .remove(b'@')
    .remove(b',')
    .remove(b';')
    .remove(b'=')
    .remove(b'+');

/// The core has judged only the decoded path, so the app gets that in its plain spelling.
pub(super) fn as_nobodys(mut request: Request<Body>) -> Result<Request<Body>, BoxError> {
    let path = Vec::from_iter(percent_decode_str(request.uri().path()));
    let query = request
        .uri()
        .query()
        .map(|query| format!("?{query}"))
        .unwrap_or_default();
    *request.uri_mut() = uri_of(&format!("{}{query}", percent_encode(&path, NOT_IN_A_PATH)))?;
    let names = request
        .headers()
        .keys()
        .filter(|name| is_identity_header(name.as_str()));
    for name in Vec::from_iter(names.cloned()) {
        request.headers_mut().remove(name);
    }
    Ok(request)
}

pub(super) fn in_time(body: Body, (for_each_piece, for_all): (Duration, Duration)) -> Body {
    if http_body::Body::is_end_stream(&body) {
        return body;
    }
    let end = Instant::now() + for_all;
    Body::new(StreamBody::new(stream::try_unfold(
        body,
        move |mut body| async move {
            let frame = timeout_at(end.min(Instant::now() + for_each_piece), body.frame()).await?;
            Ok::<_, BoxError>(frame.transpose()?.map(|frame| (frame, body)))
        },
    )))
}

pub(super) fn failure(error: &BoxError) -> Response<Body> {
    let (status, sentence) = match error.downcast_ref::<Denial>() {
        Some(denial) => (
            StatusCode::from_u16(denial.status).ok(),
            denial.message.clone(),
        ),
        None if error.is::<AppUnreachable>() => (Some(StatusCode::BAD_GATEWAY), error.to_string()),
        None => (None, "the app failed".into()),
    };
    let mut response = Response::new(Body::whole(
        serde_json::json!({"error": sentence}).to_string(),
    ));
    *response.status_mut() = status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (response.headers_mut()).insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
