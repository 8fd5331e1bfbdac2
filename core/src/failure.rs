//! The three outcomes that prove nothing about the peer, bad input, and their reasons.
//!
//! Their sentences are ours, or quote the application's own input. None holds a peer's byte.

use std::borrow::Cow;
use std::fmt;

use crate::json::{InvalidJson, JsonFault, MAX_MESSAGE_BYTES};

macro_rules! reasons {
    ($($(#[$doc:meta])+ $variant:ident = $code:literal,)+) => {
        /// Why a call failed: the first check that it did not pass.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $($(#[$doc])+ $variant,)+
        }

        impl Reason {
            /// Every reason there is.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The stable code, the same in every language.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $code,)+
                }
            }
        }
    };
}

reasons! {
    /// An argument is out of range or of the wrong kind.
    InvalidInput = "invalid_input",
    /// The agent's URL is not a plain HTTP or HTTPS base URL.
    InvalidUrl = "invalid_url",
    /// A key cannot be read or used.
    InvalidKey = "invalid_key",
    /// A credential is malformed, cannot follow its parent, or has expired.
    InvalidChain = "invalid_chain",
    /// The signing key is not the subject of the chain's leaf.
    KeyMismatch = "key_mismatch",
    /// A trust policy cannot be read or used.
    InvalidPolicy = "invalid_policy",
    /// The network or TLS failed before the task left.
    ConnectionFailed = "connection_failed",
    /// The handshake's status was not 200.
    HandshakeFailed = "handshake_failed",
    /// The peer's offer is malformed, or does not answer this handshake.
    InvalidOffer = "invalid_offer",
    /// The trust policy does not allow this key or platform.
    UntrustedPeer = "untrusted_peer",
    /// The peer's evidence did not pass.
    AppraisalFailed = "appraisal_failed",
    /// The peer was appraised too long ago.
    PeerExpired = "peer_expired",
    /// The call has no identity: the host was asked for one, and gave none.
    IdentityFailed = "identity_failed",
    /// The host's signer gave no valid signature.
    SignerFailed = "signer_failed",
    /// The host's attester gave no evidence.
    AttesterFailed = "attester_failed",
    /// The system gave no random bytes.
    NoRandomness = "no_randomness",
    /// The deadline passed.
    Timeout = "timeout",
    /// The application cancelled the call.
    Cancelled = "cancelled",
    /// The clock failed or ran backwards.
    ClockFault = "clock_fault",
    /// The connection ended before a whole reply arrived.
    ConnectionLost = "connection_lost",
    /// The pending response belongs to another process.
    WrongProcess = "wrong_process",
    /// The pending response or the handshake was used before.
    AlreadyUsed = "already_used",
    /// A message is over the size limit.
    TooLarge = "too_large",
    /// A message is not the profile's JSON.
    InvalidJson = "invalid_json",
    /// The reply's fields or their types are not the profile's.
    MalformedReply = "malformed_reply",
    /// The reply names another profile.
    UnknownProfile = "unknown_profile",
    /// The reply answers another request.
    WrongRequest = "wrong_request",
    /// The reply's status is not the HTTP status, or not one that the profile has.
    BadStatus = "bad_status",
    /// The reply's MAC does not verify.
    BadMac = "bad_mac",
    /// The reply's kind does not go with its status.
    WrongKind = "wrong_kind",
    /// The reply's body does not go with its status.
    MalformedBody = "malformed_body",
    /// The peer's handshake does not offer sealed calls.
    ProfileNotOffered = "profile_not_offered",
    /// An app answered with a redirect, and the request that followed it never started.
    RedirectFailed = "redirect_failed",
    /// A sealed reply lacks the receipt that it owes, or has a wrong one.
    BadReceipt = "bad_receipt",
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl From<JsonFault> for Reason {
    fn from(fault: JsonFault) -> Self {
        match fault {
            JsonFault::TooLarge => Self::TooLarge,
            _ => Self::InvalidJson,
        }
    }
}

/// A key, a chain, a policy or a client cannot be read or made.
///
/// It is no outcome of a call, and says nothing of whether some task has run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{sentence}")]
pub struct InvalidInput {
    reason: Reason,
    sentence: Cow<'static, str>,
}

impl InvalidInput {
    pub(crate) fn new(reason: Reason, sentence: impl Into<Cow<'static, str>>) -> Self {
        let sentence = sentence.into();
        Self { reason, sentence }
    }

    /// For the application's own JSON only: the sentence quotes the path.
    pub(crate) fn invalid_json(what: &str, error: &InvalidJson) -> Self {
        Self::new(error.reason().into(), format!("{what} has {error}"))
    }

    /// The first check that failed.
    pub fn reason(&self) -> Reason {
        self.reason
    }
}

/// For the input of a call that has sent nothing yet.
impl From<InvalidInput> for NotSent {
    fn from(InvalidInput { reason, sentence }: InvalidInput) -> Self {
        Self { reason, sentence }
    }
}

/// The call failed before any byte of the task left. It is safe to try again.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{sentence}")]
pub struct NotSent {
    reason: Reason,
    sentence: Cow<'static, str>,
}

impl NotSent {
    pub(crate) fn new(reason: Reason, sentence: impl Into<Cow<'static, str>>) -> Self {
        Self {
            reason,
            sentence: sentence.into(),
        }
    }

    pub(crate) fn already_ended() -> Self {
        let sentence = "the handshake or the call has already ended";
        Self::new(Reason::AlreadyUsed, sentence)
    }

    pub(crate) fn check_request_size(bytes: usize) -> Result<(), Self> {
        if bytes > MAX_MESSAGE_BYTES {
            let sentence = format!(
                "the request needs {bytes} bytes or more, and the limit is 1,048,576; \
                 about 785,000 payload bytes fit"
            );
            return Err(Self::new(Reason::TooLarge, sentence));
        }
        Ok(())
    }

    /// The first check that failed.
    pub fn reason(&self) -> Reason {
        self.reason
    }
}

/// The task was submitted and no whole reply arrived in time. It may have run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}; the task may have run{}", repeat_notice(self.is_repeat))]
pub struct LostReply {
    reason: Reason,
    cause: Cow<'static, str>,
    pub(crate) is_repeat: bool,
}

impl LostReply {
    pub(crate) fn new(reason: Reason, cause: impl Into<Cow<'static, str>>) -> Self {
        Self {
            reason,
            cause: cause.into(),
            is_repeat: false,
        }
    }

    /// What ended the wait.
    pub fn reason(&self) -> Reason {
        self.reason
    }
}

/// A whole reply arrived and proves nothing. The task may have run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}; the task may have run{}", self.telling_status(), repeat_notice(self.is_repeat))]
pub struct UnauthenticatedReply {
    reason: Reason,
    cause: Cow<'static, str>,
    unverified_status: Option<u16>,
    pub(crate) is_repeat: bool,
}

impl UnauthenticatedReply {
    pub(crate) fn new(reason: Reason, cause: impl Into<Cow<'static, str>>) -> Self {
        Self {
            reason,
            cause: cause.into(),
            unverified_status: None,
            is_repeat: false,
        }
    }

    pub(crate) fn invalid_json(error: InvalidJson) -> Self {
        let fault = error.reason();
        Self::new(fault.into(), format!("the reply has {fault}"))
    }

    pub(crate) fn wrong_process() -> Self {
        Self::new(
            Reason::WrongProcess,
            "the pending response belongs to another process",
        )
    }

    pub(crate) fn already_used() -> Self {
        Self::new(Reason::AlreadyUsed, "the pending response was already used")
    }

    pub(crate) fn wrong_request() -> Self {
        Self::new(Reason::WrongRequest, "the reply answers another request")
    }

    /// The start of the sentence, where the status says more than the check that failed. An error
    /// page is no JSON, but that is not what went wrong.
    fn telling_status(&self) -> String {
        match (self.reason, self.unverified_status) {
            (
                Reason::TooLarge | Reason::InvalidJson | Reason::MalformedReply | Reason::BadStatus,
                Some(status @ 201..),
            ) => format!("the request got {}, and ", unverified_status(status)),
            _ => String::new(),
        }
    }

    pub(crate) fn with_sentence(mut self, cause: &'static str) -> Self {
        self.cause = cause.into();
        self
    }

    pub(crate) fn with_status(mut self, status: u16) -> Self {
        self.unverified_status = Some(status);
        self
    }

    /// The first check that failed.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The outer HTTP status, which anyone on the path could have set.
    pub fn unverified_status(&self) -> Option<u16> {
        self.unverified_status
    }
}

/// The end of the sentence of a failure that answers an HTTP request's repeat.
pub(crate) fn repeat_notice(is_repeat: bool) -> &'static str {
    match is_repeat {
        true => {
            ". That was an earlier request, and this repeat of it was not sent; to run it again, \
             add the header `ca2a-repeat: allow`"
        }
        false => "",
    }
}

/// An HTTP status that nothing vouches for, and what it usually means.
pub(crate) fn unverified_status(status: u16) -> String {
    let meaning = match status {
        300..=399 => " (a redirect, which is never followed: check the URL)",
        401 | 403 => " (access was refused: check the headers)",
        404 | 405 => " (no such endpoint: check the URL's path)",
        407 => " (the proxy wants valid credentials)",
        413 => " (the request is too large for a server on the path)",
        429 | 503 => " (a server is busy or unavailable)",
        502 => " (a gateway or proxy got no reply from the agent)",
        504 => " (a gateway or proxy gave up waiting for the agent)",
        _ => "",
    };
    format!("the unverified HTTP status {status}{meaning}")
}
