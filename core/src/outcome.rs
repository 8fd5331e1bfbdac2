//! The two authenticated outcomes, and the error that holds every outcome but `accepted`.

use std::fmt;

use crate::failure::{
    Interruption, LostReply, NotSent, Reason, UnauthenticatedReply, repeat_notice,
};
use crate::json::{self, Value};
use crate::keys::ChannelPublicKey;
use crate::peer::{Assurance, Peer};

/// The key in a denial's `error` under which our callee says where the request stopped.
pub(crate) const STAGE_KEY: &str = "ca2a_response_stage";

/// Who answered which request. It is the caller's own finding, never part of the body.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Authentication {
    /// The key that the reply came from.
    pub peer_key: ChannelPublicKey,
    /// What the appraisal established about that key.
    pub assurance: Assurance,
    /// The verified measurement, with `hardware` assurance.
    pub measurement: Option<String>,
    /// The digest of the request that the reply answers.
    pub request_sha256: [u8; 32],
}

impl Peer {
    /// What a verified reply from this peer to that request would establish.
    pub(crate) fn authentication(&self, request_sha256: [u8; 32]) -> Authentication {
        Authentication {
            peer_key: self.key,
            assurance: self.assurance,
            measurement: self.measurement.clone(),
            request_sha256,
        }
    }
}

/// The appraised peer says that it accepted this request. Holding one is proof that the check
/// ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Accepted {
    pub(crate) body: String,
    pub(crate) authentication: Authentication,
}

impl Accepted {
    /// What the peer said: a JSON object, in canonical form.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// The body, without a copy.
    pub fn into_body(self) -> String {
        self.body
    }

    /// Who answered which request.
    pub fn authentication(&self) -> &Authentication {
        &self.authentication
    }
}

/// Where a delivery stopped, in the word of the callee that denied it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// At the message, chain, challenge or holder proof. An earlier copy may have run.
    Authentication,
    /// After it was recorded and before the handler. No copy has run or will.
    Admission,
    /// A copy came first.
    Duplicate,
    /// The handler started.
    Handler,
}

impl Stage {
    /// The name on the wire and in every language.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Authentication => "authentication",
            Self::Admission => "admission",
            Self::Duplicate => "duplicate",
            Self::Handler => "handler",
        }
    }

    fn read(value: Value<'_>) -> Option<Self> {
        [
            Self::Authentication,
            Self::Admission,
            Self::Duplicate,
            Self::Handler,
        ]
        .into_iter()
        .find(|stage| value.escaped() == Some(stage.as_str()))
    }
}

/// What is known about whether a failed call's task ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Execution {
    /// It did not run and will not.
    NotStarted,
    /// It may have run.
    Unknown,
}

impl Execution {
    /// The stable name, the same in every language.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotStarted => "not_started",
            Self::Unknown => "unknown",
        }
    }
}

/// The appraised peer refused this request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Denied {
    /// The authenticated status, from 400 to 599.
    pub status: u16,
    /// The peer's error code, if it gave a string.
    pub code: Option<String>,
    /// The peer's message, if it gave a string.
    pub message: Option<String>,
    /// The peer's detail as canonical JSON, unless it is absent or null.
    pub detail: Option<String>,
    /// Where the request stopped, if the peer said.
    pub stage: Option<Stage>,
    /// The whole body, as canonical JSON.
    pub body: String,
    /// Who answered which request.
    pub authentication: Authentication,
    is_repeat: bool,
}

json::members! {
    struct ErrorMembers { code, message, detail, stage = STAGE_KEY }
}

impl Denied {
    /// `None` unless the body's `error` is an object.
    pub(crate) fn read(
        status: u16,
        body: Value<'_>,
        authentication: Authentication,
    ) -> Option<Self> {
        let error = ErrorMembers::of(body.member("error")?)?;
        let detail = error.detail.filter(|detail| !detail.is_null());
        Some(Self {
            status,
            code: error.code.and_then(Value::owned_string),
            message: error.message.and_then(Value::owned_string),
            detail: detail.map(|detail| detail.text().to_owned()),
            stage: error.stage.and_then(Stage::read),
            body: body.text().to_owned(),
            authentication,
            is_repeat: false,
        })
    }

    /// Whether the task ran. A denial alone does not rule it out.
    pub fn execution(&self) -> Execution {
        match self.stage {
            Some(Stage::Admission) => Execution::NotStarted,
            _ => Execution::Unknown,
        }
    }
}

impl fmt::Display for Denied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_BYTES: usize = 200;
        write!(f, "the peer denied the task with status {}", self.status)?;
        for text in [&self.code, &self.message].into_iter().flatten() {
            write!(
                f,
                ", {}",
                json::quoted(&text[..text.floor_char_boundary(SHOWN_BYTES)])
            )?;
        }
        f.write_str(repeat_notice(self.is_repeat))
    }
}

impl std::error::Error for Denied {}

/// Every way that a call ends other than [`Accepted`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// The appraised peer refused.
    #[error(transparent)]
    Denied(Box<Denied>),
    /// A whole reply arrived and proves nothing.
    #[error(transparent)]
    UnauthenticatedReply(#[from] UnauthenticatedReply),
    /// The task was submitted, and no whole reply arrived in time.
    #[error(transparent)]
    LostReply(#[from] LostReply),
    /// No byte of the task left.
    #[error(transparent)]
    NotSent(#[from] NotSent),
}

impl From<Interruption> for CallError {
    /// The outcome of an interrupted POST.
    fn from(interruption: Interruption) -> Self {
        match interruption {
            Interruption::BeforeSending(fault) => fault.not_sent().into(),
            Interruption::MaybeSent(fault) => fault.lost().into(),
        }
    }
}

impl CallError {
    /// The outcome's stable name, the same in every language.
    pub fn outcome(&self) -> &'static str {
        match self {
            Self::Denied(_) => "denied",
            Self::UnauthenticatedReply(_) => "unauthenticated",
            Self::LostReply(_) => "lost",
            Self::NotSent(_) => "not_sent",
        }
    }

    /// Whether the task ran.
    pub fn execution(&self) -> Execution {
        match self {
            Self::Denied(denied) => denied.execution(),
            Self::UnauthenticatedReply(_) | Self::LostReply(_) => Execution::Unknown,
            Self::NotSent(_) => Execution::NotStarted,
        }
    }

    /// The same failure, as the answer to a repeat of its request.
    pub(crate) fn of_repeat(mut self) -> Self {
        match &mut self {
            Self::Denied(denied) => denied.is_repeat = true,
            Self::UnauthenticatedReply(error) => error.is_repeat = true,
            Self::LostReply(error) => error.is_repeat = true,
            Self::NotSent(_) => {}
        }
        self
    }

    /// Our own reason. A denial has none: it has the peer's code.
    pub fn reason(&self) -> Option<Reason> {
        match self {
            Self::Denied(_) => None,
            Self::UnauthenticatedReply(error) => Some(error.reason()),
            Self::LostReply(error) => Some(error.reason()),
            Self::NotSent(error) => Some(error.reason()),
        }
    }
}
