//! Which TDX guests, on which platforms, the relying party trusts.

use super::{DEFAULT_STATUSES, Hosts, TcbStatus, TdxClaims};
use crate::evidence::error::invalid_term;
use crate::evidence::terms::{Allowed, EMPTY_LIST};
use crate::evidence::{Check, InvalidEvidence, offer};
use crate::failure::InvalidInput;
use crate::offer::Evidence;

/// The checks of [`verify_tdx`](super::verify_tdx), and the relying party's own terms.
#[derive(Clone, Debug)]
#[must_use]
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
    /// Trusts guests whose MRTD is one of `measurements` (`sha384:<hex>`) on the platforms that
    /// `collateral` describes: JSON, as for [`verify_tdx`](super::verify_tdx).
    pub fn new(
        collateral: &[u8],
        measurements: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, InvalidInput> {
        let measurements = Allowed::measurements::<48>("measurements", measurements)?;
        let hosts = Hosts::listed(collateral).map_err(|cause| invalid_term("collateral", cause))?;
        Ok(Self::on(hosts, measurements))
    }

    /// Trusts guests with one of `measurements` on any host whose offer carries collateral that
    /// leads to Intel's root. **That includes a machine in an attacker's hands.**
    ///
    /// The peer picks the collateral, and an older edition calls older firmware up to date. So
    /// the edition needs a floor.
    pub fn any_host(
        min_tcb_evaluation_data_number: u32,
        measurements: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, InvalidInput> {
        let measurements = Allowed::measurements::<48>("measurements", measurements)?;
        if min_tcb_evaluation_data_number == 0 {
            let term = "min_tcb_evaluation_data_number";
            return Err(invalid_term(term, "`any_host` needs a floor above 0"));
        }
        Ok(Self {
            min_tcb_evaluation_data_number,
            ..Self::on(Hosts::default(), measurements)
        })
    }

    fn on(hosts: Hosts, measurements: Allowed) -> Self {
        Self {
            hosts,
            measurements,
            rtmrs: Default::default(),
            mr_config_id: Allowed::default(),
            mr_owner: Allowed::default(),
            mr_owner_config: Allowed::default(),
            td_attributes: Allowed::default(),
            xfam: Allowed::default(),
            ppid: Allowed::default(),
            min_tcb_evaluation_data_number: 0,
            tcb_statuses: DEFAULT_STATUSES.into(),
            at: None,
        }
    }

    /// Refuses a guest that the host launched with another configuration ID.
    pub fn mr_config_id(
        mut self,
        values: impl IntoIterator<Item = [u8; 48]>,
    ) -> Result<Self, InvalidInput> {
        self.mr_config_id = Allowed::new("mr_config_id", values)?;
        Ok(self)
    }

    /// Refuses a guest that the host launched with another owner ID.
    pub fn mr_owner(
        mut self,
        values: impl IntoIterator<Item = [u8; 48]>,
    ) -> Result<Self, InvalidInput> {
        self.mr_owner = Allowed::new("mr_owner", values)?;
        Ok(self)
    }

    /// Refuses a guest that the host launched with another ID for the owner's configuration.
    pub fn mr_owner_config(
        mut self,
        values: impl IntoIterator<Item = [u8; 48]>,
    ) -> Result<Self, InvalidInput> {
        self.mr_owner_config = Allowed::new("mr_owner_config", values)?;
        Ok(self)
    }

    /// Refuses a guest with other attribute bits.
    pub fn td_attributes(
        mut self,
        values: impl IntoIterator<Item = [u8; 8]>,
    ) -> Result<Self, InvalidInput> {
        self.td_attributes = Allowed::new("td_attributes", values)?;
        Ok(self)
    }

    /// Refuses a guest with other processor features.
    pub fn xfam(mut self, values: impl IntoIterator<Item = [u8; 8]>) -> Result<Self, InvalidInput> {
        self.xfam = Allowed::new("xfam", values)?;
        Ok(self)
    }

    /// Refuses any other machine.
    pub fn ppid(
        mut self,
        values: impl IntoIterator<Item = [u8; 16]>,
    ) -> Result<Self, InvalidInput> {
        self.ppid = Allowed::new("ppid", values)?;
        Ok(self)
    }

    /// Refuses collateral of an earlier edition. Intel raises the number with each round of fixes.
    /// Under [`any_host`](Self::any_host), a floor of 0 refuses every host.
    pub fn min_tcb_evaluation_data_number(mut self, floor: u32) -> Self {
        self.min_tcb_evaluation_data_number = floor;
        self
    }

    /// Refuses a guest whose runtime measurement `index` (0 to 3) is not one of `values`.
    pub fn rtmr(
        mut self,
        index: usize,
        values: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, InvalidInput> {
        let term = format!("rtmr{index}");
        let register = self.rtmrs.get_mut(index);
        let register = register.ok_or_else(|| invalid_term(&term, "TDX has RTMRs 0 to 3"))?;
        *register = Allowed::measurements::<48>(&term, values)?;
        Ok(self)
    }

    /// Allows exactly these statuses, in place of [`TcbStatus::UpToDate`] alone.
    pub fn tcb_statuses(
        mut self,
        statuses: impl IntoIterator<Item = TcbStatus>,
    ) -> Result<Self, InvalidInput> {
        self.tcb_statuses = statuses.into_iter().collect();
        if self.tcb_statuses.is_empty() {
            return Err(invalid_term("tcb_statuses", EMPTY_LIST));
        }
        Ok(self)
    }

    /// Trusts these roots, in PEM, **instead of Intel's**. Whoever holds their keys can make up
    /// any evidence.
    pub fn roots(mut self, pem: &[u8]) -> Result<Self, InvalidInput> {
        self.hosts
            .trust_roots(pem)
            .map_err(|cause| invalid_term("roots", cause))?;
        Ok(self)
    }

    /// Appraises at this Unix time, whatever the clock says. Nothing then expires.
    pub fn at(mut self, unix_seconds: u64) -> Self {
        self.at = Some(unix_seconds);
        self
    }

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
        Check::Tcb.require(
            self.hosts.are_listed() || self.min_tcb_evaluation_data_number > 0,
            "`any_host` needs a floor above 0 for the TCB evaluation data number",
        )?;
        super::check_status(&claims, &self.tcb_statuses)?;
        Check::Tcb.require(
            claims.tcb_evaluation_data_number >= self.min_tcb_evaluation_data_number,
            "the collateral's TCB evaluation data number is below the policy's floor",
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
