//! Which requests a proxy takes, and as whom it sends them. It signs whatever it takes, and web pages
//! can reach loopback.

use ca2a_response::Identity;
use http::request::Parts;
use http::{Method, Version};

use super::{Proxy, local_user};
use crate::grants;
use crate::sidecar::server::Peer;

/// A status and a sentence.
pub(super) type Refusal = (u16, &'static str);

pub(super) struct Address {
    /// The proxy, as this client names it.
    pub origin: String,
    pub target: String,
}

/// What a request asks for, unless it is not from one of this machine's own programs.
pub(super) fn address_of(request: &Parts, peer: &Peer) -> Result<Address, Refusal> {
    let values = |name| {
        let values = request.headers.get_all(name).iter();
        values.map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase())
    };
    let host = Vec::from_iter(values("host")).join(",");
    let origin = format!("http://{host}");
    // A page can point a name of its own at loopback.
    let own_names = [
        peer.server.to_string(),
        format!("localhost:{}", peer.server.port()),
    ];
    let is_own = |name: &String| host == *name || name.strip_suffix(":80") == Some(&host);
    let is_from_a_page = values("origin").any(|page| page != origin)
        || values("sec-fetch-site").any(|site| site != "none" && site != "same-origin");
    let uri = &request.uri;
    let is_elsewhere = uri
        .authority()
        .is_some_and(|named| *named != *host || uri.scheme_str() != Some("http"));

    Err(if request.version != Version::HTTP_11 {
        (
            505,
            "only HTTP/1.1 can tell a whole body from one that was cut off",
        )
    } else if request.method == Method::CONNECT {
        (405, "this proxy opens no tunnel")
    } else if values("upgrade").any(|protocols| protocols.contains("websocket")) {
        (400, "sealed calls do not carry WebSockets")
    } else if !own_names.iter().any(is_own) {
        (403, "the request's Host is not this proxy")
    } else if is_from_a_page {
        (403, "the request comes from a page of another origin")
    } else if is_elsewhere || !uri.path().starts_with('/') {
        (403, "the request's target is not on this proxy")
    } else {
        let query = uri
            .query()
            .map(|query| format!("?{query}"))
            .unwrap_or_default();
        return Ok(Address {
            origin,
            target: format!("{}{query}", uri.path()),
        });
    })
}

/// A request with the header of a task is made under that task's grant or not at all. One without it
/// is never made under a grant.
pub(super) fn sender_of(request: &Parts, peer: &Peer, proxy: &Proxy) -> Result<Identity, Refusal> {
    let mut tokens = request.headers.get_all(grants::HEADER).iter();
    if let Some(token) = tokens.next() {
        let grants = proxy.grants.as_ref().filter(|_| tokens.next().is_none());
        let sentence =
            "the header ca2a-onward names no grant: its task had none, or that has ended";
        return grants
            .and_then(|grants| grants.find(token.as_bytes()))
            .ok_or((403, sentence));
    }
    let Some(files) = &proxy.own_identity else {
        return Err((
            403,
            "an onward call needs the header ca2a-onward of the request that it serves",
        ));
    };
    // Another user of this machine cannot read our key, and must not call with it either.
    let is_ours = || {
        *peer
            .is_ours
            .get_or_init(|| local_user::is_ours(peer.client, peer.server))
    };
    match proxy.route.allow_any_user || is_ours() {
        true => Ok(files.current()),
        false => Err((403, "the request comes from another user of this machine")),
    }
}
