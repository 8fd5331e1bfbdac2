//! What `ca2a-response inspect` does: verify evidence of any kind, in the forms that tools hand it
//! over, and draft the strictest policy that trusts it.

mod draft;
mod gaps;
pub(super) mod unwrap;

use serde_json::{Value, json};

use self::gaps::Gaps;
use super::azure::file::{Hardware, Parts};
use super::form::Form;
use super::sev_snp::certificate::Certificate;
use super::sev_snp::report::Report;
use super::tpm::{AttestationKey, Signers};
use super::{Check, HardwareClaims, InvalidEvidence, azure, offer, sev_snp, tdx, tpm};
use crate::offer::{Binding, Evidence};

/// What the operator supplies to verify evidence.
#[derive(Debug)]
pub struct Inspector {
    /// Files of certificates, collateral or attestation keys. With none, the evidence must carry
    /// its own.
    pub endorsements: Vec<Vec<u8>>,
    /// Roots to trust instead of the vendor's.
    pub roots: Option<Vec<u8>>,
    /// The time of appraisal, in Unix seconds.
    pub at: u64,
    /// Whether to draft a policy even from evidence that names no tenant.
    pub any_tenant: bool,
}

/// What genuine evidence says.
#[derive(Debug)]
pub struct Findings {
    /// The claims, as a JSON object.
    pub claims: Value,
    /// The strictest policy that the evidence meets, or why none is drafted.
    pub policy: Result<Value, InvalidEvidence>,
    /// A sentence for each way in which that policy cannot tell tenants or hosts apart.
    pub warnings: Vec<&'static str>,
}

impl Inspector {
    /// Verifies a file of bare evidence.
    pub fn file(&self, file: &[u8]) -> Result<Findings, InvalidEvidence> {
        let evidence = unwrap::evidence(file);
        let platform = match Form::of(&evidence) {
            Some(Form::TdxQuote) => "tdx",
            Some(Form::Json) => "azure",
            Some(Form::SevSnpReport) => "sev-snp",
            _ => {
                let expected = "expected an SEV-SNP report, a TDX quote or an Azure VM's evidence";
                return Err(Form::Json.refuse(&evidence, expected));
            }
        };
        let evidence = Evidence {
            raw_evidence: Some(evidence),
            ..Evidence::new(platform, "")
        };
        Ok(self.verify(&evidence)?.0)
    }

    /// Verifies an offer's evidence, and that it was made for `binding`.
    pub fn offer(
        &self,
        binding: &Binding,
        evidence: &Evidence,
    ) -> Result<Findings, InvalidEvidence> {
        let (findings, signed) = self.verify(evidence)?;
        offer::check_binding(binding, &evidence.platform, &signed)?;
        Ok(findings)
    }

    /// Also returns the signed field that the workload chose.
    fn verify(&self, evidence: &Evidence) -> Result<(Findings, Vec<u8>), InvalidEvidence> {
        let (raw, carried) = (offer::raw(evidence)?, offer::carried(evidence));
        let listed: Vec<u8> = self
            .endorsements
            .iter()
            .flat_map(|file| unwrap::endorsements(file))
            .collect();
        let listed = (!self.endorsements.is_empty()).then_some(listed);
        let roots = self.roots.as_deref().map(unwrap::endorsements);
        let mut basis = Basis {
            listed,
            roots,
            at: self.at,
        };
        let (claims, mut policy, gaps, signed) = match evidence.platform.as_str() {
            "sev-snp" => {
                let claims = basis.sev_snp(raw, carried)?;
                (
                    json!(claims),
                    Ok(draft::sev_snp(&claims, &basis)),
                    gaps::sev_snp(&claims),
                    claims.report_data.to_vec(),
                )
            }
            "tdx" => {
                let claims = basis.tdx(raw, carried)?;
                (
                    json!(claims),
                    draft::tdx(&claims, &basis),
                    gaps::tdx(&claims),
                    claims.report_data.to_vec(),
                )
            }
            "azure" => {
                let claims = basis.azure(raw, carried)?;
                (
                    json!(claims),
                    draft::azure(&claims, &basis),
                    gaps::azure(&claims),
                    claims.extra_data,
                )
            }
            "tpm" => {
                let signers = basis.tpm_signers()?;
                let claims = signers.verify(evidence, self.at)?;
                let key = signers.key_to_list(evidence, self.at);
                (
                    json!(claims),
                    key.and_then(|key| draft::tpm(&claims, &key)),
                    Gaps::default(),
                    claims.extra_data,
                )
            }
            _ => return Err(Check::Format.failed("the offer is from an unknown platform")),
        };
        if let Some(gap) = gaps.tenants.filter(|_| !self.any_tenant) {
            let advice = "name the tenant at launch, or accept that with --any-tenant";
            policy = policy.and(Err(Check::Identity.failed(format!("{gap}; {advice}"))));
        }
        let warnings = gaps.tenants.into_iter().chain(gaps.hosts).collect();
        Ok((
            Findings {
                claims,
                policy,
                warnings,
            },
            signed,
        ))
    }
}

/// What a verdict rests on, and so what a drafted policy must hold.
struct Basis {
    listed: Option<Vec<u8>>,
    roots: Option<Vec<u8>>,
    at: u64,
}

impl Basis {
    fn sev_snp(
        &self,
        report: &[u8],
        carried: &[u8],
    ) -> Result<super::SevSnpClaims, InvalidEvidence> {
        let report = Report::parse(report)?;
        let hosts = self
            .listed
            .as_deref()
            .map(sev_snp::Hosts::listed)
            .transpose();
        let mut hosts = hosts
            .map_err(sev_snp::unreadable_certificates)?
            .unwrap_or_default();
        let roots = self.roots.as_deref().map(Certificate::read_all).transpose();
        hosts.roots = roots.map_err(unreadable_roots)?;
        sev_snp::verify(&report, &hosts, carried, self.at)
    }

    fn tdx(&self, quote: &[u8], carried: &[u8]) -> Result<super::TdxClaims, InvalidEvidence> {
        let hosts = self.listed.as_deref().map(tdx::Hosts::listed).transpose();
        let mut hosts = hosts
            .map_err(tdx::unreadable_collateral)?
            .unwrap_or_default();
        if let Some(roots) = &self.roots {
            hosts.trust_roots(roots).map_err(unreadable_roots)?;
        }
        hosts.verify(quote, carried, self.at)
    }

    fn azure(
        &mut self,
        evidence: &[u8],
        carried: &[u8],
    ) -> Result<super::AzureClaims, InvalidEvidence> {
        let parts = Parts::read(evidence)?;
        let hardware = match &parts.hardware {
            Hardware::SevSnp { report, vcek } => {
                // An operator who names hosts means those alone.
                if let Some(listed) = &mut self.listed
                    && !names_a_host(listed)
                {
                    listed.extend(vcek);
                }
                HardwareClaims::SevSnp(self.sev_snp(report, &[carried, vcek].concat())?)
            }
            Hardware::Tdx { quote } => HardwareClaims::Tdx(self.tdx(quote, carried)?),
        };
        azure::verify_guest(&parts, hardware)
    }

    fn tpm_signers(&self) -> Result<Signers, InvalidEvidence> {
        Ok(match (&self.listed, &self.roots) {
            (Some(keys), None) => {
                Signers::Keys(AttestationKey::read_all(keys).map_err(tpm::unreadable_keys)?)
            }
            (None, Some(roots)) => Signers::under_roots(roots).map_err(unreadable_roots)?,
            _ => {
                let cause = "TPMs share no root, so give either roots or an attestation key";
                return Err(Check::Endorsements.failed(cause));
            }
        })
    }
}

fn names_a_host(certificates: &[u8]) -> bool {
    Certificate::read_all(certificates)
        .is_ok_and(|all| all.iter().any(|one| one.signer().is_some()))
}

fn unreadable_roots(cause: &str) -> InvalidEvidence {
    Check::Endorsements.failed(format!("the roots: {cause}"))
}
