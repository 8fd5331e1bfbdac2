//! The ways in which a router may read a request, so that a screen judges each of them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::body::{self, Ambiguity};
use crate::sealed::InnerRequest;
use crate::sealed::http::as_servers_read;

/// What a path cannot hold as it is.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b':')
    .remove(b'@');

const METHOD_OVERRIDES: [&str; 3] = [
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

/// The request as it was sent, and then in each other spelling that a common router takes for the
/// same route: in lower case, without repeated slashes or `;parameters`, with and without a slash at
/// its end, and as a GET if it is a HEAD.
pub(super) fn of(request: &InnerRequest, body: &[u8]) -> Result<Vec<InnerRequest>, Ambiguity> {
    check(request, body)?;
    let (raw_path, query) = request.split_target();
    let path = request.path();
    let segments = (path.split(['/', '\\']))
        .filter_map(|segment| segment.split(';').next())
        .filter(|segment| !segment.is_empty());
    let plain: String = segments.flat_map(|segment| ["/", segment]).collect();

    let mut paths = vec![raw_path.to_owned()];
    for cased in [&plain, &plain.to_lowercase()] {
        let bare = utf8_percent_encode(cased, ESCAPED).to_string();
        paths.extend([format!("{bare}/"), bare]);
    }
    paths.retain(|path| !path.is_empty());
    let upper = request.method.to_ascii_uppercase();
    let routed = if upper == "HEAD" { "GET" } else { &upper };

    let mut spellings = Vec::new();
    for method in [&request.method, &upper, routed] {
        for path in &paths {
            let mut spelling = request.clone();
            (spelling.method, spelling.target) = (method.into(), format!("{path}{query}"));
            if !spellings.contains(&spelling) {
                spellings.push(spelling);
            }
        }
    }
    Ok(spellings)
}

/// Refuses a request whose readings are too many to list.
fn check(request: &InnerRequest, body: &[u8]) -> Result<(), Ambiguity> {
    let mut names = (request.headers.iter()).map(|(name, _)| as_servers_read(name));
    // Some routers split a path before they decode it, and others after.
    if (request.split_target().0.to_ascii_lowercase()).contains("%2f") {
        Err("an escaped slash in its path")
    } else if names.any(|name| METHOD_OVERRIDES.contains(&name.as_str())) {
        Err("a header that overrides its method")
    } else {
        body::check_encoding(request, body)
    }
}
