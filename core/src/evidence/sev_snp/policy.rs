//! Which SEV-SNP guests, on which hosts, the relying party trusts.

use std::collections::BTreeMap;

use super::report::Report;
use super::{Hosts, PlatformFlag, Product, SevSnpClaims, SevSnpTcb};
use crate::evidence::terms::Allowed;
use crate::evidence::{Check, InvalidEvidence, offer};
use crate::offer::Evidence;

/// The checks of [`verify_sev_snp`](super::verify_sev_snp), and the relying party's own terms.
///
/// `min_tcb` applies to both `reported_tcb` and `launch_tcb`, and `required_mitigations` to both
/// mitigation vectors. Each refuses a product that it leaves out. With `crl`, each host needs a
/// current list from its root.
#[derive(Clone, Debug)]
pub struct SevSnpPolicy {
    pub(super) hosts: Hosts,
    pub(super) measurements: Allowed,
    pub(super) host_data: Allowed<[u8; 32]>,
    pub(super) family_id: Allowed<[u8; 16]>,
    pub(super) image_id: Allowed<[u8; 16]>,
    pub(super) id_key_digest: Allowed<[u8; 48]>,
    pub(super) author_key_digest: Allowed<[u8; 48]>,
    pub(super) chip_id: Allowed<[u8; 64]>,
    /// `None` trusts VCEKs alone.
    pub(super) csp_id: Option<Allowed<Option<String>>>,
    pub(super) min_guest_svn: u32,
    pub(super) min_tcb: BTreeMap<Product, SevSnpTcb>,
    pub(super) required_mitigations: BTreeMap<Product, u64>,
    pub(super) required_platform_flags: Vec<PlatformFlag>,
    pub(super) forbidden_platform_flags: Vec<PlatformFlag>,
    pub(super) at: Option<u64>,
}

impl SevSnpPolicy {
    /// Applies the policy to a bare report at the Unix time `now`, unless the policy fixes the
    /// time. What the report is bound to is the caller's to check.
    pub fn verify(&self, report: &[u8], now: u64) -> Result<SevSnpClaims, InvalidEvidence> {
        self.verify_carried(report, &[], now)
    }

    /// As [`verify`](Self::verify), for an offer's evidence with the certificates that it carries.
    pub fn verify_evidence(
        &self,
        evidence: &Evidence,
        now: u64,
    ) -> Result<SevSnpClaims, InvalidEvidence> {
        self.verify_carried(offer::raw(evidence)?, offer::carried(evidence), now)
    }

    pub(in crate::evidence) fn verify_carried(
        &self,
        report: &[u8],
        carried: &[u8],
        now: u64,
    ) -> Result<SevSnpClaims, InvalidEvidence> {
        let report = Report::parse(report)?;
        Check::Format.require(
            self.csp_id.is_some() || !report.is_from_vlek(),
            "the report is signed by a cloud's VLEK, which a policy trusts only with `csp_id`",
        )?;
        let claims = super::verify(&report, &self.hosts, carried, self.at.unwrap_or(now))?;
        self.check_host(&claims)?;
        self.check_mitigations(&claims)?;
        self.check_guest(&claims)?;
        Ok(claims)
    }

    fn check_guest(&self, claims: &SevSnpClaims) -> Result<(), InvalidEvidence> {
        Check::GuestSvn.require(
            claims.guest_svn >= self.min_guest_svn,
            "the guest's security version is below the policy's floor",
        )?;
        Check::Measurement.require(
            self.measurements.contains(&claims.measurement),
            "the guest's measurement is not one that the policy allows",
        )?;
        self.host_data
            .require(Check::Identity, "host_data", &claims.host_data)?;
        self.family_id
            .require(Check::Identity, "family_id", &claims.family_id)?;
        self.image_id
            .require(Check::Identity, "image_id", &claims.image_id)?;
        self.id_key_digest
            .require(Check::Identity, "id_key_digest", &claims.id_key_digest)?;
        self.author_key_digest.require(
            Check::Identity,
            "author_key_digest",
            &claims.author_key_digest,
        )
    }

    fn check_mitigations(&self, claims: &SevSnpClaims) -> Result<(), InvalidEvidence> {
        if self.required_mitigations.is_empty() {
            return Ok(());
        }
        let required = *self
            .required_mitigations
            .get(&claims.product)
            .ok_or_else(|| {
                Check::Mitigations
                    .failed("the policy requires some, but none for this host's product")
            })?;
        let present =
            claims.launch_mitigations.unwrap_or(0) & claims.current_mitigations.unwrap_or(0);
        Check::Mitigations.require(
            present & required == required,
            "the report does not show each required mitigation, both at launch and now",
        )
    }

    fn check_host(&self, claims: &SevSnpClaims) -> Result<(), InvalidEvidence> {
        if let Some(providers) = &self.csp_id {
            providers.require(Check::Host, "csp_id", &claims.csp_id)?;
        }
        self.chip_id
            .require(Check::Host, "chip_id", &claims.chip_id)?;
        if !self.min_tcb.is_empty() {
            let floor = *self.min_tcb.get(&claims.product).ok_or_else(|| {
                Check::Tcb.failed("the policy has TCB floors, but none for this host's product")
            })?;
            Check::Tcb.require(
                claims.reported_tcb.meets(floor),
                "the host's TCB is below the policy's floor",
            )?;
            // An update does not undo what older firmware let the host do to a running guest.
            Check::Tcb.require(
                claims.launch_tcb.meets(floor),
                "the guest was launched under a TCB below the policy's floor",
            )?;
        }
        let is_set = |flag| claims.platform_flags.contains(flag);
        Check::PlatformFlags.require(
            self.required_platform_flags.iter().all(is_set),
            "the host lacks a platform flag that the policy requires",
        )?;
        Check::PlatformFlags.require(
            !self.forbidden_platform_flags.iter().any(is_set),
            "the host has a platform flag that the policy forbids",
        )
    }
}
