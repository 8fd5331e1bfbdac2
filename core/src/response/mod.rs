//! The authenticated exchange: [`PendingResponse`] is the caller's half and [`Responder`] the
//! callee's. Both hold the same [`ResponseKey`].

mod pending;
mod responder;

use std::fmt;

pub(crate) use pending::Occurrence;
pub use pending::PendingResponse;
pub(crate) use responder::ReplyBody;
#[cfg(feature = "callee")]
pub(crate) use responder::receive;
pub use responder::{InvalidReply, InvalidRequest, Received, Reply, Responder};
use x25519_dalek::SharedSecret;

use crate::crypto::{self, Mac, Secret};
use crate::failure::{Reason, UnauthenticatedReply};
use crate::json::Value;
use crate::outcome::{Accepted, Authentication, Denied};

/// The name of the exchange on the wire.
pub const PROFILE: &str = "ca2a-response-mac-v1";

pub(crate) const ACCEPTED_STATUS: u16 = 200;

/// The kind of reply that goes with a status, if the profile has that status.
fn kind_of(status: u16) -> Option<&'static str> {
    match status {
        ACCEPTED_STATUS => Some("provenance"),
        400..=599 => Some("denial"),
        _ => None,
    }
}

fn is_acceptance(body: Value<'_>) -> bool {
    body.member("accepted").is_some_and(Value::is_true)
}

/// One of the two authenticated outcomes.
pub(crate) type Judgement = Result<Accepted, Box<Denied>>;

/// Refuses a status that no reply has, and gives the kind of any other.
pub(crate) fn check_status(status: u16) -> Result<&'static str, UnauthenticatedReply> {
    let cause = "the reply's status is neither 200 nor from 400 to 599";
    kind_of(status).ok_or_else(|| UnauthenticatedReply::new(Reason::BadStatus, cause))
}

/// Reads a body that has been authenticated, with a status that has been checked.
pub(crate) fn judge_body(
    status: u16,
    body: Value<'_>,
    authentication: Authentication,
) -> Result<Judgement, UnauthenticatedReply> {
    let judgement = match status {
        ACCEPTED_STATUS => is_acceptance(body).then(|| {
            Ok(Accepted {
                body: body.text().to_owned(),
                authentication,
            })
        }),
        _ => Denied::read(status, body, authentication).map(|denied| Err(Box::new(denied))),
    };
    let cause = "the reply's body does not go with its status";
    judgement.ok_or_else(|| UnauthenticatedReply::new(Reason::MalformedBody, cause))
}

/// The MAC key for one request.
pub(crate) struct ResponseKey {
    pub(crate) key: Secret,
    pub(crate) request_sha256: [u8; 32],
}

impl ResponseKey {
    fn derive(shared: &SharedSecret, canonical_envelope: &str) -> Self {
        let request_sha256 = crypto::sha256(canonical_envelope.as_bytes());
        let info = "ca2a/response-mac/v1/key";
        let key = crypto::derive_key(Some(&request_sha256), &[shared.as_bytes()], info);
        Self {
            key,
            request_sha256,
        }
    }

    /// The MAC of the statement that says this about our request. `kind` is still escaped.
    ///
    /// `body` is the statement's first member, so the statement can be hashed in three pieces and
    /// the body is never copied.
    fn mac(&self, status: u16, kind: &str, canonical_body: &str) -> Mac {
        let digest = hex::encode(self.request_sha256);
        let rest = format!(
            r#","kind":"{kind}","profile":"{PROFILE}","request_sha256":"{digest}","status":{status}}}"#
        );
        let statement = [br#"{"body":"#, canonical_body.as_bytes(), rest.as_bytes()];
        Mac::new(&self.key, "ca2a/response-mac/v1/statement", &statement)
    }
}

impl fmt::Debug for ResponseKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ResponseKey(request {})",
            hex::encode(self.request_sha256)
        )
    }
}
