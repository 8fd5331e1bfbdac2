//! `dcap-qvl` says why it refused only in prose, which may quote the evidence. We name the check
//! and use our own words. The verdict never depends on this table.

use std::fmt::Display;

use crate::evidence::{Check, InvalidEvidence};

/// The first row with a phrase in the error applies.
const CAUSES: &[(&[&str], Check, &str)] = &[
    (
        &["TCBInfo expired", "QE Identity expired", "CrlExpired"],
        Check::Validity,
        "the collateral has expired: fetch it again",
    ),
    (
        &["issue date is in the future"],
        Check::Validity,
        "the collateral is not yet valid",
    ),
    (
        &["CertExpired", "CertNotValidYet"],
        Check::Validity,
        "a certificate has expired or is not yet valid",
    ),
    (
        &["CertRevoked"],
        Check::Revocation,
        "a certificate is revoked",
    ),
    (
        &["root CA CRL"],
        Check::Chain,
        "the trusted root did not sign the collateral's root CRL",
    ),
    (
        &["UnknownRevocationStatus", "InvalidCrlSignature", "PCK CRL"],
        Check::Revocation,
        "no authentic CRL in the collateral covers the PCK certificate",
    ),
    (
        &[
            "invalid for tcb_info",
            "invalid for qe_identity",
            "signer must be issued",
        ],
        Check::Chain,
        "the collateral's TCB info or QE identity is not authentic",
    ),
    (
        &["invalid for qe_report", "QE report hash", "QE auth data"],
        Check::Signature,
        "the host's PCK does not vouch for the quote's attestation key",
    ),
    (
        &["ISV enclave report signature"],
        Check::Signature,
        "the attestation key did not sign this quote",
    ),
    (
        &[
            "QE vendor",
            "attestation key type",
            "TEE type:",
            "TEE quote must",
        ],
        Check::Format,
        "the quote's vendor, TEE type or key type is not supported",
    ),
    (
        &["QE "],
        Check::QeIdentity,
        "the quoting enclave is not the one that the collateral describes",
    ),
    (
        &["invalid: Revoked"],
        Check::Tcb,
        "the host's TCB is revoked",
    ),
    (
        &["TCB level", "TDX module", "TCB status", "TEE_TCB_SVN2"],
        Check::Tcb,
        "the host's TCB or TDX module is not one that the collateral lists",
    ),
    (
        &["Debug mode", "profiling"],
        Check::Debug,
        "the host can debug or profile the guest",
    ),
    (
        &[
            "TD attributes",
            "TD migration",
            "SERVTD_EXT",
            "SEPT_VE_DISABLE",
            "service TD",
        ],
        Check::Attributes,
        "the guest is migratable, has a service TD, lacks SEPT_VE_DISABLE or sets a reserved bit",
    ),
];

pub(super) fn explain(error: &impl Display) -> InvalidEvidence {
    let error = format!("{error:#}");
    let row = CAUSES
        .iter()
        .find(|(phrases, ..)| phrases.iter().any(|p| error.contains(p)));
    match row {
        Some(&(_, check, cause)) => check.failed(cause),
        None => Check::Chain.failed("the quote or its collateral does not lead to a trusted root"),
    }
}
