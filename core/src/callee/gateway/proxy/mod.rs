//! What a proxy beside a client changes in responses, so that no URL in one leads the client past
//! it, in the clear.

#![allow(missing_debug_implementations, reason = "a response is private")]

mod documents;
mod oauth;

pub use documents::{DocumentWatch, Sighting};
pub use oauth::{Logins, relocated_challenge};

use super::opening::Opening;
use crate::url::{as_target, path_of, target_below};

/// An agent, and the proxy whose root stands for it. Neither URL ends in a slash.
#[derive(Clone)]
pub struct Places {
    /// The agent's base URL, which may have a path.
    pub agent_url: String,
    /// The proxy's origin, or nothing if its URLs are to be paths.
    pub proxy_url: String,
}

impl Places {
    /// A URL that must be the agent's, whatever host it names: an app behind a gateway often knows
    /// itself only by its own address.
    fn at_proxy(&self, url: &str) -> String {
        let target = self.below_agent(url);
        let target = target.unwrap_or_else(|| self.without_base_path(after_origin(url)));
        [self.proxy_url.as_str(), &target].concat()
    }

    fn below_agent(&self, url: &str) -> Option<String> {
        target_below(&self.agent_url, url).filter(|_| !url.starts_with('/'))
    }

    /// An app may or may not know the path under which it is served.
    fn without_base_path(&self, target: &str) -> String {
        (target.strip_prefix(path_of(&self.agent_url)))
            .and_then(as_target)
            .or_else(|| as_target(target))
            .unwrap_or_else(|| format!("/{target}"))
    }
}

/// The path and the query of a URL, or all of a reference that names no host.
fn after_origin(url: &str) -> &str {
    let names_host = |(scheme, _): &(&str, &str)| {
        scheme.is_empty() || (scheme.ends_with(':') && !scheme.contains(['/', '?', '#']))
    };
    match url.split_once("//").filter(names_host) {
        Some((_, rest)) => rest.find(['/', '?']).map_or("", |start| &rest[start..]),
        None => url,
    }
}

/// Rewrites the URL to which a client of MCP's older transport is told to post its messages.
pub struct EndpointWatch {
    places: Places,
    opening: Opening,
}

impl EndpointWatch {
    /// For one stream of events.
    pub fn new(places: Places) -> Self {
        let opening = Opening::new();
        Self { places, opening }
    }

    /// Takes the next piece, or `None` at the stream's end, and returns what to pass on.
    pub fn read(&mut self, piece: Option<&[u8]>) -> Vec<u8> {
        let Some(piece) = piece else {
            return self.opening.take_held();
        };
        self.opening.rewrite(piece.into(), |url| {
            if after_origin(url) != url {
                self.places.at_proxy(url)
            } else if url.starts_with('/') {
                self.places.without_base_path(url)
            } else {
                url.into()
            }
        })
    }
}
