//! Why evidence or a policy was refused.

use std::borrow::Cow;
use std::fmt;

use crate::failure::{InvalidInput, Reason};

/// The check that evidence failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Check {
    /// The report or quote is malformed, or of a kind that is not supported.
    Format,
    /// The certificates or collateral are unreadable, or hold nothing for this host at its TCB.
    Endorsements,
    /// A certificate or a piece of collateral does not lead to a trusted root.
    Chain,
    /// A certificate, a CRL or a piece of collateral is not valid at the time of appraisal.
    Validity,
    /// A certificate is revoked, or no authentic CRL covers it.
    Revocation,
    /// The hardware's signature does not match the evidence.
    Signature,
    /// The TDX quoting enclave is not the one that the collateral describes.
    QeIdentity,
    /// The host's firmware is older than the policy allows.
    Tcb,
    /// The host can debug the guest.
    Debug,
    /// The guest was launched with another unsafe option, such as migration.
    Attributes,
    /// The SEV-SNP report was not requested at VMPL 0.
    Vmpl,
    /// The SEV-SNP guest's security version is below the policy's floor.
    GuestSvn,
    /// The SEV-SNP host lacks a required platform flag or has a forbidden one.
    PlatformFlags,
    /// The policy does not allow the launch measurement.
    Measurement,
    /// The policy does not allow one of the TDX runtime measurements.
    Rtmr,
    /// The evidence was not made for this key, nonce and role.
    Binding,
    /// The policy does not allow a claim that tells workloads apart, such as `host_data`.
    Identity,
    /// The policy does not allow this machine or cloud provider.
    Host,
    /// The SEV-SNP host lacks a mitigation that the policy requires.
    Mitigations,
    /// The hardware does not vouch for the runtime data of Azure's paravisor, or it is malformed.
    RuntimeData,
    /// The PCRs are not the ones that the TPM quoted, or that the policy allows.
    Pcr,
}

impl Check {
    /// The stable code, the same in every language.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Format => "format",
            Self::Endorsements => "endorsements",
            Self::Chain => "chain",
            Self::Validity => "validity",
            Self::Revocation => "revocation",
            Self::Signature => "signature",
            Self::QeIdentity => "qe_identity",
            Self::Tcb => "tcb",
            Self::Debug => "debug",
            Self::Attributes => "attributes",
            Self::Vmpl => "vmpl",
            Self::GuestSvn => "guest_svn",
            Self::PlatformFlags => "platform_flags",
            Self::Measurement => "measurement",
            Self::Rtmr => "rtmr",
            Self::Binding => "binding",
            Self::Identity => "identity",
            Self::Host => "host",
            Self::Mitigations => "mitigations",
            Self::RuntimeData => "runtime_data",
            Self::Pcr => "pcr",
        }
    }

    pub(super) fn failed(self, cause: impl Into<Cow<'static, str>>) -> InvalidEvidence {
        InvalidEvidence {
            check: self,
            cause: cause.into(),
        }
    }

    pub(super) fn require(self, holds: bool, cause: &'static str) -> Result<(), InvalidEvidence> {
        if holds {
            Ok(())
        } else {
            Err(self.failed(cause))
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// Evidence was refused. The message names the cause and quotes nothing from the evidence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the evidence failed the {check} check: {cause}")]
pub struct InvalidEvidence {
    check: Check,
    cause: Cow<'static, str>,
}

impl InvalidEvidence {
    /// The first check that failed.
    pub fn check(&self) -> Check {
        self.check
    }
}

pub(super) fn invalid_term(name: &str, cause: impl fmt::Display) -> InvalidInput {
    InvalidInput::new(
        Reason::InvalidPolicy,
        format!("the policy's `{name}`: {cause}"),
    )
}
