//! SEV-SNP and TDX guests, through the kernel's configfs-tsm interface (Linux 6.7 and later).

use std::path::{Path, PathBuf};
use std::{fs, io};

use ca2a_response::bridge::hardware::{sev_snp, tdx};
use ca2a_response::{Binding, Evidence};

use super::error::{AttesterError, Result};
use super::{Attester, Endorsements, digest};
use crate::BoxError;

/// The settings of a [`SevSnpAttester`] or a [`TdxAttester`].
#[derive(Clone, Debug)]
pub struct TsmOptions {
    /// The kernel's folder for reports: by default `/sys/kernel/config/tsm/report`.
    pub tsm_path: PathBuf,
}

impl Default for TsmOptions {
    fn default() -> Self {
        let tsm_path = "/sys/kernel/config/tsm/report".into();
        Self { tsm_path }
    }
}

/// Attests an AMD SEV-SNP guest.
#[derive(Debug)]
pub struct SevSnpAttester {
    endorsements: Option<Endorsements>,
    folder: PathBuf,
}

impl SevSnpAttester {
    /// With `endorsements`, each offer carries the host's chain.
    pub fn new(endorsements: Option<Endorsements>, options: TsmOptions) -> Self {
        Self {
            endorsements,
            folder: options.tsm_path,
        }
    }

    fn evidence(&self, binding: &Binding) -> Result<Evidence> {
        let entry = Entry::request(&self.folder, "sev_guest", digest(binding, "sev-snp")?)?;
        let report = entry.read("outblob")?;
        let mut evidence = Evidence::new("sev-snp", sev_snp::describe(&report)?.0);
        if let Some(endorsements) = &self.endorsements {
            let table = entry.read("auxblob")?;
            // A fetch may take minutes, and a process that ended meanwhile would leave it behind.
            drop(entry);
            evidence.attestation_key_chain_pem = Some(endorsements.for_sev_snp(&report, table)?);
        }
        evidence.raw_evidence = Some(report);
        Ok(evidence)
    }
}

impl Attester for SevSnpAttester {
    fn attest(&self, binding: &Binding) -> Result<Evidence, BoxError> {
        Ok(self.evidence(binding)?)
    }
}

/// Attests an Intel TDX guest.
#[derive(Debug)]
pub struct TdxAttester {
    endorsements: Option<Endorsements>,
    folder: PathBuf,
}

impl TdxAttester {
    /// With `endorsements`, each offer carries the host's collateral.
    pub fn new(endorsements: Option<Endorsements>, options: TsmOptions) -> Self {
        Self {
            endorsements,
            folder: options.tsm_path,
        }
    }

    fn evidence(&self, binding: &Binding) -> Result<Evidence> {
        let digest = digest(binding, "tdx")?;
        let quote = Entry::request(&self.folder, "tdx_guest", digest)?.read("outblob")?;
        let mut evidence = Evidence::new("tdx", tdx::measurement(&quote)?);
        if let Some(endorsements) = &self.endorsements {
            evidence.attestation_key_chain_pem = Some(endorsements.for_tdx(&quote)?);
        }
        evidence.raw_evidence = Some(quote);
        Ok(evidence)
    }
}

impl Attester for TdxAttester {
    fn attest(&self, binding: &Binding) -> Result<Evidence, BoxError> {
        Ok(self.evidence(binding)?)
    }
}

/// A folder for one request, so that none can overwrite another's input.
struct Entry(PathBuf);

impl Entry {
    fn request(folder: &Path, provider: &str, digest: [u8; 32]) -> Result<Self> {
        let unique = getrandom::u64().map_err(AttesterError::new)?;
        let path = folder.join(format!("ca2a-response-{unique:016x}"));
        let folder = folder.display();
        fs::create_dir(&path).map_err(|error| {
            let needs = "Linux 6.7 or later in a confidential VM, and the right to write there";
            AttesterError::new(format_args!("{folder}: {error}. It needs {needs}"))
        })?;
        let entry = Self(path);
        if entry.read("provider")?.trim_ascii() != provider.as_bytes() {
            let sentence = format!("{folder} is served by another driver than {provider}");
            return Err(AttesterError::new(sentence));
        }
        entry.access("inblob", |path| fs::write(path, [digest, [0; 32]].concat()))?;
        Ok(entry)
    }

    fn read(&self, attribute: &str) -> Result<Vec<u8>> {
        self.access(attribute, |path| fs::read(path))
    }

    fn access<T>(&self, attribute: &str, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        let path = self.0.join(attribute);
        work(&path).map_err(|error| AttesterError::new(format_args!("{}: {error}", path.display())))
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if let Err(error) = fs::remove_dir(&self.0) {
            tracing::warn!("{} could not be removed: {error}", self.0.display());
        }
    }
}
