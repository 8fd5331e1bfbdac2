//! The JSON documents that tell a client where to send its requests.
//!
//! OAuth's are at well-known paths. An A2A card may be at any path, so it is known by its members.

use serde_json::{Map, Value};

use super::{Places, oauth};
use crate::callee::gateway::cards;
use crate::encoding::without_bom;
use crate::json::MAX_MESSAGE_BYTES;
use crate::sealed::InnerRequest;

/// Reads the start of a response's body, until it knows whether that is such a document.
#[derive(Clone)]
pub struct DocumentWatch {
    places: Places,
    expected: Option<Kind>,
    read: Vec<u8>,
    object: ObjectEnd,
}

#[derive(Clone, Copy)]
enum Kind {
    Card,
    OauthMetadata,
}

/// What a body turned out to be. The bytes replace all that was read.
pub enum Sighting {
    /// A document, which now points at the proxy.
    Rewritten(Vec<u8>),
    /// Anything else.
    Other(Vec<u8>),
    /// A document that cannot be made to point at the proxy, and a sentence that says why.
    Unusable(String),
}

impl DocumentWatch {
    /// `None` if no client would take the response to this request for such a document.
    pub fn new(request: &InnerRequest, body: &[u8], places: Places) -> Option<Self> {
        let is_get = matches!(request.method.as_str(), "GET" | "HEAD");
        let path = request.path().to_lowercase();
        let expected = match is_get {
            true if oauth::is_metadata_path(&path) => Some(Kind::OauthMetadata),
            true => cards::is_card_path(&path).then_some(Kind::Card),
            false => cards::asks_for_card(body).then_some(Kind::Card),
        };
        (is_get || expected.is_some()).then(|| Self {
            places,
            expected,
            read: Vec::new(),
            object: ObjectEnd::default(),
        })
    }

    /// Whether the request plainly asks for one.
    pub fn is_expected(&self) -> bool {
        self.expected.is_some()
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
        let text = String::from_utf8_lossy(json);
        let kind = (self.expected)
            .or_else(|| cards::is_card(&text).then_some(Kind::Card))
            .or_else(|| oauth::is_resource_metadata(&text).then_some(Kind::OauthMetadata));
        Some(match kind.map(|kind| (kind, self.relocated(kind, json))) {
            None => Sighting::Other(read),
            Some((_, Ok(document))) => Sighting::Rewritten([document.as_bytes(), rest].concat()),
            Some((Kind::Card, Err(flaw))) => Sighting::Unusable(format!("the agent's card {flaw}")),
            Some((Kind::OauthMetadata, Err(flaw))) => {
                Sighting::Unusable(format!("the agent's OAuth metadata {flaw}"))
            }
        })
    }

    fn relocated(&self, kind: Kind, json: &[u8]) -> Result<String, String> {
        const UNREADABLE: &str = "is not a JSON object of at most 1 MiB";
        let mut document: Map<String, Value> = (json.len() <= MAX_MESSAGE_BYTES)
            .then(|| serde_json::from_slice(json).ok())
            .flatten()
            .ok_or(UNREADABLE)?;
        let relocate = |card: &mut Map<String, Value>| {
            oauth::relocate_schemes(card, &self.places);
            cards::relocate(card, |url| self.places.at_proxy(url))
        };
        match kind {
            Kind::OauthMetadata => oauth::relocate_metadata(&mut document, &self.places),
            // JSON-RPC wraps the extended card.
            Kind::Card if self.is_expected() && document.contains_key("result") => {
                let card = document.get_mut("result").and_then(Value::as_object_mut);
                relocate(card.ok_or(UNREADABLE)?)?;
            }
            Kind::Card => relocate(&mut document)?,
        }
        Ok(Value::from(document).to_string())
    }
}

/// Finds where a JSON object ends without parsing it, so that a stream of them is not held up.
#[derive(Clone, Default)]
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
