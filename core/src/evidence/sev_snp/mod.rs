//! AMD SEV-SNP: a report, signed by a chip's VCEK, which AMD's ASK and ARK certify.

mod certificate;
mod chain;
mod claims;
mod policy;
mod report;

pub use claims::{PlatformFlag, Product, SevSnpClaims, SevSnpTcb};
pub use policy::SevSnpPolicy;

use super::{Check, InvalidEvidence};
use chain::Endorsements;
use report::Report;

// Bits of the guest policy. The host chooses them at launch, and the measurement omits them.
const MIGRATION_AGENT_ALLOWED: u64 = 1 << 18;
const DEBUG_ALLOWED: u64 = 1 << 19;

/// Verifies a report against AMD's roots at the Unix time `at`, and returns what it says.
///
/// `certificates` joins the VCEK, the ASK and the ARK, as PEM or DER and in any order. The guest
/// must allow neither debugging nor migration, and the report must come from VMPL 0. Any
/// measurement passes: use a [`SevSnpPolicy`] to decide whom to trust.
pub fn verify_sev_snp(
    report: &[u8],
    certificates: &[u8],
    at: u64,
) -> Result<SevSnpClaims, InvalidEvidence> {
    let endorsements = Endorsements::new(certificates)
        .map_err(|cause| Check::Endorsements.failed(format!("the certificates: {cause}")))?;
    verify(report, &endorsements, at)
}

/// The checks that no policy can waive.
fn verify(
    report: &[u8],
    endorsements: &Endorsements,
    at: u64,
) -> Result<SevSnpClaims, InvalidEvidence> {
    let report = Report::parse(report)?;
    let product = endorsements.authenticate(&report, at)?;
    let claims = report.claims(product);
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
