//! The options with which a subcommand attests the machine that it runs on.

use std::fmt::Display;
use std::num::ParseIntError;
use std::path::PathBuf;
use std::sync::Arc;

use ca2a_response::{Binding, ChannelKey, Evidence, InvalidInput, Role};
use ca2a_response_tokio::attesters::{
    Attester, AzureAttester, AzureOptions, Endorsements, EndorsementsOptions, SevSnpAttester, Tcti,
    TdxAttester, TpmAttester, TpmOptions, TsmOptions,
};
use clap::ValueEnum;

use crate::failure::{Failure, Result};
use crate::files;

const HEADING: &str = "Hardware evidence about this machine";

// A heading for the whole struct would also cover the options that follow it in a subcommand.
#[derive(clap::Args, Clone, PartialEq)]
pub(crate) struct AttestOptions {
    /// Its platform. The command attests once as it starts, and stops if that fails
    #[arg(long, value_name = "PLATFORM", help_heading = HEADING)]
    attest: Option<Platform>,
    /// Neither fetch nor send AMD's certificates or Intel's collateral
    #[arg(long, help_heading = HEADING)]
    no_endorsements: bool,
    /// Where to fetch endorsements [default: AMD or Intel]
    #[arg(long, value_name = "URL", help_heading = HEADING)]
    mirror: Option<String>,
    /// Intel's root CRL [default: Intel or the mirror]
    #[arg(long, value_name = "URL", help_heading = HEADING)]
    root_crl_url: Option<String>,
    /// Which of Intel's collateral to fetch
    #[arg(long, value_name = "EDITION", value_parser = ["standard", "early"], help_heading = HEADING)]
    tcb_update: Option<String>,
    /// The processor, if AMD's report does not name it
    #[arg(long, value_parser = ["milan", "genoa", "turin"], help_heading = HEADING)]
    product: Option<String>,
    /// The kernel's folder for reports [default: /sys/kernel/config/tsm/report]
    #[arg(long, value_name = "FOLDER", help_heading = HEADING)]
    tsm_path: Option<PathBuf>,
    /// What makes Azure's TDX quotes [default: Azure's metadata service]
    #[arg(long, value_name = "URL", help_heading = HEADING)]
    metadata_url: Option<String>,
    /// How to reach the TPM: device:PATH, or swtpm: or mssim: and then host=HOST,port=PORT or
    /// path=PATH [default: device:/dev/tpmrm0]
    #[arg(long, help_heading = HEADING)]
    tcti: Option<String>,
    /// Where the TPM keeps its attestation key [default: 0x81000003]
    #[arg(long, value_name = "HEX", value_parser = handle, help_heading = HEADING)]
    tpm_key_handle: Option<u32>,
    /// That key's certificate and its issuers', in PEM
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    tpm_certificates: Option<PathBuf>,
    /// A PCR to quote; may be repeated [default: 0 to 7]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    tpm_pcr: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Platform {
    SevSnp,
    Tdx,
    Azure,
    Tpm,
}

/// The same for a caller, which an agent may ask to attest without hardware.
#[derive(clap::Args, Clone)]
pub(crate) struct CallerAttestOptions {
    /// Attach an offer that no hardware vouches for
    #[arg(long, help_heading = HEADING)]
    attest_software: bool,
    #[command(flatten)]
    hardware: AttestOptions,
}

impl CallerAttestOptions {
    pub fn can_keep(&self, earlier: &Self) -> bool {
        self.attest_software == earlier.attest_software && self.hardware.can_keep(&earlier.hardware)
    }

    pub fn attester(&self) -> Result<Option<Arc<dyn Attester>>> {
        if self.attest_software && self.hardware.attest.is_some() {
            return Err(Failure::invalid(
                "give --attest or --attest-software, not both",
            ));
        }
        let software: Arc<dyn Attester> = Arc::new(|_: &Binding| Ok(Evidence::software_only()));
        Ok((self.hardware.attester()?).or(self.attest_software.then_some(software)))
    }
}

impl AttestOptions {
    /// Whether the attester of `earlier` still serves. It keeps what it has fetched, and hardware
    /// is slow to ask, but a file may have been renewed.
    pub fn can_keep(&self, earlier: &Self) -> bool {
        self == earlier && self.tpm_certificates.is_none()
    }

    /// It has attested once, so that a fault shows now and by its cause. That blocks.
    pub fn attester(&self) -> Result<Option<Arc<dyn Attester>>> {
        self.refuse_unused()?;
        let Some(platform) = self.attest else {
            return Ok(None);
        };
        let certificates = self.tpm_certificates.as_deref().map(files::read);
        let attester = (self.build(platform, certificates.transpose()?)).map_err(cannot_attest)?;
        let first_try = Binding {
            role: Role::Callee,
            public_key: ChannelKey::generate()?.public_key(),
            nonce: "a first try".into(),
        };
        attester.attest(&first_try).map_err(cannot_attest)?;
        Ok(Some(attester))
    }

    fn refuse_unused(&self) -> Result<()> {
        use Platform::{Azure, SevSnp, Tdx, Tpm};

        let only_for = |platforms: &[Platform], option: &str, is_given: bool| {
            if !is_given || self.attest.is_some_and(|ours| platforms.contains(&ours)) {
                return Ok(());
            }
            let names = platforms.iter().filter_map(Platform::to_possible_value);
            let names = Vec::from_iter(names.map(|name| name.get_name().to_owned())).join(" or ");
            Err(Failure::invalid(format!("{option} needs --attest {names}")))
        };
        let endorsed = &[SevSnp, Tdx, Azure];
        only_for(endorsed, "--no-endorsements", self.no_endorsements)?;
        only_for(endorsed, "--mirror", self.mirror.is_some())?;
        only_for(&[Tdx, Azure], "--root-crl-url", self.root_crl_url.is_some())?;
        only_for(&[Tdx, Azure], "--tcb-update", self.tcb_update.is_some())?;
        only_for(&[SevSnp, Azure], "--product", self.product.is_some())?;
        only_for(&[SevSnp, Tdx], "--tsm-path", self.tsm_path.is_some())?;
        only_for(&[Azure], "--metadata-url", self.metadata_url.is_some())?;
        only_for(&[Azure, Tpm], "--tcti", self.tcti.is_some())?;
        only_for(&[Tpm], "--tpm-key-handle", self.tpm_key_handle.is_some())?;
        only_for(
            &[Tpm],
            "--tpm-certificates",
            self.tpm_certificates.is_some(),
        )?;
        only_for(&[Tpm], "--tpm-pcr", !self.tpm_pcr.is_empty())
    }

    fn build(
        &self,
        platform: Platform,
        certificates: Option<Vec<u8>>,
    ) -> Result<Arc<dyn Attester>> {
        Ok(match platform {
            Platform::SevSnp => Arc::new(SevSnpAttester::new(self.endorsements()?, self.tsm())),
            Platform::Tdx => Arc::new(TdxAttester::new(self.endorsements()?, self.tsm())),
            Platform::Azure => Arc::new(AzureAttester::new(self.endorsements()?, self.azure()?)?),
            Platform::Tpm => Arc::new(TpmAttester::new(self.tpm(certificates)?)?),
        })
    }

    fn endorsements(&self) -> Result<Option<Endorsements>> {
        if self.no_endorsements {
            let sources = [
                &self.mirror,
                &self.root_crl_url,
                &self.tcb_update,
                &self.product,
            ];
            if sources.into_iter().any(Option::is_some) {
                return Err(Failure::invalid(
                    "--no-endorsements leaves nothing to fetch",
                ));
            }
            return Ok(None);
        }
        let tcb_update = self.tcb_update.as_deref().map(str::parse).transpose()?;
        Ok(Some(Endorsements::new(EndorsementsOptions {
            mirror: self.mirror.clone(),
            root_crl_url: self.root_crl_url.clone(),
            product: self.product.clone(),
            tcb_update: tcb_update.unwrap_or_default(),
            ..EndorsementsOptions::default()
        })?))
    }

    fn tsm(&self) -> TsmOptions {
        (self.tsm_path.clone()).map_or_else(TsmOptions::default, |tsm_path| TsmOptions { tsm_path })
    }

    fn azure(&self) -> Result<AzureOptions> {
        let usual = AzureOptions::default();
        Ok(AzureOptions {
            tcti: self.tcti()?,
            metadata_url: self.metadata_url.clone().unwrap_or(usual.metadata_url),
        })
    }

    fn tpm(&self, certificates: Option<Vec<u8>>) -> Result<TpmOptions> {
        let usual = TpmOptions::default();
        Ok(TpmOptions {
            tcti: self.tcti()?,
            key_handle: self.tpm_key_handle.unwrap_or(usual.key_handle),
            certificates,
            pcr_selection: match self.tpm_pcr.as_slice() {
                [] => usual.pcr_selection,
                given => given.into(),
            },
        })
    }

    fn tcti(&self) -> Result<Tcti, InvalidInput> {
        self.tcti.as_deref().map_or(Ok(Tcti::default()), str::parse)
    }
}

fn handle(text: &str) -> Result<u32, ParseIntError> {
    u32::from_str_radix(text.to_lowercase().trim_start_matches("0x"), 16)
}

fn cannot_attest(cause: impl Display) -> Failure {
    Failure::invalid(format_args!("cannot attest this machine: {cause}"))
}
