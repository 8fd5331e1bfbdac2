//! Azure's confidential VMs, whose paravisor offers a TPM in place of the hardware's interface.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64_URL;
use ca2a_response::bridge::base_url;
use ca2a_response::bridge::hardware::{azure, sev_snp, tdx};
use ca2a_response::{Binding, Evidence, InvalidInput};
use serde_json::{Value, json};

use super::error::{AttesterError, Result};
use super::renewed::Renewed;
use super::tpm::{Pcrs, Tpm, USUAL_KEY_HANDLE};
use super::{Attester, Endorsements, Tcti, digest, now, service};
use crate::{BoxError, Roots};

const HCL_REPORT_INDEX: u32 = 0x0140_0001;
/// The hardware's report is slow to get and holds no nonce of ours, but should follow host updates.
const REPORT_LIFETIME_SECONDS: u64 = 2 * 3600;

/// The settings of an [`AzureAttester`].
#[derive(Clone, Debug)]
pub struct AzureOptions {
    /// How to reach the TPM.
    pub tcti: Tcti,
    /// The Instance Metadata Service, which makes the quotes of TDX hosts.
    pub metadata_url: String,
}

impl Default for AzureOptions {
    fn default() -> Self {
        Self {
            tcti: Tcti::default(),
            metadata_url: "http://169.254.169.254".into(),
        }
    }
}

/// Attests an Azure confidential VM on SEV-SNP or TDX.
///
/// The hardware's report is kept, and renewed after an hour.
#[derive(Debug)]
pub struct AzureAttester {
    endorsements: Option<Endorsements>,
    vm: Arc<Vm>,
    paravisor: Renewed<Paravisor>,
}

#[derive(Debug)]
struct Vm {
    tpm: Tpm,
    quote_url: String,
}

/// The hardware's evidence about the paravisor.
#[derive(Clone, Debug)]
struct Paravisor {
    hcl_report: Vec<u8>,
    measurement: String,
    signed: Signed,
}

#[derive(Clone, Debug)]
enum Signed {
    SevSnpReport(Vec<u8>),
    TdQuote(Vec<u8>),
}

impl AzureAttester {
    /// With `endorsements`, each offer carries the host's certificates or collateral.
    pub fn new(
        endorsements: Option<Endorsements>,
        options: AzureOptions,
    ) -> Result<Self, InvalidInput> {
        let vm = Vm {
            tpm: Tpm::new(options.tcti),
            quote_url: base_url("the metadata URL", &options.metadata_url)? + "/acc/tdquote",
        };
        Ok(Self {
            endorsements,
            vm: Arc::new(vm),
            paravisor: Renewed::new(),
        })
    }

    fn evidence(&self, binding: &Binding) -> Result<Evidence> {
        let vm = Arc::clone(&self.vm);
        let fetch = move || Ok((vm.paravisor()?, now().as_secs() + REPORT_LIFETIME_SECONDS));
        let paravisor = self.paravisor.get(String::new(), fetch)?;

        let mut evidence = Evidence::new("azure", paravisor.measurement);
        if let Some(endorsements) = &self.endorsements {
            evidence.attestation_key_chain_pem = Some(match &paravisor.signed {
                Signed::SevSnpReport(report) => endorsements.for_sev_snp(report, Vec::new())?,
                Signed::TdQuote(quote) => endorsements.for_tdx(quote)?,
            });
        }
        let td_quote = match &paravisor.signed {
            Signed::SevSnpReport(_) => None,
            Signed::TdQuote(quote) => Some(quote.as_slice()),
        };
        let quote = (self.vm.tpm).quote(USUAL_KEY_HANDLE, Pcrs::ALL, &digest(binding, "tpm")?)?;
        let file = azure::evidence(
            &paravisor.hcl_report,
            td_quote,
            &quote.message,
            &quote.signature,
            &quote.pcr_values,
        );
        evidence.raw_evidence = Some(file.into());
        Ok(evidence)
    }
}

impl Attester for AzureAttester {
    fn attest(&self, binding: &Binding) -> Result<Evidence, BoxError> {
        Ok(self.evidence(binding)?)
    }
}

impl Vm {
    fn paravisor(&self) -> Result<Paravisor> {
        let hcl_report = self.tpm.read_index(HCL_REPORT_INDEX)?;
        let (measurement, signed) = match azure::hardware_report(&hcl_report)? {
            ("tdx", td_report) => {
                let quote = self.td_quote(&td_report)?;
                (tdx::measurement(&quote)?, Signed::TdQuote(quote))
            }
            (_, report) => (sev_snp::describe(&report)?.0, Signed::SevSnpReport(report)),
        };
        Ok(Paravisor {
            hcl_report,
            measurement,
            signed,
        })
    }

    fn td_quote(&self, td_report: &[u8]) -> Result<Vec<u8>> {
        let asked = json!({ "report": BASE64_URL.encode(td_report) }).to_string();
        let reply = service::request(&self.quote_url, Some(&asked), &Roots::default())?;
        let fields: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
        (fields["quote"].as_str())
            .and_then(|quote| BASE64_URL.decode(quote.trim_end_matches('=')).ok())
            .ok_or_else(|| AttesterError::new(format_args!("{} sent no quote", self.quote_url)))
    }
}
