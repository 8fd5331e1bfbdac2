//! Verifying receipts offline, for someone who holds no secret.
//!
//! A verified receipt shows that a subject, acting for a user, asked for a capability, and what an
//! agent says that it answered. **It does not show that work was done, or that the user made the
//! request.** Whoever holds the agent's channel key can sign another answer, or another time.

pub(crate) mod lineage;
mod verification;

use std::borrow::Cow;

pub use lineage::{Link, Parent, lineage};
pub use verification::{ReceiptCheck, Verification};

pub(crate) use lineage::{LinkFields, ParentFields};

use crate::keys::VerifyingKey;
use crate::peer::{Assurance, AssuranceName};
use crate::receipt::Content;
use crate::receipt::content::ContentName;
use crate::shape::Cross;

shape! {
    /// The checks on a receipt, in the order in which they are made.
    #[non_exhaustive]
    pub names Check as ReceiptCheckName [output] {
        /// The file, the head and the JWS are well formed, and the head asks for a receipt.
        Format = "format",
        /// The agent's signer is pinned, or hardware evidence for it passes the policy.
        Signer = "signer",
        /// That signer signed the JWS, about this head.
        Signature = "signature",
        /// The chain leads from a trusted root, has the capability, and held when the task started.
        Chain = "chain",
        /// The chain's last subject signed the head.
        Proof = "proof",
        /// Each content that was given matches its commitment.
        Content = "content",
    }
}

impl Check {
    fn failed(self, cause: impl Into<Cow<'static, str>>) -> InvalidReceipt {
        let cause = cause.into();
        InvalidReceipt { check: self, cause }
    }

    fn require(self, holds: bool, cause: &'static str) -> Result<(), InvalidReceipt> {
        holds.then_some(()).ok_or_else(|| self.failed(cause))
    }
}

/// The first check that a receipt failed. Its sentence quotes nothing of the receipt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the receipt fails the check `{}`: {cause}", check.as_str())]
pub struct InvalidReceipt {
    check: Check,
    cause: Cow<'static, str>,
}

impl InvalidReceipt {
    /// The check that failed.
    pub fn check(&self) -> Check {
        self.check
    }
}

shape! {
    /// How a task ended, in its agent's word.
    pub names Outcome as ReceiptOutcomeName [output] {
        /// The agent accepted it.
        Accepted = "accepted",
        /// Its handler started, and the task ended in a denial.
        Denied = "denied",
    }
}

shape! {
    /// What a verified receipt shows. Its texts are the caller's or the agent's, so escape them.
    #[derive(Clone, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct Facts as FactsFields [output] {
        /// On whose behalf the call was made. The user signed a grant, and not this request.
        pub user: VerifyingKey as String,
        /// Who signed the request.
        pub subject: VerifyingKey as String,
        /// What it asked for.
        pub capability: String,
        /// The caller's name for the provenance record.
        pub record_id: String,
        /// The previous hop's `record_hash`, in the caller's word.
        pub parent_record_hash: Option<String>,
        /// What the caller granted to the agent, if anything.
        pub granted_scope: Option<Vec<String>>,
        /// The agent.
        pub signer: VerifyingKey as String,
        /// Why that signer is trusted.
        pub assurance: Assurance as AssuranceName,
        /// The verified measurement, with `hardware` assurance.
        pub measurement: Option<String>,
        /// When the task started, in Unix seconds on the agent's clock.
        pub issued_at: u64,
        /// How it ended.
        pub outcome: Outcome as ReceiptOutcomeName,
        /// 200, or a denial's status.
        pub status: u16,
        /// A denial's code.
        pub code: Option<String>,
        /// The status of the response, if the task was an HTTP request that got one.
        pub http_status: Option<u16>,
        /// The contents that were given, all of which matched.
        pub checked: Vec<Content> as Vec<ContentName>,
        /// The time of the snapshot of revocations, if there was one. Unless that is `issued_at` or
        /// later, the chain may have been revoked.
        pub revocations_as_of: Option<u64>,
        /// The request's digest, and what ties it to other receipts.
        pub link: Link as LinkFields,
    }
}

crossings! {
    Vec<Content> => Vec<ContentName>: |contents| contents.into_iter().map(Cross::cross).collect();
}
