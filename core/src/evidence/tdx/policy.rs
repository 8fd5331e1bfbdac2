//! Which TDX guests, on which platforms, the relying party trusts.

use super::{Hosts, TcbStatus, TdxClaims};
use crate::evidence::terms::Allowed;
use crate::evidence::{Check, InvalidEvidence, offer};
use crate::offer::Evidence;

/// The checks of [`verify_tdx`](super::verify_tdx), and the relying party's own terms.
#[derive(Clone, Debug)]
pub struct TdxPolicy {
    pub(super) hosts: Hosts,
    pub(super) measurements: Allowed,
    pub(super) rtmrs: [Allowed; 4],
    pub(super) mr_config_id: Allowed<[u8; 48]>,
    pub(super) mr_owner: Allowed<[u8; 48]>,
    pub(super) mr_owner_config: Allowed<[u8; 48]>,
    pub(super) td_attributes: Allowed<[u8; 8]>,
    pub(super) xfam: Allowed<[u8; 8]>,
    pub(super) ppid: Allowed<[u8; 16]>,
    pub(super) min_tcb_evaluation_data_number: u32,
    pub(super) tcb_statuses: Vec<TcbStatus>,
    pub(super) at: Option<u64>,
}

impl TdxPolicy {
    /// Applies the policy to a bare quote at the Unix time `now`, unless the policy fixes the
    /// time. What the quote is bound to is the caller's to check.
    pub fn verify(&self, quote: &[u8], now: u64) -> Result<TdxClaims, InvalidEvidence> {
        self.verify_carried(quote, &[], now)
    }

    /// As [`verify`](Self::verify), for an offer's evidence with the collateral that it carries.
    pub fn verify_evidence(
        &self,
        evidence: &Evidence,
        now: u64,
    ) -> Result<TdxClaims, InvalidEvidence> {
        self.verify_carried(offer::raw(evidence)?, offer::carried(evidence), now)
    }

    pub(in crate::evidence) fn verify_carried(
        &self,
        quote: &[u8],
        carried: &[u8],
        now: u64,
    ) -> Result<TdxClaims, InvalidEvidence> {
        let claims = self.hosts.verify(quote, carried, self.at.unwrap_or(now))?;
        super::check_status(&claims, &self.tcb_statuses)?;
        Check::Tcb.require(
            claims.tcb_evaluation_data_number >= self.min_tcb_evaluation_data_number,
            "the collateral's TCB evaluation data number is below the policy's floor: Intel's \
             `early` collateral may be later than its `standard`",
        )?;
        self.ppid.require(Check::Host, "ppid", &claims.ppid)?;
        self.check_guest(&claims)?;
        Ok(claims)
    }

    fn check_guest(&self, claims: &TdxClaims) -> Result<(), InvalidEvidence> {
        Check::Measurement.require(
            self.measurements.contains(&claims.measurement),
            "the guest's MRTD is not one that the policy allows",
        )?;
        let rtmrs = [&claims.rtmr0, &claims.rtmr1, &claims.rtmr2, &claims.rtmr3];
        for (index, (allowed, value)) in self.rtmrs.iter().zip(rtmrs).enumerate() {
            if !allowed.contains(value) {
                let cause = format!("the guest's RTMR {index} is not one that the policy allows");
                return Err(Check::Rtmr.failed(cause));
            }
        }
        self.mr_config_id
            .require(Check::Identity, "mr_config_id", &claims.mr_config_id)?;
        self.mr_owner
            .require(Check::Identity, "mr_owner", &claims.mr_owner)?;
        self.mr_owner_config.require(
            Check::Identity,
            "mr_owner_config",
            &claims.mr_owner_config,
        )?;
        self.td_attributes
            .require(Check::Attributes, "td_attributes", &claims.td_attributes)?;
        self.xfam.require(Check::Attributes, "xfam", &claims.xfam)
    }
}
