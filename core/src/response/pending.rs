//! The caller's half: wrap a message, then judge the one reply to it.

use std::sync::Arc;
use std::time::Duration;

use super::{Judgement, PROFILE, ResponseKey, check_status, judge_body};
use crate::clock::{Clock, Deadline};
use crate::crypto;
use crate::failure::{InvalidInput, LostReply, NotSent, Reason, UnauthenticatedReply};
use crate::fault::{Interruption, SettingNames};
use crate::json::{self, Document, Field, Value};
use crate::keys::ChannelKey;
use crate::outcome::{Accepted, Authentication, CallError};
use crate::peer::Peer;
use crate::process::Process;

/// The ability to accept one reply to one request, in this process, until a deadline.
///
/// Losing it loses that ability. A retry is a new request with new keys.
#[derive(Debug)]
pub struct PendingResponse {
    pub(crate) key: ResponseKey,
    pub(crate) authentication: Authentication,
    pub(crate) deadline: Deadline,
    pub(crate) process: Process,
}

/// What makes one request differ from every other.
pub(crate) struct Occurrence {
    pub(crate) recipient: ChannelKey,
    pub(crate) session: [u8; 32],
}

impl Occurrence {
    pub(crate) fn fresh() -> Result<Self, NotSent> {
        Ok(Self {
            recipient: ChannelKey::generate()?,
            session: *crypto::random()?,
        })
    }
}

impl PendingResponse {
    /// Wraps `message`, a JSON object, for `peer`. Returns the bytes to POST, once, and the state
    /// that verifies the reply.
    pub fn new(
        peer: &Peer,
        message: &[u8],
        timeout: Duration,
        clock: Arc<dyn Clock>,
    ) -> Result<(Vec<u8>, Self), NotSent> {
        peer.check_fresh()?;
        Self::for_occurrence(peer, message, &Occurrence::fresh()?, timeout, clock)
    }

    pub(crate) fn for_occurrence(
        peer: &Peer,
        message: &[u8],
        occurrence: &Occurrence,
        timeout: Duration,
        clock: Arc<dyn Clock>,
    ) -> Result<(Vec<u8>, Self), NotSent> {
        let deadline = Deadline::start("the timeout", timeout, clock)?;
        let message = Document::parse_at_depth(message, 1)
            .map_err(|error| InvalidInput::invalid_json("the message", &error))?;
        if !message.root().is_object() {
            return Err(NotSent::new(
                Reason::InvalidInput,
                "the message must be a JSON object",
            ));
        }
        Self::wrap(peer, message.root().text(), occurrence, deadline)
    }

    pub(crate) fn wrap(
        peer: &Peer,
        canonical_message: &str,
        occurrence: &Occurrence,
        deadline: Deadline,
    ) -> Result<(Vec<u8>, Self), NotSent> {
        let envelope = json::object(&[
            ("peer", Field::Hex(&peer.key.0)),
            ("profile", Field::Text(PROFILE)),
            (
                "recipient",
                Field::Hex(&occurrence.recipient.public_key().0),
            ),
            ("request", Field::Json(canonical_message)),
            ("session", Field::Hex(&occurrence.session)),
        ]);
        NotSent::check_request_size(envelope.len())?;
        let key = ResponseKey::derive(&occurrence.recipient.agree(&peer.key)?, &envelope);
        let authentication = peer.authentication(key.request_sha256);
        let pending = Self {
            key,
            authentication,
            deadline,
            process: Process::current(),
        };
        Ok((envelope.into_bytes(), pending))
    }

    /// The digest that the reply must name.
    pub fn request_sha256(&self) -> [u8; 32] {
        self.key.request_sha256
    }

    /// Judges a whole reply: its HTTP status and its body, after any decompression. A transport
    /// may stop reading one byte past [`MAX_MESSAGE_BYTES`](crate::MAX_MESSAGE_BYTES).
    ///
    /// The first check that fails names the reason. The order is `wrong_process`, the deadline,
    /// `too_large`, `invalid_json`, `malformed_reply`, `unknown_profile`, `wrong_request`,
    /// `bad_status`, `bad_mac`, `wrong_kind`, `malformed_body`, and the deadline again.
    pub fn verify(mut self, status: u16, reply: &[u8]) -> Result<Accepted, CallError> {
        if !self.process.is_current() {
            return Err(UnauthenticatedReply::wrong_process().into());
        }
        self.deadline.check().map_err(LostReply::from)?;
        let outcome = authenticate(&self.key, self.authentication, status, reply)
            .map_err(|refusal| refusal.with_status(status))?;
        self.deadline.check().map_err(LostReply::from)?;
        outcome.map_err(CallError::Denied)
    }

    /// Gives up on the reply, and says what is known.
    pub fn abandon(self, interruption: Interruption) -> CallError {
        // A forked child cannot say that nothing was sent: its parent may have sent it.
        if !self.process.is_current() {
            return UnauthenticatedReply::wrong_process().into();
        }
        CallError::interrupted(interruption, &SettingNames::default())
    }
}

/// The checks, in the order in which they name a reason.
fn authenticate(
    key: &ResponseKey,
    authentication: Authentication,
    status: u16,
    bytes: &[u8],
) -> Result<Judgement, UnauthenticatedReply> {
    let refuse = |reason, cause: &'static str| UnauthenticatedReply::new(reason, cause);

    let document = Document::parse(bytes).map_err(UnauthenticatedReply::invalid_json)?;
    let reply = UnverifiedReply::read(document.root()).ok_or_else(|| {
        refuse(
            Reason::MalformedReply,
            "the reply lacks the fields of an authenticated reply",
        )
    })?;
    if reply.profile != PROFILE {
        return Err(refuse(
            Reason::UnknownProfile,
            "the reply names an unknown profile",
        ));
    }
    if reply.request_sha256 != hex::encode(key.request_sha256) {
        return Err(UnauthenticatedReply::wrong_request());
    }
    if reply.status != i64::from(status) {
        return Err(refuse(
            Reason::BadStatus,
            "the reply's status is not its HTTP status",
        ));
    }
    let kind = check_status(status)?;
    if !key
        .mac(status, reply.kind, reply.body.text())
        .matches(&reply.mac)
    {
        let cause = "the reply's MAC does not verify: it was altered, or is not the peer's";
        return Err(refuse(Reason::BadMac, cause));
    }
    if reply.kind != kind {
        return Err(refuse(
            Reason::WrongKind,
            "the reply's kind does not go with its status",
        ));
    }
    judge_body(status, reply.body, authentication)
}

/// What a reply says, before anything vouches for it. Strings are still escaped.
struct UnverifiedReply<'a> {
    profile: &'a str,
    request_sha256: &'a str,
    status: i64,
    kind: &'a str,
    body: Value<'a>,
    mac: [u8; 32],
}

json::members! {
    struct ReplyMembers { profile, request_sha256, status, kind, body, mac }
}

impl<'a> UnverifiedReply<'a> {
    fn read(reply: Value<'a>) -> Option<Self> {
        let reply = ReplyMembers::of(reply).filter(|reply| !reply.has_others)?;
        Some(Self {
            profile: reply.profile?.escaped()?,
            request_sha256: reply.request_sha256?.escaped()?,
            status: reply.status?.integer()?,
            kind: reply.kind?.escaped()?,
            body: reply.body?,
            mac: reply.mac?.lowercase_hex()?,
        })
    }
}
