//! Agent cards on their way through a proxy that runs beside a client.
//!
//! A card may be at any path, so it is known by its members.

#![allow(missing_debug_implementations, reason = "a card is private")]

use serde_json::{Map, Value, json};

use super::{INTERFACE_LISTS, PREFERRED_TRANSPORT, WELL_KNOWN_PATH};
use crate::callee::gateway::body::{each_child, folded};
use crate::encoding::without_bom;
use crate::json::MAX_MESSAGE_BYTES;
use crate::sealed::InnerRequest;
use crate::url::{path_of, target_below};

/// The usual card and the extended one, in each version and binding of A2A.
const PATHS: [&str; 4] = [
    WELL_KNOWN_PATH,
    "/.well-known/agent.json",
    "/extendedagentcard",
    "/v1/card",
];
const JSON_RPC_METHODS: [&str; 2] = ["GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard"];
const LARGEST_JSON_RPC_REQUEST: usize = 64 << 10;

/// An object with a `url` is a card of A2A 0.3 if it has two of these.
const SIGNS_OF_A_CARD: [&str; 6] = [
    "capabilities",
    "defaultinputmodes",
    "defaultoutputmodes",
    "preferredtransport",
    "protocolversion",
    "skills",
];

/// Reads the start of a response's body, until it knows whether that is a card.
pub struct CardWatch {
    agent_url: String,
    proxy_url: String,
    is_expected: bool,
    read: Vec<u8>,
    object: ObjectEnd,
}

/// What a body turned out to be. The bytes replace all that was read.
pub enum Sighting {
    /// A card, which now points at the proxy.
    Card(Vec<u8>),
    /// Anything else.
    Other(Vec<u8>),
    /// A card that is not a JSON object of at most 1 MiB.
    Unreadable,
}

impl CardWatch {
    /// `None` if no client would take the response to this request for a card.
    pub fn new(
        request: &InnerRequest,
        body: &[u8],
        agent_url: &str,
        proxy_url: &str,
    ) -> Option<Self> {
        let is_get = request.method == "GET";
        let path = request.path().to_lowercase();
        let is_expected = match is_get {
            true => (PATHS.iter()).any(|end| path.trim_end_matches('/').ends_with(end)),
            false => body.len() <= LARGEST_JSON_RPC_REQUEST && asks_for_card(body),
        };
        (is_get || is_expected).then(|| Self {
            agent_url: agent_url.into(),
            proxy_url: proxy_url.into(),
            is_expected,
            read: Vec::new(),
            object: ObjectEnd::default(),
        })
    }

    /// Whether the request plainly asks for a card.
    pub fn is_expected(&self) -> bool {
        self.is_expected
    }

    /// Takes the next piece, or `None` at the body's end. It returns `None` while it needs more.
    pub fn read(&mut self, piece: Option<&[u8]>) -> Option<Sighting> {
        let start = self.read.len();
        self.read.extend(piece.unwrap_or_default());
        let end = piece.and_then(|piece| self.object.find(piece));
        if end.is_none() && piece.is_some() && self.read.len() <= MAX_MESSAGE_BYTES {
            return None;
        }
        let read = std::mem::take(&mut self.read);
        let (json, rest) = read.split_at(end.map_or(read.len(), |end| start + end));
        let json = without_bom(json);
        if !self.is_expected && !is_card(&String::from_utf8_lossy(json)) {
            return Some(Sighting::Other(read));
        }
        Some(match self.relocated(json) {
            Some(card) => Sighting::Card([card.as_bytes(), rest].concat()),
            None => Sighting::Unreadable,
        })
    }

    /// A card, or a JSON-RPC response with one, with new URLs.
    fn relocated(&self, json: &[u8]) -> Option<String> {
        if json.len() > MAX_MESSAGE_BYTES {
            return None;
        }
        let mut document: Map<String, Value> = serde_json::from_slice(json).ok()?;
        match document.get_mut("result") {
            Some(card) if self.is_expected => self.relocate(card.as_object_mut()?),
            _ => self.relocate(&mut document),
        }
        Some(Value::from(document).to_string())
    }

    fn relocate(&self, card: &mut Map<String, Value>) {
        card.remove("signatures");
        for (name, list) in card.iter_mut() {
            if is_interface_list(name) {
                let listed = list.as_array().into_iter().flatten();
                *list = listed.filter_map(|each| self.interface(each)).collect();
            }
        }
        // A2A 0.3 has its first interface in the card itself.
        let Some(url) = card.remove("url") else {
            return;
        };
        let spelling = match PREFERRED_TRANSPORT {
            [_, other] if card.contains_key(other) => other,
            [usual, _] => usual,
        };
        let transport = (card.remove(spelling)).filter(|name| !name.is_null() && name != "");
        let first = json!({"url": url, "transport": transport.unwrap_or("JSONRPC".into())});
        let fallback = || card.get("additionalInterfaces")?.get(0).cloned();
        if let Some(usable) = self.interface(&first).or_else(fallback) {
            card.insert("url".into(), usable["url"].clone());
            card.insert(spelling.into(), usable["transport"].clone());
        }
    }

    /// The interface at the proxy, or `None` for one that the proxy cannot carry.
    fn interface(&self, given: &Value) -> Option<Value> {
        let url = given["url"].as_str()?;
        let is_http = matches!(binding_of(given), Some("JSONRPC" | "HTTP+JSON"));
        // An app behind a gateway often knows itself only by its own address.
        let target = target_below(&self.agent_url, url).unwrap_or_else(|| path_of(url).into());
        let target = target.strip_prefix('/').unwrap_or(&target);
        let mut interface = given.clone();
        interface["url"] = format!("{}/{target}", self.proxy_url).into();
        is_http.then_some(interface)
    }
}

fn asks_for_card(body: &[u8]) -> bool {
    let request: Value = serde_json::from_slice(body).unwrap_or_default();
    (request["method"].as_str()).is_some_and(|method| JSON_RPC_METHODS.contains(&method))
}

fn is_card(json: &str) -> bool {
    let (mut has_interface, mut has_url, mut signs) = (false, false, 0);
    // Of an object that is cut off, the members before the cut count.
    let _ = each_child(json, |name, value| {
        has_url |= name == "url";
        signs += usize::from(SIGNS_OF_A_CARD.contains(&name));
        has_interface |= is_interface_list(name) && lists_an_interface(value);
        Ok(())
    });
    has_interface || (has_url && signs >= 2)
}

fn is_interface_list(name: &str) -> bool {
    INTERFACE_LISTS.map(folded).contains(&folded(name))
}

fn lists_an_interface(json: &str) -> bool {
    let list: Vec<Value> = serde_json::from_str(json).unwrap_or_default();
    (list.iter()).any(|each| each["url"].is_string() && binding_of(each).is_some())
}

fn binding_of(interface: &Value) -> Option<&str> {
    let names = ["protocolBinding", "protocol_binding", "transport"];
    names.iter().find_map(|name| interface[name].as_str())
}

/// Finds where a JSON object ends without parsing it, so that a stream of them is not held up.
#[derive(Default)]
struct ObjectEnd {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl ObjectEnd {
    /// How many bytes of `piece` reach to the object's end, or show that there is no object.
    fn find(&mut self, piece: &[u8]) -> Option<usize> {
        let is_last = |byte: &u8| {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' if self.is_in_string => self.is_escaped = true,
                b'"' if self.depth > 0 => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => {}
                b'{' => self.depth += 1,
                b'}' if self.depth > 0 => self.depth -= 1,
                // Spaces, or a byte order mark.
                b'\t' | b'\n' | b'\r' | b' ' | 0xef | 0xbb | 0xbf => return false,
                _ => {}
            }
            self.depth == 0
        };
        piece.iter().position(is_last).map(|index| index + 1)
    }
}
