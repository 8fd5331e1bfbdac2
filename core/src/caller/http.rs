//! The HTTP requests that a call asks its host to make: where they go, and with which headers.

use std::fmt;
use std::time::Duration;

use crate::encoding::is_http_token;
use crate::failure::{InvalidInput, Reason};
use crate::json::MESSAGE_READ_LIMIT;
use crate::shape::values::{Bytes, HeaderFields};
use crate::url::{base_url, target_below};

/// Headers that frame a request or its reply, and so are the transport's to set.
const RESERVED_HEADERS: [&str; 8] = [
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "transfer-encoding",
    "upgrade",
];

/// How long an idle connection is worth keeping. Firewalls forget one without a word, but rarely
/// within a minute.
pub(crate) const IDLE_CONNECTION_LIFETIME: Duration = Duration::from_secs(30);

pub(super) const EVENT_STREAM: &str = "text/event-stream";

shape! {
    /// One HTTP request for the host to make. It sends a `Content-Length`, and follows no redirect.
    #[derive(Clone, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct HttpRequest as RequestFields [output] {
        /// `GET` or `POST`.
        pub method: &'static str as String,
        /// The whole URL, or only the path and query from `Call::handshake`.
        pub url: String,
        /// The headers to send.
        pub headers: Vec<(String, String)> as Vec<HeaderFields>,
        /// The body of a POST.
        pub body: Option<Bytes>,
        /// Whether the host may send this again on a new connection, if a kept one breaks before
        /// the reply's headers. True of a handshake or a renewal, and never of a task.
        pub is_repeatable: bool,
        /// Whether the reply is judged piece by piece, as a sealed one is.
        pub is_streamed: bool,
        /// A host that answers with the whole reply may stop reading at this many decoded bytes.
        pub read_limit: u64,
    }
}

impl fmt::Debug for HttpRequest {
    // Headers hold credentials.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HttpRequest({} {})", self.method, self.url)
    }
}

/// Makes requests to one agent. The default has no base URL, so its URLs are bare paths.
#[derive(Clone, Default)]
pub(super) struct RequestBuilder {
    base: String,
    /// Without the feature `url`, an app's URLs can only be compared with this spelling.
    base_as_given: String,
    headers: Vec<(String, String)>,
}

impl RequestBuilder {
    pub(super) fn new(url: &str, headers: Vec<(String, String)>) -> Result<Self, InvalidInput> {
        let mut builder = Self {
            base: base_url("the URL", url)?,
            base_as_given: url.into(),
            headers: Vec::new(),
        };
        builder.set_headers(headers)?;
        Ok(builder)
    }

    /// Adds `headers` in place of any that have the same names.
    pub(super) fn set_headers(
        &mut self,
        headers: Vec<(String, String)>,
    ) -> Result<(), InvalidInput> {
        for (name, value) in &headers {
            check_header(name, value)?;
            (self.headers).retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        }
        self.headers.extend(headers);
        Ok(())
    }

    /// The path and query for the agent's app, if `url` is such a path or is below the agent's.
    pub(super) fn target_of(&self, url: &str) -> Option<String> {
        target_below(&self.base_as_given, url)
    }

    pub(super) fn get(&self, path: &str) -> HttpRequest {
        let url = format!("{}{path}", self.base);
        HttpRequest {
            method: "GET",
            url,
            headers: self.headers.clone(),
            body: None,
            is_repeatable: true,
            is_streamed: false,
            read_limit: MESSAGE_READ_LIMIT as u64,
        }
    }

    pub(super) fn post(&self, path: &str, content_type: &str, body: Vec<u8>) -> HttpRequest {
        let mut request = HttpRequest {
            method: "POST",
            body: Some(body),
            is_repeatable: false,
            ..self.get(path)
        };
        request
            .headers
            .push(("Content-Type".into(), content_type.into()));
        request
    }
}

impl fmt::Debug for RequestBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RequestBuilder({})", self.base)
    }
}

/// Whether a `Content-Type`, or one entry of an `Accept`, names this type.
pub(super) fn is_media_type(header: &str, expected: &str) -> bool {
    (header.split(';').next()).is_some_and(|name| name.trim_ascii().eq_ignore_ascii_case(expected))
}

fn check_header(name: &str, value: &str) -> Result<(), InvalidInput> {
    let refuse = |sentence: String| Err(InvalidInput::new(Reason::InvalidInput, sentence));
    if !is_http_token(name) {
        return refuse("a header's name is empty, or has a character that HTTP forbids".into());
    }
    if RESERVED_HEADERS
        .iter()
        .any(|reserved| name.eq_ignore_ascii_case(reserved))
    {
        return refuse(format!("the header {name} is the transport's to set"));
    }
    if value != value.trim_ascii() || !value.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return refuse(format!(
            "the header {name} must be printable ASCII, with no space around"
        ));
    }
    Ok(())
}
