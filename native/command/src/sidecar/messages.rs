//! The parts of HTTP messages that both sidecars write.

use ca2a_response_tokio::Body;
use ca2a_response_tokio::http_parts::headers_to_http;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Lowercase names, and values in which each character stands for a byte.
pub(crate) type Headers = Vec<(String, String)>;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b':');

/// A text, as the value of a `ca2a-*` header.
pub(crate) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// A `ca2a-*` header for each name that has a value.
pub(crate) fn own_headers<const N: usize>(fields: [(&str, Option<&str>); N]) -> Headers {
    let header =
        |(name, value): (&str, Option<&str>)| Some((format!("ca2a-{name}"), encoded(value?)));
    fields.into_iter().filter_map(header).collect()
}

pub(crate) fn value_of<'a>(headers: &'a Headers, wanted: &str) -> Option<&'a str> {
    (headers.iter().find(|(name, _)| name == wanted)).map(|(_, value)| &**value)
}

/// The bytes that a value stands for.
pub(crate) fn latin1(value: &str) -> Vec<u8> {
    value.chars().map(|c| c as u8).collect()
}

/// A response's `content-length`, for a relay that passes its body on as it is.
pub(crate) fn stated_length(status: u16, headers: &Headers) -> Option<(String, String)> {
    // Chunks override a length, and the last two have no body that it could describe.
    let is_void = value_of(headers, "transfer-encoding").is_some() || matches!(status, 204 | 304);
    let length = value_of(headers, "content-length").filter(|_| !is_void)?;
    Some(("content-length".into(), length.into()))
}

pub(crate) fn has_events(headers: &Headers) -> bool {
    value_of(headers, "content-type")
        .is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
}

/// Control characters become spaces. `None` if there are tens of thousands of headers.
pub(crate) fn header_map(mut headers: Headers) -> Option<HeaderMap> {
    let is_forbidden = |c: char| c.is_ascii_control() && c != '\t';
    for (_, value) in &mut headers {
        if value.contains(is_forbidden) || value.trim_ascii().len() < value.len() {
            *value = value.replace(is_forbidden, " ").trim_ascii().into();
        }
    }
    headers_to_http(headers)
}

pub(crate) fn head(status: u16, headers: Headers) -> Option<Response<()>> {
    let mut head = Response::new(());
    *head.status_mut() = StatusCode::from_u16(status).ok()?;
    *head.headers_mut() = header_map(headers)?;
    Some(head)
}

/// A response of our own making.
pub(crate) fn whole(
    status: u16,
    headers: Headers,
    content_type: &'static str,
    text: String,
) -> Response<Body> {
    let mut response = Response::new(Body::whole(text));
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    response
        .headers_mut()
        .extend(header_map(headers).unwrap_or_default());
    (response.headers_mut()).insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(crate) fn json(status: u16, headers: Headers, text: String) -> Response<Body> {
    whole(status, headers, "application/json", text)
}

/// The answer to a probe.
pub(crate) fn status(status: u16, word: &str) -> Response<Body> {
    json(status, Vec::new(), format!(r#"{{"status":"{word}"}}"#))
}
