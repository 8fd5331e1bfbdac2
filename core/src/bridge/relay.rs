//! What the gateways and the two sidecars decide about the HTTP messages that they pass on.

pub use crate::callee::gateway::proxy::{
    DocumentWatch, EndpointWatch, Logins, Places, Sighting, relocated_challenge,
};
use crate::callee::http::is_protocol_path;
use crate::sealed::http;
use crate::url::as_target;

/// Whether a response from an upstream server shows where its body ends. If not, the body of a
/// server that died looks whole.
pub fn shows_its_end(method: &str, status: u16, headers: &[(String, String)]) -> bool {
    let values = |wanted| headers.iter().filter(move |(name, _)| name == wanted);
    let is_framed = match &Vec::from_iter(values("transfer-encoding"))[..] {
        [] => values("content-length").next().is_some(),
        // Any other coding would be passed on with nothing to name it.
        [(_, coding)] => coding.trim().eq_ignore_ascii_case("chunked"),
        _ => false,
    };
    method == "HEAD" || matches!(status, 204 | 304) || is_framed
}

/// Whether a server that answers without reading this body could take it for a further request. That
/// one would name any user that it likes, and its response would go to the connection's next user.
pub fn could_pass_for_request(body: &[u8]) -> bool {
    // A request of HTTP/0.9 names no version.
    let is_simple = body
        .iter()
        .skip_while(|byte| !byte.is_ascii_graphic())
        .take(3)
        .eq(b"GET");
    is_simple || memchr::memmem::find(body, b"HTTP/").is_some()
}

/// The part of a request's `path` below the agent's base URL.
///
/// Most servers put `mount` in front of the path, and some leave it out. A mount such as `/ca2a`
/// is also how the protocol's own paths begin.
pub fn path_below<'a>(mount: &str, path: &'a str) -> &'a str {
    (path.strip_prefix(mount.trim_end_matches('/')))
        .filter(|rest| rest.starts_with('/') && !is_protocol_path(path))
        .unwrap_or(path)
}

/// What a relay passes on of a message's headers, whose names are lowercase: none that belongs to
/// one connection, or says who is calling or through what. `None` if one is malformed.
pub fn relayed_headers(headers: Vec<(String, String)>) -> Option<Vec<(String, String)>> {
    let mut headers = http::end_to_end(headers).ok()?;
    http::drop_length(&mut headers);
    headers.retain(|(name, _)| !http::is_identity_header(name) && !http::is_route_header(name));
    Some(headers)
}

/// The `Location` of an app that was told `origin`, for a client that knows the agent under another
/// name. A place at that origin becomes a path below `mount`, and any other stays as it is.
pub fn own_location(location: &str, origin: &str, mount: &str) -> String {
    let default_port = if origin.starts_with("https:") {
        ":443"
    } else {
        ":80"
    };
    let origin = origin.strip_suffix(default_port).unwrap_or(origin);
    let target = (location.split_at_checked(origin.len()))
        .filter(|(start, _)| start.eq_ignore_ascii_case(origin))
        .and_then(|(_, rest)| as_target(rest.strip_prefix(default_port).unwrap_or(rest)));
    match target {
        Some(target) if !names_a_host(&target) => [mount, &target].concat(),
        _ => location.into(),
    }
}

/// Where the `Location` of the response to a request for `target` leads below `base`, with `origin`
/// in place of that base. `origin` may be empty. `None` if it leads elsewhere.
#[cfg(feature = "url")]
pub fn location_below(location: &[u8], base: &str, target: &str, origin: &str) -> Option<String> {
    let location = percent_encoding::percent_encode(location, percent_encoding::CONTROLS);
    let request = ::url::Url::parse(&[base, target].concat()).ok()?;
    let url = request.join(&location.to_string()).ok()?;
    let below = crate::url::target_below(base, url.as_str())? + &url[::url::Position::AfterQuery..];
    Some(match origin {
        "" if names_a_host(&below) => format!("/.{below}"),
        _ => [origin, &below].concat(),
    })
}

/// The `Location` of a server at `upstream` as a path below it, or `None` if it leads elsewhere.
///
/// A server that was told of a public `origin` may write that one's scheme before its own host, or
/// the whole of that origin before its own base path.
#[cfg(feature = "url")]
pub fn upstream_location(
    location: &[u8],
    upstream: &str,
    target: &str,
    origin: Option<&str>,
) -> Option<String> {
    let below = |base: &str| location_below(location, base, target, "");
    below(upstream).or_else(|| {
        let (origin, base_path) = (origin?, crate::url::path_of(upstream));
        let (scheme, own) = (origin.split_once("://")?.0, upstream.split_once("://")?.1);
        below(&format!("{scheme}://{own}"))
            .or_else(|| below(&[origin, base_path].concat()).filter(|_| !base_path.is_empty()))
    })
}

/// Whether a client would take the start of this path for a host.
fn names_a_host(path: &str) -> bool {
    path.starts_with("//") || path.starts_with("/\\")
}
