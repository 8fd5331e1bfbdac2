//! The two authenticated outcomes, and the error that holds every outcome but `accepted`.

use std::fmt;

use crate::failure::{LostReply, NotSent, Reason, UnauthenticatedReply, repeat_notice};
use crate::fault::{Interruption, SettingNames};
use crate::json::{self, Value};
use crate::keys::ChannelPublicKey;
use crate::peer::{Assurance, AssuranceName, Peer};
use crate::receipt::Receipt;
use crate::shape::values::CanonicalJson;

/// The key in a denial's `error` under which our callee says where the request stopped.
pub(crate) const STAGE_KEY: &str = "ca2a_response_stage";

shape! {
    /// Who answered which request. It is the caller's own finding, never part of the body.
    #[derive(Clone, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct Authentication as AuthenticationFields [output] {
        /// The key that the reply came from.
        pub peer_key: ChannelPublicKey as String,
        /// What the appraisal established about that key.
        pub assurance: Assurance as AssuranceName,
        /// The verified measurement, with `hardware` assurance.
        pub measurement: Option<String>,
        /// The digest of the request that the reply answers.
        pub request_sha256: [u8; 32] as String,
    }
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

shape! {
    /// The appraised peer says that it accepted this request. Holding one is proof that the check
    /// ran.
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub struct Accepted as AcceptedFields [output] {
        pub(crate) body: String as CanonicalJson,
        pub(crate) authentication: Authentication as AuthenticationFields,
    }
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

shape! {
    /// Where a delivery stopped, in the word of the callee that denied it.
    #[non_exhaustive]
    pub names Stage as StageName [output] {
        /// At the message, chain, challenge or holder proof. An earlier copy may have run.
        Authentication = "authentication",
        /// After it was recorded and before the handler. No copy has run or will.
        Admission = "admission",
        /// A copy came first.
        Duplicate = "duplicate",
        /// The handler started.
        Handler = "handler",
    }
}

shape! {
    /// What is known about whether a failed call's task ran.
    pub names Execution as ExecutionName [output] {
        /// It did not run and will not.
        NotStarted = "not_started",
        /// It may have run.
        Unknown = "unknown",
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
    /// If the call asked for one, and the stage is `handler`.
    pub receipt: Option<Receipt>,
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
            stage: error
                .stage
                .and_then(Value::escaped)
                .and_then(Stage::from_name),
            body: body.text().to_owned(),
            authentication,
            receipt: None,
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

impl CallError {
    /// The outcome of a task's request that got no reply.
    pub(crate) fn interrupted(interruption: Interruption, names: &SettingNames) -> Self {
        match interruption {
            Interruption::BeforeSending(fault) => fault.not_sent(names).into(),
            Interruption::MaybeSent(fault) => fault.lost().into(),
        }
    }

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
            // The receipt is the first request's, which may have had another body.
            Self::Denied(denied) => (denied.is_repeat, denied.receipt) = (true, None),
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
