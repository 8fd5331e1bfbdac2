//! The ways in which a router may read a request, so that a screen judges each of them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::body::{self, Ambiguity};
use super::overrides;
use crate::sealed::InnerRequest;

/// What a path cannot hold as it is.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b':')
    .remove(b'@');

/// The method and the path as they were sent, and then in each other spelling that a common router
/// takes for the same route: in lower case, without repeated slashes or `;parameters`, with and
/// without a slash at its end, without a start that looks like a host, and as a GET if it is a HEAD.
pub(super) fn of(request: &InnerRequest, body: &[u8]) -> Result<Vec<InnerRequest>, Ambiguity> {
    check(request, body)?;
    let raw_path = request.split_target().0;
    // An app that resolves `//a/b` as a URL takes `a` for the host, and routes on `/b`.
    let after_host = raw_path.strip_prefix("//").map(|rest| {
        let rest = rest.trim_start_matches('/');
        rest.find('/').map_or("", |slash| &rest[slash..])
    });

    let mut paths = vec![raw_path.to_owned()];
    for reading in [raw_path].into_iter().chain(after_host) {
        let decoded = percent_decode_str(reading).decode_utf8_lossy();
        let segments = (decoded.split(['/', '\\']))
            .filter_map(|segment| segment.split(';').next())
            .filter(|segment| !segment.is_empty());
        let plain: String = segments.flat_map(|segment| ["/", segment]).collect();
        for cased in [&plain, &plain.to_lowercase()] {
            let bare = utf8_percent_encode(cased, ESCAPED).to_string();
            paths.extend([format!("{bare}/"), bare]);
        }
    }
    paths.retain(|path| !path.is_empty());
    let upper = request.method.to_ascii_uppercase();
    let routed = if upper == "HEAD" { "GET" } else { &upper };

    let mut spellings = Vec::new();
    for method in [&request.method, &upper, routed] {
        for path in &paths {
            let spelling = InnerRequest::new(method, path);
            if !spellings.contains(&spelling) {
                spellings.push(spelling);
            }
        }
    }
    Ok(spellings)
}

/// Refuses a request whose readings are too many to list.
fn check(request: &InnerRequest, body: &[u8]) -> Result<(), Ambiguity> {
    // Some routers split a path before they decode it, and others after.
    if (request.split_target().0.to_ascii_lowercase()).contains("%2f") {
        Err("an escaped slash in its path")
    } else if request.path().contains(char::is_control) {
        // In a regular expression, `$` also matches before a line feed.
        Err("a control character in its path")
    } else if overrides::is_in_headers(request) {
        Err("a header that overrides its method")
    } else if overrides::is_in_fields(request, body) {
        Err("a `_method` that overrides its method")
    } else {
        body::check_encoding(request, body)
    }
}
