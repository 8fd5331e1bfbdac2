//! Which Azure guests, behind which paravisors, the relying party trusts.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::file::{Hardware, Parts};
use super::{AzureClaims, HardwareClaims};
use crate::evidence::error::invalid_term;
use crate::evidence::input::{embedded_json, policy_kind, policy_terms};
use crate::evidence::terms::Allowed;
use crate::evidence::{Check, InvalidEvidence, SevSnpPolicy, TdxPolicy, offer, tpm};
use crate::failure::InvalidInput;
use crate::offer::Evidence;

/// A policy for the hardware and the paravisor, and terms for the guest that runs on them.
#[derive(Clone, Debug)]
pub struct AzurePolicy {
    hardware: HardwareTerms,
    pcrs: Vec<(u8, Allowed)>,
    vm_id: Allowed<Option<String>>,
    secure_boot: Option<bool>,
    console_enabled: Option<bool>,
}

#[derive(Clone, Debug)]
enum HardwareTerms {
    SevSnp(Box<SevSnpPolicy>),
    Tdx(Box<TdxPolicy>),
}

impl AzurePolicy {
    /// Reads a policy file whose `trust` is `"azure"`.
    pub fn from_json(json: &[u8]) -> Result<Self, InvalidInput> {
        let terms: Terms = policy_terms(json, "azure")?;
        let hardware = embedded_json(&terms.hardware).into_bytes();
        let hardware = match policy_kind(&hardware).as_deref() {
            Ok("sev_snp") => HardwareTerms::SevSnp(SevSnpPolicy::from_json(&hardware)?.into()),
            Ok("tdx") => HardwareTerms::Tdx(TdxPolicy::from_json(&hardware)?.into()),
            _ => {
                let expected = "expected a whole policy of version 1 for \"sev_snp\" or \"tdx\"";
                return Err(invalid_term("hardware", expected));
            }
        };
        let mut pcrs = Vec::new();
        for (pcr, values) in terms.pcrs.0 {
            let allowed = Allowed::measurements::<32>(&format!("pcrs.{pcr}"), values)?;
            pcrs.push((pcr, allowed));
        }
        pcrs.sort_by_key(|(pcr, _)| *pcr);
        tpm::check_pcr_numbers("pcrs", &Vec::from_iter(pcrs.iter().map(|(pcr, _)| *pcr)))?;
        let vm_id = match terms.vm_id {
            Some(ids) => Allowed::new("vm_id", ids.iter().map(|id| Some(id.to_ascii_lowercase())))?,
            None => Allowed::default(),
        };
        Ok(Self {
            hardware,
            pcrs,
            vm_id,
            secure_boot: terms.secure_boot,
            console_enabled: terms.console_enabled,
        })
    }

    /// Applies the policy to bare evidence, as for [`verify_azure`](super::verify_azure), at the
    /// Unix time `now`, unless the hardware's policy fixes the time. What the TPM quote is bound
    /// to is the caller's to check.
    pub fn verify(&self, evidence: &[u8], now: u64) -> Result<AzureClaims, InvalidEvidence> {
        self.verify_carried(evidence, &[], now)
    }

    /// As [`verify`](Self::verify), for an offer's evidence with the endorsements that it carries.
    pub fn verify_evidence(
        &self,
        evidence: &Evidence,
        now: u64,
    ) -> Result<AzureClaims, InvalidEvidence> {
        self.verify_carried(offer::raw(evidence)?, offer::carried(evidence), now)
    }

    fn verify_carried(
        &self,
        evidence: &[u8],
        carried: &[u8],
        now: u64,
    ) -> Result<AzureClaims, InvalidEvidence> {
        let parts = Parts::read(evidence)?;
        let hardware = match (&self.hardware, &parts.hardware) {
            (HardwareTerms::SevSnp(policy), Hardware::SevSnp { report, vcek }) => {
                HardwareClaims::SevSnp(policy.verify_carried(
                    report,
                    &[carried, vcek].concat(),
                    now,
                )?)
            }
            (HardwareTerms::Tdx(policy), Hardware::Tdx { quote }) => {
                HardwareClaims::Tdx(policy.verify_carried(quote, carried, now)?)
            }
            _ => {
                return Err(Check::Format.failed("the VM runs on other hardware than the policy's"));
            }
        };
        let claims = super::verify_guest(&parts, hardware)?;
        self.check_guest(&claims)?;
        Ok(claims)
    }

    fn check_guest(&self, claims: &AzureClaims) -> Result<(), InvalidEvidence> {
        for (pcr, allowed) in &self.pcrs {
            if !claims
                .pcrs
                .get(pcr)
                .is_some_and(|value| allowed.contains(value))
            {
                let cause = format!("PCR {pcr} is not quoted, or not one that the policy allows");
                return Err(Check::Pcr.failed(cause));
            }
        }
        let meets = |required: Option<bool>, found| required.is_none() || required == found;
        Check::Attributes.require(
            meets(self.secure_boot, claims.secure_boot),
            "the VM's `secure_boot` is not as the policy requires",
        )?;
        Check::Attributes.require(
            meets(self.console_enabled, claims.console_enabled),
            "the VM's `console_enabled` is not as the policy requires",
        )?;
        self.vm_id.require(Check::Identity, "vm_id", &claims.vm_id)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Terms {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "trust")]
    _trust: IgnoredAny,
    hardware: Box<RawValue>,
    pcrs: PcrTerms,
    vm_id: Option<Vec<String>>,
    secure_boot: Option<bool>,
    console_enabled: Option<bool>,
}

/// Not a map, which would let a PCR named twice replace its first values.
struct PcrTerms(Vec<(u8, Vec<String>)>);

impl<'de> Deserialize<'de> for PcrTerms {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for PcrTerms {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with a list of values for each PCR's number")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(entry) = entries.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
