//! Keeping each MCP session to the user who opened it.
//!
//! A server takes a session's ID as proof enough. So on its way out an ID gets a MAC that names the
//! user, and on its way in it must have that user's. The ID is in a header, or, with MCP's older
//! transport, in the query of a URL that the first event of a stream names.

use std::mem;

use super::body::{self, Ambiguity, each_child};
use super::query;
use crate::crypto::{Mac, Secret};
use crate::encoding;
use crate::keys::VerifyingKey;
use crate::sealed::http::as_servers_read;
use crate::sealed::{InnerRequest, InnerResponse};

const HEADER: &str = "mcp-session-id";
const MAC_DOMAIN: &str = "ca2a-response/mcp-session/v1";
/// A stream that names no endpoint within so many bytes is not MCP's.
const MAX_OPENING_BYTES: usize = 4096;

/// The request names a session that is not this user's.
pub(in crate::callee) struct UnknownSession;

impl UnknownSession {
    /// What MCP answers for a session that does not exist, on which a client opens a new one.
    pub(in crate::callee) fn response(self) -> (InnerResponse, &'static str) {
        let mut response = InnerResponse::new(404);
        response.headers = vec![("content-type".into(), "application/json".into())];
        let body =
            r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}"#;
        (response, body)
    }
}

/// One user's session IDs.
pub(super) struct Sessions {
    pub(super) user: VerifyingKey,
    pub(super) secret: Secret,
}

impl Sessions {
    fn mac(&self, id: &str) -> Mac {
        Mac::new(&self.secret, MAC_DOMAIN, &[&self.user.0, id.as_bytes()])
    }

    fn tagged(&self, id: &str) -> String {
        format!("{id}.{}", hex::encode(self.mac(id).tag()))
    }

    fn untagged(&self, text: &str) -> Option<String> {
        let (id, tag) = text.trim_ascii().rsplit_once('.')?;
        (self.mac(id).matches(&encoding::from_lowercase_hex(tag)?)).then(|| id.into())
    }

    pub(super) fn untag(
        &self,
        request: &mut InnerRequest,
        body: &[u8],
    ) -> Result<Result<(), UnknownSession>, Ambiguity> {
        for (name, value) in &mut request.headers {
            if as_servers_read(name) == HEADER {
                let Some(id) = self.untagged(value) else {
                    return Ok(Err(UnknownSession));
                };
                *value = id;
            }
        }
        let mut has_untagged_id = false;
        request.target = query::rewrite(&request.target, |name, value| {
            let id = is_session_parameter(name).then(|| self.untagged(value))?;
            has_untagged_id |= id.is_none();
            id
        });
        // Other apps have a parameter of that name too.
        let is_foreign = has_untagged_id && is_json_rpc(request, body)?;
        Ok(if is_foreign {
            Err(UnknownSession)
        } else {
            Ok(())
        })
    }

    pub(super) fn tag(&self, response: &mut InnerResponse) {
        for (name, value) in &mut response.headers {
            if name.eq_ignore_ascii_case(HEADER) {
                *value = self.tagged(value.trim_ascii());
            }
        }
    }
}

fn is_session_parameter(name: &str) -> bool {
    // Express reads `sessionId[0]=x` as a list, which then serves as the text `x`.
    name.trim_end_matches(char::is_numeric) == "sessionid"
}

fn is_json_rpc(request: &InnerRequest, body: &[u8]) -> Result<bool, Ambiguity> {
    let mut is_json_rpc = false;
    let read = body::each_call(request, body, |call| {
        each_child(call, |name, _| {
            is_json_rpc |= name == "jsonrpc";
            Ok(())
        })
    });
    // MCP's servers take no other type, so what else a body might mean does not matter.
    let is_json = |kind: String| kind.trim_start().starts_with("application/json");
    match read {
        Err(flaw) if request.values("content-type").any(is_json) => Err(flaw),
        _ => Ok(is_json_rpc),
    }
}

/// The start of an event stream, where MCP's older transport names the session's endpoint.
pub(super) struct Opening {
    sessions: Sessions,
    bytes_left: usize,
    /// The start of a line that may matter, until its end comes.
    held: Vec<u8>,
    /// Whether the start of the current line has been passed on.
    is_mid_line: bool,
    names_endpoint: bool,
}

impl Opening {
    pub(super) fn new(sessions: Sessions) -> Self {
        Self {
            sessions,
            bytes_left: MAX_OPENING_BYTES,
            held: Vec::new(),
            is_mid_line: false,
            names_endpoint: false,
        }
    }

    /// The next bytes of the stream, with a MAC on the session's ID if they name one.
    pub(super) fn tag(&mut self, piece: Vec<u8>) -> Vec<u8> {
        if self.bytes_left == 0 {
            return piece;
        }
        let text = [mem::take(&mut self.held), piece].concat();
        let mut tagged = Vec::with_capacity(text.len());
        let ends_line = |byte: &u8| b"\r\n".contains(byte);
        for line in text.split_inclusive(ends_line) {
            let is_whole = line.last().is_some_and(ends_line);
            let may_matter = !self.is_mid_line
                && line.len() < self.bytes_left
                && (self.names_endpoint || b"event:".iter().zip(line).all(|(a, b)| a == b));
            match (may_matter, is_whole) {
                (true, false) => {
                    self.held = line.into();
                    break;
                }
                (true, true) => tagged.extend(self.tag_line(line)),
                (false, _) => tagged.extend(line),
            }
            self.is_mid_line = !is_whole;
            self.bytes_left = self.bytes_left.saturating_sub(line.len());
        }
        tagged
    }

    fn tag_line(&mut self, line: &[u8]) -> Vec<u8> {
        let (field, end) = line.split_at(line.trim_ascii_end().len());
        if let Some(event) = field.strip_prefix(b"event:") {
            self.names_endpoint = event.trim_ascii() == b"endpoint";
        }
        match str::from_utf8(field) {
            Ok(data) if data.starts_with("data:") => {
                self.names_endpoint = false;
                let tag = |name: &str, id: &str| {
                    is_session_parameter(name).then(|| self.sessions.tagged(id))
                };
                [query::rewrite(data, tag).as_bytes(), end].concat()
            }
            _ => line.into(),
        }
    }

    pub(super) fn into_held(self) -> Vec<u8> {
        self.held
    }
}
