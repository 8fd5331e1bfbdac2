//! An HTTP request and its response, carried inside a sealed call.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use crate::encoding::is_http_token;
use crate::json::{self, Field, Value};
use crate::shape::values::{HeaderFields, Status};

/// What is wrong, as the end of a sentence that starts with the request or the response.
pub(crate) type Flaw = &'static str;

const CONTENT_LENGTH: &str = "content-length";

/// Headers that describe one connection, and so are not passed on.
const CONNECTION_HEADERS: [&str; 9] = [
    "connection",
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
        /// The path and the query, in visible ASCII, from a `/`. A caller can make one of a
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
        split_target(&self.target)
    }

    /// Each value of this header, in lower case.
    pub(crate) fn values(&self, name: &'static str) -> impl Iterator<Item = String> {
        values(&self.headers, name)
    }

    pub(crate) fn is_head(&self) -> bool {
        self.method == "HEAD"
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
        drop_length(&mut self.headers);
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
    pub(crate) fn values(&self, name: &'static str) -> impl Iterator<Item = String> {
        values(&self.headers, name)
    }

    /// How long the body must be, if this checked response says so.
    pub(crate) fn body_length(&self, is_for_head: bool) -> Option<u64> {
        // There the header has the length of a body that is not sent.
        let has_body = !is_for_head && !matches!(self.status, 204 | 304);
        read_length(&self.values(CONTENT_LENGTH).next()?).filter(|_| has_body)
    }

    fn checked(mut self) -> Option<Self> {
        self.headers = end_to_end(self.headers).ok()?;
        let lengths: Vec<_> =
            (self.values(CONTENT_LENGTH).map(|text| read_length(&text))).collect();
        let is_valid = matches!((self.status, &lengths[..]), (200..=599, [] | [Some(_)]));
        is_valid.then_some(self)
    }

    /// Checks the application's response. Its header names may have any case, and it may state its
    /// length more than once, as HTTP allows.
    #[cfg(feature = "callee")]
    pub(crate) fn for_sending(mut self) -> Option<Self> {
        lowercase_names(&mut self.headers);
        let mut lengths = BTreeSet::new();
        self.headers.retain_mut(|(name, value)| {
            name != CONTENT_LENGTH || {
                *value = value.trim_ascii().into();
                lengths.insert(value.clone())
            }
        });
        self.checked()
    }

    #[cfg(feature = "callee")]
    pub(crate) fn to_json(&self) -> String {
        json::object(&[
            ("status", Field::Integer(self.status.into())),
            ("headers", Field::Json(&write_headers(&self.headers))),
        ])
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

/// Refuses a target that a server could resolve to a path above its own. One that starts with `//`
/// is safe, because a target is always appended to a base and never resolved against it.
fn check_target(target: &str) -> Result<(), Flaw> {
    if !target.starts_with('/') {
        return Err("has a target that does not start with a slash");
    }
    if !target.bytes().all(|byte| byte.is_ascii_graphic()) || target.contains('#') {
        return Err("has a target with a `#`, or a character that is not visible ASCII");
    }
    if split_target(target).0.contains('\\') {
        return Err("has a target with a `\\` in its path");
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

fn split_target(target: &str) -> (&str, &str) {
    target.split_at(target.find('?').unwrap_or(target.len()))
}

fn decoded_path(target: &str) -> Vec<u8> {
    percent_encoding::percent_decode_str(split_target(target).0).collect()
}

/// Whether only a gateway may set this header, because it says who is calling.
pub fn is_identity_header(name: &str) -> bool {
    as_servers_read(name).starts_with("ca2a-")
}

/// Whether this header says where a request came from or was sent to.
#[cfg(feature = "callee")]
pub(crate) fn is_route_header(name: &str) -> bool {
    // Servers such as gunicorn route on these in place of the target.
    const PATHS: [&str; 5] = [
        "path-info",
        "script-name",
        "x-original-url",
        "x-rewrite-url",
        "x-script-name",
    ];
    let name = &*as_servers_read(name);
    name.starts_with("x-forwarded-")
        || matches!(name, "host" | "forwarded")
        || PATHS.contains(&name)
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
    let dropped: BTreeSet<_> = (listed.map(|name| as_servers_read(name).into_owned())).collect();
    headers.retain(|(name, _)| {
        // Only the true spelling of a length is checked, so no other may pass for one.
        let read = &*as_servers_read(name);
        let is_dropped = CONNECTION_HEADERS.contains(&read) || dropped.contains(read);
        !is_dropped && (read != CONTENT_LENGTH || name == read)
    });
    Ok(headers)
}

/// For a message whose sender frames its body anew.
pub(crate) fn drop_length(headers: &mut Vec<(String, String)>) {
    headers.retain(|(name, _)| name != CONTENT_LENGTH);
}

/// WSGI servers cannot tell `x_y` from `x-y`, and PHP cannot tell `x.y` either.
pub(crate) fn as_servers_read(name: &str) -> Cow<'_, str> {
    let read = |c: char| match c {
        '_' | '.' => '-',
        c => c.to_ascii_lowercase(),
    };
    match name.chars().all(|c| read(c) == c) {
        true => name.into(),
        false => name.chars().map(read).collect(),
    }
}

fn values(headers: &[(String, String)], name: &'static str) -> impl Iterator<Item = String> {
    let named = (headers.iter()).filter(move |(given, _)| given.eq_ignore_ascii_case(name));
    named.map(|(_, value)| value.to_ascii_lowercase())
}

fn read_length(text: &str) -> Option<u64> {
    // Rust's parser would take a plus sign too.
    text.parse().ok().filter(|_| !text.starts_with('+'))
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
