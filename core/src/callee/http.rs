//! Routes and headers: all that is decided before a body is read.

use std::fmt;

use super::denial::{self, Denial};
use super::{CalleeOptions, SealedCalls};
use crate::encoding;
use crate::json::MAX_MESSAGE_BYTES;
use crate::keys::ChannelPublicKey;
use crate::message::{HANDSHAKE_PATH, LEGACY_TASK_PATH, SEALED_PATH, TASK_PATH};
use crate::response::Reply;
use crate::shape::values::{Bytes, HeaderFields};

const MAX_NONCE_CHARS: usize = 256;

/// What a callee needs of an HTTP request's line and headers.
#[derive(Clone, Copy, Default)]
pub struct RequestHead<'a> {
    /// The method, in capitals.
    pub method: &'a str,
    /// The path below the agent's base URL, from its slash.
    pub path: &'a str,
    /// The query, still encoded, without its `?`.
    pub query: &'a str,
    /// The `Origin` header.
    pub origin: Option<&'a str>,
    /// The `Content-Length` header.
    pub content_length: Option<&'a str>,
}

impl fmt::Debug for RequestHead<'_> {
    // All of it is unverified.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RequestHead").finish_non_exhaustive()
    }
}

shape! {
    /// What to send back.
    #[derive(Clone, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct HttpResponse as ResponseFields [output] {
        /// The status.
        pub status: u16,
        /// Every header but `Content-Length`, with lowercase names.
        pub headers: Vec<(&'static str, String)> as Vec<HeaderFields>,
        /// JSON, nothing with status 204, or the first bytes of a sealed reply.
        pub body: Bytes,
    }
}

#[derive(Clone, Copy)]
pub(super) enum TaskRoute {
    Authenticated,
    Legacy,
}

#[derive(Clone, Copy)]
pub(super) enum Profile {
    Base(TaskRoute),
    Sealed,
}

pub(super) enum Route {
    Handshake {
        nonce: String,
    },
    Renewal {
        callee: ChannelPublicKey,
        fresh: ChannelPublicKey,
    },
    Task(Profile),
    Health,
    /// One of a gateway's public paths.
    Public,
    /// A preflight, or a gateway's card.
    Fixed(Reply),
}

const PREFLIGHT: Route = Route::Fixed(Reply {
    status: 204,
    bytes: Vec::new(),
});

/// Whether `path` is one that a profile defines.
pub(crate) fn is_protocol_path(path: &str) -> bool {
    [HANDSHAKE_PATH, TASK_PATH, LEGACY_TASK_PATH, SEALED_PATH].contains(&path)
}

/// Whether the operator may give `path` a meaning: it is one exact path, and not the protocol's.
pub(super) fn is_free_path(path: &str) -> bool {
    path.starts_with('/') && !path.contains(['?', '#', '*']) && !is_protocol_path(path)
}

impl RequestHead<'_> {
    pub(super) fn route(&self, options: &CalleeOptions) -> Result<Route, Denial> {
        if let Some(profile) = self.profile(options) {
            return self.task(profile);
        }
        if let Some(route) = options.gateway.as_ref().and_then(|app| app.route(self)) {
            return Ok(route);
        }
        let serves_sealed = options.sealed.calls != SealedCalls::Off;
        match (self.method, self.path) {
            ("GET", HANDSHAKE_PATH) => self.handshake(),
            ("GET", SEALED_PATH) if serves_sealed => self.renewal().ok_or_else(|| {
                let why = "the query must be `callee` and `key`, each 64 lowercase hex digits";
                denial::BAD_REQUEST.because(why)
            }),
            ("GET" | "HEAD", path) if options.health_path.as_deref() == Some(path) => {
                Ok(Route::Health)
            }
            ("OPTIONS", HANDSHAKE_PATH | TASK_PATH | LEGACY_TASK_PATH) => Ok(PREFLIGHT),
            ("OPTIONS", SEALED_PATH) if serves_sealed => Ok(PREFLIGHT),
            _ => Err(denial::NOT_FOUND.because("this agent serves no such path")),
        }
    }

    pub(super) fn profile(&self, options: &CalleeOptions) -> Option<Profile> {
        match (self.method, self.path) {
            ("POST", TASK_PATH) => Some(Profile::Base(TaskRoute::Authenticated)),
            ("POST", LEGACY_TASK_PATH) if options.legacy => Some(Profile::Base(TaskRoute::Legacy)),
            ("POST", SEALED_PATH) if options.sealed.calls != SealedCalls::Off => {
                Some(Profile::Sealed)
            }
            _ => None,
        }
    }

    fn handshake(&self) -> Result<Route, Denial> {
        form_urlencoded::parse(self.query.as_bytes())
            .next()
            .filter(|(name, _)| name == "nonce" && !self.query.contains('&'))
            .filter(|(_, nonce)| (1..=MAX_NONCE_CHARS).contains(&nonce.chars().count()))
            .map(|(_, nonce)| Route::Handshake {
                nonce: nonce.into_owned(),
            })
            .ok_or_else(|| {
                denial::BAD_REQUEST.because("the query must be one nonce of 1 to 256 characters")
            })
    }

    fn renewal(&self) -> Option<Route> {
        let pairs: Vec<_> = form_urlencoded::parse(self.query.as_bytes())
            .take(3)
            .collect();
        let key = |wanted: &str| {
            let (_, hex) = pairs.iter().find(|(name, _)| name == wanted)?;
            encoding::from_lowercase_hex(hex).map(ChannelPublicKey)
        };
        let (callee, fresh) = (key("callee")?, key("key")?);
        (pairs.len() == 2).then_some(Route::Renewal { callee, fresh })
    }

    fn task(&self, profile: Profile) -> Result<Route, Denial> {
        match (profile, self.content_length.map(str::parse)) {
            (Profile::Sealed, _) | (_, None | Some(Ok(1..=MAX_MESSAGE_BYTES))) => {
                Ok(Route::Task(profile))
            }
            _ => Err(denial::BAD_REQUEST.because("the body must have 1 to 1,048,576 bytes")),
        }
    }

    pub(super) fn response_headers(&self, options: &CalleeOptions) -> ResponseHeaders {
        let mut headers = Vec::new();
        // The header repeats our own setting, so that no text from the request is echoed.
        let mut origins = options.cors_origins.iter().map(String::as_str);
        if let Some(origin) = origins.find(|origin| *origin == "*" || self.origin == Some(origin)) {
            headers.extend([("access-control-allow-origin", origin), ("vary", "origin")]);
            if self.method == "OPTIONS" {
                headers.extend([
                    ("access-control-allow-methods", "GET, POST"),
                    // The wildcard does not cover `Authorization`.
                    (
                        "access-control-allow-headers",
                        "authorization, content-type, *",
                    ),
                    ("access-control-max-age", "600"),
                ]);
            }
        }
        ResponseHeaders(owned(&headers).collect())
    }
}

/// The headers that the response to one request has, whatever its body.
pub(super) struct ResponseHeaders(Vec<(&'static str, String)>);

impl ResponseHeaders {
    /// All of them, after those that describe the body.
    pub(super) fn with(&mut self, of_body: &[(&'static str, &str)]) -> Vec<(&'static str, String)> {
        owned(of_body).chain(self.0.drain(..)).collect()
    }

    /// For a request whose body may still be arriving.
    pub(super) fn close_connection(&mut self) {
        self.0.push(("connection", "close".to_owned()));
    }

    pub(super) fn respond(&mut self, reply: Reply) -> HttpResponse {
        HttpResponse {
            status: reply.status,
            headers: self.with(&[
                ("content-type", "application/json"),
                ("cache-control", "no-store"),
                ("x-content-type-options", "nosniff"),
            ]),
            body: reply.bytes,
        }
    }

    /// An unsigned denial, for a request that was not read to its end.
    pub(super) fn refuse(&mut self, denial: &Denial) -> HttpResponse {
        self.close_connection();
        self.respond(denial.unsigned())
    }
}

fn owned(headers: &[(&'static str, &str)]) -> impl Iterator<Item = (&'static str, String)> {
    (headers.iter()).map(|(name, value)| (*name, (*value).to_owned()))
}
