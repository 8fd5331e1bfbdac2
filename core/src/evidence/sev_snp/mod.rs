//! AMD SEV-SNP: a report, signed by a chip's VCEK or a cloud's VLEK, which AMD certifies.

pub(super) mod certificate;
mod chain;
mod claims;
mod policy;
mod policy_file;
pub(super) mod report;

pub(super) use chain::Hosts;
pub use claims::{PlatformFlag, Product, SevSnpClaims, SevSnpTcb};
pub use policy::SevSnpPolicy;

use super::{Check, InvalidEvidence};
use report::Report;

// Bits of the guest policy. The host chooses them at launch, and the measurement omits them.
const MIGRATION_AGENT_ALLOWED: u64 = 1 << 18;
const DEBUG_ALLOWED: u64 = 1 << 19;

/// Verifies a report against AMD's roots at the Unix time `at`, and returns what it says.
///
/// `certificates` joins the VCEK or VLEK, its issuer and the ARK, as PEM or DER and in any order.
/// The guest must allow neither debugging nor migration, and the report must come from VMPL 0. Any
/// measurement passes: use a [`SevSnpPolicy`] to decide whom to trust.
///
/// The signing key must match the report's TCB, and lead through an ASK to an ARK that is pinned by
/// fingerprint, all within their dates. A VCEK must also match the chip ID, so a host that masks
/// its ID needs a VLEK. A report that version 6's chip-secret VCEK signed is refused as `format`.
///
/// Given a VLEK, it verifies that VLEK's reports. No certificate then backs `chip_id`, so check
/// `csp_id`.
pub fn verify_sev_snp(
    report: &[u8],
    certificates: &[u8],
    at: u64,
) -> Result<SevSnpClaims, InvalidEvidence> {
    let hosts = Hosts::listed(certificates).map_err(unreadable_certificates)?;
    verify(&Report::parse(report)?, &hosts, &[], at)
}

pub(super) fn unreadable_certificates(cause: &str) -> InvalidEvidence {
    Check::Endorsements.failed(format!("the certificates: {cause}"))
}

/// The checks that no policy can waive.
pub(super) fn verify(
    report: &Report,
    hosts: &Hosts,
    carried: &[u8],
    at: u64,
) -> Result<SevSnpClaims, InvalidEvidence> {
    let claims = report.claims(hosts.authenticate(report, carried, at)?);
    Check::Debug.require(
        claims.guest_policy & DEBUG_ALLOWED == 0,
        "the guest's policy lets the host debug it",
    )?;
    Check::Attributes.require(
        claims.guest_policy & MIGRATION_AGENT_ALLOWED == 0,
        "the guest's policy lets a migration agent export it",
    )?;
    Check::Vmpl.require(report.vmpl() == 0, "the report was not requested at VMPL 0")?;
    Ok(claims)
}
