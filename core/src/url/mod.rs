//! One spelling for each URL, so that every HTTP stack reaches the same host by the same name.
//!
//! The spelling is the URL standard's. With the feature `url` it is made here. JavaScript has that
//! parser built in, so its wrapper passes the result. No refusal quotes a URL, since a mistyped
//! one may hold a password.

use crate::failure::{InvalidInput, Reason};

/// The end of a sentence about a URL.
type Flaw = &'static str;

const NO_HOST: Flaw = "has no valid host";
const BAD_PORT: Flaw = "has a port that is not a number from 1 to 65535";

/// A URL that paths can be appended to: it ends in no slash. A refusal calls it `name`.
pub(crate) fn base_url(name: &str, text: &str) -> Result<String, InvalidInput> {
    read_base(text).map_err(|flaw| refusal(name, flaw))
}

/// A proxy's URL with no path. It always has a port, because HTTP stacks differ on the default.
#[cfg(feature = "url")]
pub(crate) fn proxy_url(name: &str, text: &str) -> Result<String, InvalidInput> {
    read_proxy(text).map_err(|flaw| refusal(name, flaw))
}

/// The path and query of `url` below `base`, which is where an app's own paths start.
pub(crate) fn target_below(base: &str, url: &str) -> Option<String> {
    let url = url.split_once('#').map_or(url, |(url, _)| url);
    if url.starts_with('/') {
        return Some(url.into());
    }
    let target = (url.strip_prefix(base.trim_end_matches('/'))).and_then(as_target);
    #[cfg(feature = "url")]
    let target = target.or_else(|| as_target(strip_respelled(base, url)?));
    target
}

/// An origin that an HTTP client may reach without a seal, unless it could be that of `agent`.
pub(crate) fn other_origin(agent: &str, text: &str) -> Result<String, InvalidInput> {
    read_other_origin(agent, text).map_err(|flaw| refusal("one of the other origins", flaw))
}

/// What follows a base URL as a path from its slash, unless it goes on with the base's last part.
pub(crate) fn as_target(rest: &str) -> Option<String> {
    match rest.as_bytes() {
        [b'/', ..] => Some(rest.into()),
        [] | [b'?' | b'#', ..] => Some(["/", rest].concat()),
        _ => None,
    }
}

/// The path of any HTTP URL, or nothing.
#[cfg(feature = "callee")]
pub(crate) fn path_of(url: &str) -> &str {
    let rest = split(url).map_or("", |(_, rest)| rest);
    rest.split(['?', '#']).next().unwrap_or_default()
}

/// What follows another spelling of `base` in `url`, exactly as it was written.
#[cfg(feature = "url")]
fn strip_respelled<'a>(base: &str, url: &'a str) -> Option<&'a str> {
    use percent_encoding::percent_decode_str as decode;

    let base = read_base(base).ok()?;
    let (_, base_path) = split(&base).ok()?;
    let (_, mut rest) = split(url).ok()?;
    if read_base(url.strip_suffix(rest)?).ok()? != base.strip_suffix(base_path)? {
        return None;
    }
    for expected in base_path.split('/').skip(1) {
        let segment;
        (segment, rest) = split_before_delimiter(rest.strip_prefix('/')?);
        if !decode(segment).eq(decode(expected)) {
            return None;
        }
    }
    Some(rest)
}

fn refusal(name: &str, flaw: Flaw) -> InvalidInput {
    InvalidInput::new(Reason::InvalidUrl, format!("{name} {flaw}"))
}

fn read_base(text: &str) -> Result<String, Flaw> {
    check_as_written(text)?;
    #[cfg(feature = "url")]
    let text = &String::from(parse(text)?);
    let (authority, path) = split(text)?;
    check_name(host_and_port(authority).0)?;
    let mut url = String::from(text.strip_suffix(path).unwrap_or(text));
    // The standard leaves these in a path, and some stacks would then escape them.
    for character in path.trim_end_matches('/').chars() {
        match character {
            '[' => url.push_str("%5B"),
            ']' => url.push_str("%5D"),
            '^' => url.push_str("%5E"),
            '|' => url.push_str("%7C"),
            _ => url.push(character),
        }
    }
    Ok(url)
}

fn read_other_origin(agent: &str, text: &str) -> Result<String, Flaw> {
    let origin = read_base(text)?;
    if !split(&origin)?.1.is_empty() {
        return Err("has a path");
    }
    if listener(&origin)? == listener(&read_base(agent)?)? {
        return Err("is the agent's own, whose requests are always sealed");
    }
    Ok(origin)
}

/// A host and a port that are the same for the URLs that commonly lead to one server: HTTP and
/// HTTPS on their usual ports, and this machine under each of its usual names.
fn listener(url: &str) -> Result<(&str, &str), Flaw> {
    let (host, port) = host_and_port(split(url)?.0);
    let host = match host.trim_end_matches('.') {
        "127.0.0.1" | "[::1]" | "0.0.0.0" | "[::]" => "localhost",
        host => host,
    };
    Ok((host, port.filter(|port| *port != "80").unwrap_or("443")))
}

#[cfg(feature = "url")]
fn read_proxy(text: &str) -> Result<String, Flaw> {
    use ::url::Position;

    // The parser would take the start of such a password for the host.
    if split(text.trim_ascii())?.1.contains('@') {
        return Err("has a user name or password whose /, ? or # is not percent-encoded");
    }
    let url = parse(text)?;
    check_name(url.host_str().ok_or(NO_HOST)?)?;
    let port = url.port_or_known_default().filter(|port| *port != 0);
    let start = &url[..Position::AfterHost];
    Ok(format!("{start}:{}", port.ok_or(BAD_PORT)?))
}

#[cfg(feature = "url")]
fn parse(text: &str) -> Result<::url::Url, Flaw> {
    ::url::Url::parse(text).map_err(|error| match error {
        ::url::ParseError::InvalidPort => BAD_PORT,
        _ => NO_HOST,
    })
}

/// Refuses what the standard would silently repair, and what a path cannot be appended to.
fn check_as_written(text: &str) -> Result<(), Flaw> {
    let (authority, rest) = split(text)?;
    if (text.bytes()).any(|byte| byte <= b' ' || matches!(byte, 0x7f | b'\\')) {
        return Err("has a space, a backslash or a control character");
    }
    if rest.contains(['?', '#']) {
        return Err("must be a base URL, without a query or a fragment");
    }
    if authority.contains('@') {
        return Err("has a user name or password; pass an Authorization header instead");
    }
    let (host, port) = host_and_port(authority);
    if host.is_empty() || (!is_ipv6(host) && host.contains([':', '[', ']'])) {
        return Err(NO_HOST);
    }
    if port.is_some_and(|port| port.starts_with('+') || !matches!(port.parse(), Ok(1..=u16::MAX))) {
        return Err(BAD_PORT);
    }
    Ok(())
}

/// Refuses names that the standard allows, and that only some resolvers and HTTP stacks take.
fn check_name(host: &str) -> Result<(), Flaw> {
    let is_unparsed = !host.is_ascii() || host.contains('%');
    if is_unparsed || is_ipv6(host) {
        return Ok(());
    }
    let name = host.strip_suffix('.').unwrap_or(host);
    if !(name.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return Err("has a host name with punctuation other than - and _");
    }
    if name.len() > 253 || (name.split('.')).any(|label| !matches!(label.len(), 1..=63)) {
        return Err("has a host name that is too long, or has an empty part");
    }
    Ok(())
}

/// The authority, and all that follows it.
fn split(url: &str) -> Result<(&str, &str), Flaw> {
    let is_http = |scheme: &str| {
        ["http", "https"]
            .iter()
            .any(|s| scheme.eq_ignore_ascii_case(s))
    };
    let (_, rest) = (url.split_once("://").filter(|(scheme, _)| is_http(scheme)))
        .ok_or("must start with http:// or https://")?;
    Ok(split_before_delimiter(rest))
}

fn split_before_delimiter(text: &str) -> (&str, &str) {
    text.split_at(text.find(['/', '?', '#']).unwrap_or(text.len()))
}

fn host_and_port(authority: &str) -> (&str, Option<&str>) {
    match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => (host, Some(port)),
        _ => (authority, None),
    }
}

fn is_ipv6(host: &str) -> bool {
    host.starts_with('[') && host.ends_with(']')
}

#[cfg(all(test, feature = "url"))]
mod tests;
