//! OAuth's discovery, as MCP uses it: a challenge names the resource's metadata (RFC 9728), and that
//! names the issuers, which have metadata of their own (RFC 8414).

use std::collections::{BTreeSet, VecDeque};
use std::sync::Mutex;

use serde_json::{Map, Value};

use super::{Places, after_origin};
use crate::callee::gateway::body::{each_child, folded};
use crate::callee::gateway::cards;
use crate::process::lock;

/// A resource's or an issuer's own path may come before or after these.
const METADATA_PATHS: [&str; 3] = [
    "/.well-known/oauth-protected-resource",
    "/.well-known/oauth-authorization-server",
    "/.well-known/openid-configuration",
];
const PARAMETER: &str = "resource_metadata";

/// A `WWW-Authenticate` header whose `resource_metadata` is at the proxy.
///
/// Clients search the header for that name and do not parse it, so it counts wherever it stands.
pub fn relocated_challenge(header: &str, places: &Places) -> String {
    let (mut relocated, mut copied) = (String::new(), 0);
    for (start, _) in header.to_ascii_lowercase().match_indices(PARAMETER) {
        let after_name = header[start + PARAMETER.len()..].trim_ascii_start();
        let Some(value) = after_name.strip_prefix('=').filter(|_| start >= copied) else {
            continue;
        };
        let value = value.trim_ascii_start();
        let (value, ends) = match value.strip_prefix('"') {
            Some(quoted) => (quoted, &['"'][..]),
            None => (value, &['"', ',', ' ', '\t'][..]),
        };
        let url = value.split(ends).next().unwrap_or(value);
        let url_start = header.len() - value.len();
        relocated += &header[copied..url_start];
        relocated += &places.at_proxy(url);
        copied = url_start + url.len();
    }
    relocated + &header[copied..]
}

/// Where clients have asked their latest logins to end. An agent that is its own issuer sends the
/// browser there, and no other redirect may leave the proxy.
#[derive(Default)]
pub struct Logins(Mutex<VecDeque<String>>);

impl Logins {
    const REMEMBERED: usize = 16;

    /// Takes the target of each request.
    pub fn note(&self, target: &str) {
        let query = target.split_once('?').map_or("", |(_, query)| query);
        let value =
            |wanted| form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == wanted);
        if let (Some(_), Some((_, url))) = (value("response_type"), value("redirect_uri")) {
            let mut ends = lock(&self.0);
            ends.push_front(without_query(&url).into());
            ends.truncate(Self::REMEMBERED);
        }
    }

    /// A client follows these two statuses with a GET, so no body goes along.
    pub fn is_ended_by(&self, status: u16, location: &str) -> bool {
        matches!(status, 302 | 303)
            && lock(&self.0)
                .iter()
                .any(|end| end == without_query(location))
    }
}

fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or(url)
}

pub(super) fn is_metadata_path(path: &str) -> bool {
    METADATA_PATHS.iter().any(|part| path.contains(part))
}

/// A challenge may name any path for it.
pub(super) fn is_resource_metadata(json: &str) -> bool {
    let (mut has_resource, mut has_issuers) = (false, false);
    let _ = each_child(json, |name, _| {
        has_resource |= name == "resource";
        has_issuers |= name == "authorizationservers";
        Ok(())
    });
    has_resource && has_issuers
}

/// Points the resource, and whatever else is the agent's own, at the proxy. A separate issuer stays.
pub(super) fn relocate_metadata(metadata: &mut Map<String, Value>, places: &Places) {
    // It would override the members beside it.
    metadata.remove("signed_metadata");
    // An app may know itself by another URL. An issuer whose metadata it serves counts as itself,
    // since a client that asks the proxy for that would otherwise send its secrets in the clear.
    let own_url = (metadata.get("resource").or(metadata.get("issuer"))).and_then(Value::as_str);
    let origins = other_origins(own_url, places);
    for (name, value) in metadata {
        let moves = |url: &str| name == "resource" || is_own(url, &origins, places);
        relocate_urls(value, &moves, places);
    }
}

/// A card may say that the agent is its own issuer, and a client sends its secrets where it says.
pub(super) fn relocate_schemes(card: &mut Map<String, Value>, places: &Places) {
    let origins = other_origins(cards::urls(card), places);
    let schemes = (card.iter_mut()).filter(|(name, _)| folded(name) == "securityschemes");
    for (_, value) in schemes {
        relocate_urls(value, &|url| is_own(url, &origins, places), places);
    }
}

/// The origins among the app's own URLs by which the proxy does not know it.
fn other_origins<'a>(
    own_urls: impl IntoIterator<Item = &'a str>,
    places: &Places,
) -> BTreeSet<String> {
    (own_urls.into_iter())
        .filter(|url| places.below_agent(url).is_none())
        .map(|url| origin_of(url).to_owned())
        .filter(|origin| !origin.is_empty())
        .collect()
}

fn is_own(url: &str, other_origins: &BTreeSet<String>, places: &Places) -> bool {
    places.below_agent(url).is_some() || other_origins.contains(origin_of(url))
}

fn relocate_urls(value: &mut Value, is_own: &dyn Fn(&str) -> bool, places: &Places) {
    let relocate = |value| relocate_urls(value, is_own, places);
    match value {
        Value::Array(values) => values.iter_mut().for_each(relocate),
        Value::Object(members) => members.values_mut().for_each(relocate),
        Value::String(url) if is_own(url) => {
            let relocated = places.at_proxy(url);
            // Clients compare an issuer's URL letter by letter.
            *url = match url.ends_with('/') {
                true => relocated,
                false => relocated.trim_end_matches('/').into(),
            };
        }
        _ => {}
    }
}

fn origin_of(url: &str) -> &str {
    &url[..url.len() - after_origin(url).len()]
}
