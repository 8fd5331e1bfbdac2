//! An HTTP request and its response, carried inside a sealed call.

use std::collections::BTreeSet;
use std::fmt;

use crate::encoding::is_http_token;
use crate::json::{self, Field, Value};
use crate::shape::values::{HeaderFields, Status};

/// What is wrong, as the end of a sentence that starts with the request or the response.
pub(crate) type Flaw = &'static str;

/// Headers that describe one connection or its framing, and so are not passed on.
const CONNECTION_HEADERS: [&str; 10] = [
    "connection",
    "content-length",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

shape! {
    /// The line and the headers of an HTTP request. Its body is the task's payload.
    #[derive(Clone, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct InnerRequest as AppRequestFields [input] {
        /// The method.
        pub method: String,
        /// The path and the query, in visible ASCII, from one `/`. A caller can make one of a
        /// URL with [`Caller::target_of`](crate::Caller::target_of).
        pub target: String,
        /// Names and values. Each character of a value stands for one byte, as in Latin-1.
        pub headers: Vec<(String, String)> as Vec<HeaderFields>,
    }
}

shape! {
    /// The status and the headers of an HTTP response. Its body is the items of output.
    #[derive(Clone, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct InnerResponse as InnerResponseFields [input output] {
        /// From 200 to 599.
        pub status: u16 as Status,
        /// Names and values. Each character of a value stands for one byte, as in Latin-1.
        pub headers: Vec<(String, String)> as Vec<HeaderFields>,
    }
}

impl InnerRequest {
    /// A request with no headers yet.
    pub fn new(method: impl Into<String>, target: impl Into<String>) -> Self {
        Self {
            method: method.into(),
            target: target.into(),
            headers: Vec::new(),
        }
    }

    /// The target's path, percent-decoded, which is what most apps route on.
    pub fn path(&self) -> String {
        String::from_utf8_lossy(&decoded_path(&self.target)).into_owned()
    }

    /// The path, and the query with its `?`, as they were written.
    #[cfg(feature = "callee")]
    pub(crate) fn split_target(&self) -> (&str, &str) {
        (self.target).split_at(self.target.find('?').unwrap_or(self.target.len()))
    }

    /// Each value of this header, in lower case.
    pub(crate) fn values(&self, name: &'static str) -> impl Iterator<Item = String> {
        values(&self.headers, name)
    }

    /// Checks the application's request, whose header names may have any case.
    pub(crate) fn for_sending(mut self) -> Result<Self, Flaw> {
        lowercase_names(&mut self.headers);
        self.checked()
    }

    fn checked(mut self) -> Result<Self, Flaw> {
        if !is_http_token(&self.method) {
            return Err("has a method that is not an HTTP token");
        }
        check_target(&self.target)?;
        self.headers = end_to_end(self.headers)?;
        Ok(self)
    }

    pub(crate) fn to_json(&self) -> String {
        json::object(&[
            ("method", Field::Text(&self.method)),
            ("target", Field::Text(&self.target)),
            ("headers", Field::Json(&write_headers(&self.headers))),
        ])
    }

    /// Reads a caller's request, without the headers that say who is calling or through what.
    /// Only the callee may set those.
    #[cfg(feature = "callee")]
    pub(crate) fn read(request: Value<'_>) -> Option<Self> {
        json::members! {
            struct RequestMembers { method, target, headers }
        }
        let request = RequestMembers::of(request).filter(|request| !request.has_others)?;
        let request = Self {
            method: request.method?.owned_string()?,
            target: request.target?.owned_string()?,
            headers: read_headers(request.headers?)?,
        };
        let mut request = request.checked().ok()?;
        (request.headers).retain(|(name, _)| !is_identity_header(name) && !is_route_header(name));
        Some(request)
    }
}

impl InnerResponse {
    /// A response with no headers yet.
    pub fn new(status: u16) -> Self {
        let headers = Vec::new();
        Self { status, headers }
    }

    /// Each value of this header, in lower case.
    #[cfg(feature = "callee")]
    pub(crate) fn values(&self, name: &'static str) -> impl Iterator<Item = String> {
        values(&self.headers, name)
    }

    fn checked(self) -> Option<Self> {
        let headers = end_to_end(self.headers).ok()?;
        (200..=599).contains(&self.status).then_some(Self {
            status: self.status,
            headers,
        })
    }

    /// `None` unless the application's response is valid. Its header names may have any case.
    #[cfg(feature = "callee")]
    pub(crate) fn into_json(mut self) -> Option<String> {
        lowercase_names(&mut self.headers);
        let Self { status, headers } = self.checked()?;
        Some(json::object(&[
            ("status", Field::Integer(status.into())),
            ("headers", Field::Json(&write_headers(&headers))),
        ]))
    }

    pub(crate) fn read(response: Value<'_>) -> Option<Self> {
        json::members! {
            struct ResponseMembers { status, headers }
        }
        let response = ResponseMembers::of(response).filter(|response| !response.has_others)?;
        let response = Self {
            status: response.status?.integer()?.try_into().ok()?,
            headers: read_headers(response.headers?)?,
        };
        response.checked()
    }
}

// Both are private to the two ends, and their headers hold credentials.
impl fmt::Debug for InnerRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InnerRequest").finish_non_exhaustive()
    }
}

impl fmt::Debug for InnerResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "InnerResponse({})", self.status)
    }
}

/// Refuses a target that a server could resolve to another host, or to a path above its own.
fn check_target(target: &str) -> Result<(), Flaw> {
    if !target.starts_with('/') || target.starts_with("//") {
        return Err("has a target that does not start with exactly one slash");
    }
    if !target.bytes().all(|byte| byte.is_ascii_graphic()) || target.contains(['\\', '#']) {
        return Err("has a target with a `\\`, a `#`, or a character that is not visible ASCII");
    }
    // Servers differ in what they decode and strip before they resolve a path, so take the widest
    // reading: escapes are decoded, a backslash separates too, and `;parameters` do not count.
    let decoded = decoded_path(target);
    let is_dots = |segment: &[u8]| {
        let name = segment.split(|byte| *byte == b';').next();
        matches!(name, Some(b"." | b".."))
    };
    if decoded.split(|byte| b"/\\".contains(byte)).any(is_dots) {
        return Err("has a target with a dot segment");
    }
    Ok(())
}

fn decoded_path(target: &str) -> Vec<u8> {
    let path = target.split_once('?').map_or(target, |(path, _)| path);
    percent_encoding::percent_decode_str(path).collect()
}

/// Whether only a gateway may set this header, because it says who is calling.
pub fn is_identity_header(name: &str) -> bool {
    as_servers_read(name).starts_with("ca2a-")
}

/// Whether this header says where a request came from or was sent to.
#[cfg(feature = "callee")]
pub(crate) fn is_route_header(name: &str) -> bool {
    let name = as_servers_read(name);
    name.starts_with("x-forwarded-") || name == "host" || name == "forwarded"
}

/// Checks headers, and drops those that belong to one connection.
pub(crate) fn end_to_end(
    mut headers: Vec<(String, String)>,
) -> Result<Vec<(String, String)>, Flaw> {
    for (name, value) in &headers {
        if !is_http_token(name) || name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return Err("has a header whose name is not an HTTP token");
        }
        if value
            .chars()
            .any(|c| matches!(c, '\0' | '\r' | '\n' | '\u{100}'..))
        {
            return Err("has a header with a line break, a NUL or a character beyond Latin-1");
        }
    }
    let listed = headers.iter().filter(|(name, _)| name == "connection");
    let listed = listed.flat_map(|(_, names)| names.split(',').map(str::trim_ascii));
    let dropped: BTreeSet<_> = (listed.chain(CONNECTION_HEADERS).map(as_servers_read)).collect();
    headers.retain(|(name, _)| !dropped.contains(&as_servers_read(name)));
    Ok(headers)
}

/// WSGI servers cannot tell `x_y` from `x-y`, and PHP cannot tell `x.y` either.
pub(crate) fn as_servers_read(name: &str) -> String {
    let read = |c: char| match c {
        '_' | '.' => '-',
        c => c.to_ascii_lowercase(),
    };
    name.chars().map(read).collect()
}

fn values(headers: &[(String, String)], name: &'static str) -> impl Iterator<Item = String> {
    let named = (headers.iter()).filter(move |(given, _)| given.eq_ignore_ascii_case(name));
    named.map(|(_, value)| value.to_ascii_lowercase())
}

fn lowercase_names(headers: &mut [(String, String)]) {
    for (name, _) in headers {
        name.make_ascii_lowercase();
    }
}

fn write_headers(headers: &[(String, String)]) -> String {
    let pair = |(name, value): &(String, String)| {
        json::array([json::quoted(name), json::quoted(value)].into_iter())
    };
    json::array(headers.iter().map(pair))
}

fn read_headers(headers: Value<'_>) -> Option<Vec<(String, String)>> {
    let pair = |pair: Value<'_>| {
        let mut parts = pair.elements()?;
        let header = (parts.next()?.owned_string()?, parts.next()?.owned_string()?);
        parts.next().is_none().then_some(header)
    };
    headers.elements()?.map(pair).collect()
}
