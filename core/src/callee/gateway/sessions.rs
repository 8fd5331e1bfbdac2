//! Keeping each MCP session to the user who opened it.
//!
//! A server takes a session's ID as proof enough. So on its way out an ID gets a MAC that names the
//! user, and on its way in it must have that user's. The ID is in a header, or, with MCP's older
//! transport, in the query of a URL that the first event of a stream names.

use super::body::{self, Ambiguity, each_child};
use super::query;
use crate::crypto::{Mac, Secret};
use crate::encoding;
use crate::keys::VerifyingKey;
use crate::sealed::http::as_servers_read;
use crate::sealed::{InnerRequest, InnerResponse};

const HEADER: &str = "mcp-session-id";
const MAC_DOMAIN: &str = "ca2a-response/mcp-session/v1";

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

    pub(super) fn tag_endpoint(&self, url: &str) -> String {
        query::rewrite(url, |name, id| {
            is_session_parameter(name).then(|| self.tagged(id))
        })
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
    let is_json = |kind: String| kind.trim_start().starts_with("application/json");
    // Some servers ignore the type, and read on past a flaw.
    let may_be_call = || body::starts_like_json(body) && body::may_name_a_method(request, body);
    match read {
        Err(flaw) if request.values("content-type").any(is_json) => Err(flaw),
        Err(flaw) if !is_json_rpc && may_be_call() => Err(flaw),
        _ => Ok(is_json_rpc),
    }
}
