//! From a report to a trusted root: VCEK, ASK, ARK.

use std::fmt;

use super::Product;
use super::certificate::{Certificate, Crl};
use super::report::Report;
use crate::evidence::{Check, InvalidEvidence};

/// The SHA-256 fingerprints of ARK-Milan, ARK-Genoa and ARK-Turin.
const AMD_ROOTS: [&str; 3] = [
    "69d063b45344d26a2e94e1f4210de49ef555308287d4c174445c95639a540bcd",
    "4c6598d19c18719c5dfd4a7d335f674e5bfe1d8f800cea2cf270c10d103db2f1",
    "1f084161a44bb6d93778a904877d4819cafa5d05ef4193b2ded9dd9c73dd3f6a",
];

/// What the relying party supplied to vouch for its hosts.
#[derive(Clone)]
pub(super) struct Endorsements {
    certificates: Vec<Certificate>,
    pub(super) roots: Vec<Certificate>,
    pub(super) crls: Vec<Crl>,
}

impl Endorsements {
    /// Trusts those of the certificates that are AMD's roots.
    pub(super) fn new(files: &[u8]) -> Result<Self, &'static str> {
        let (roots, certificates): (Vec<_>, Vec<_>) = Certificate::read_all(files)?
            .into_iter()
            .partition(|certificate| AMD_ROOTS.contains(&certificate.fingerprint().as_str()));
        if !certificates
            .iter()
            .any(|certificate| certificate.host().is_some())
        {
            return Err("none is the VCEK of a Milan, Genoa or Turin host");
        }
        Ok(Self {
            certificates,
            roots,
            crls: Vec::new(),
        })
    }

    /// Checks that a certified chip signed the report, and returns its product.
    pub(super) fn authenticate(
        &self,
        report: &Report,
        at: u64,
    ) -> Result<Product, InvalidEvidence> {
        let chip_id = report.chip_id();
        Check::Endorsements.require(
            chip_id != [0; 64],
            "the host masks its chip ID, so no VCEK can be matched to it",
        )?;
        let hosts = self
            .certificates
            .iter()
            .filter_map(|vcek| Some((vcek, vcek.host()?)));
        let mut refusal = Check::Endorsements.failed("no VCEK has the report's chip ID");
        let (current, other): (Vec<_>, Vec<_>) = hosts
            .filter(|(_, host)| host.chip_id == chip_id)
            .partition(|(_, host)| host.tcb == report.reported_tcb(host.product));
        if !other.is_empty() {
            refusal = Check::Endorsements
                .failed("the chip's VCEK is for another TCB than the report's: fetch it again");
        }
        // AMD issues a new certificate at each request, so a bundle may hold several for one key.
        for (vcek, host) in current {
            match self
                .check_chain(vcek, at)
                .and_then(|()| check_signature(report, vcek))
            {
                Ok(()) => return Ok(host.product),
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }

    fn check_chain(&self, vcek: &Certificate, at: u64) -> Result<(), InvalidEvidence> {
        Check::Chain.require(
            !self.roots.is_empty(),
            "the certificates include none of AMD's roots (the ARK)",
        )?;
        let ask = self
            .certificates
            .iter()
            .find(|ask| vcek.is_issued_by(ask))
            .ok_or_else(|| {
                Check::Chain.failed("the certificates include no ASK that signed the VCEK")
            })?;
        let root = self.roots.iter().find(|root| ask.is_issued_by(root));
        let root = root.ok_or_else(|| Check::Chain.failed("no trusted root signed the ASK"))?;
        for (certificate, cause) in [
            (root, "the root has expired or is not yet valid"),
            (ask, "the ASK has expired or is not yet valid"),
            (vcek, "the VCEK has expired or is not yet valid"),
        ] {
            Check::Validity.require(certificate.is_valid_at(at), cause)?;
        }
        self.check_revocation(ask, root, at)
    }

    /// AMD's CRLs come from the root and list ASKs. They cannot list a VCEK: all have serial 0.
    fn check_revocation(
        &self,
        ask: &Certificate,
        root: &Certificate,
        at: u64,
    ) -> Result<(), InvalidEvidence> {
        if self.crls.is_empty() {
            return Ok(());
        }
        let crls: Vec<_> = self
            .crls
            .iter()
            .filter(|crl| crl.is_issued_by(root))
            .collect();
        Check::Revocation.require(!crls.is_empty(), "no CRL is signed by this host's root")?;
        Check::Revocation.require(!crls.iter().any(|crl| crl.lists(ask)), "the ASK is revoked")?;
        Check::Validity.require(
            crls.iter().any(|crl| crl.is_current_at(at)),
            "the CRL has expired or is not yet valid",
        )
    }
}

fn check_signature(report: &Report, vcek: &Certificate) -> Result<(), InvalidEvidence> {
    Check::Signature.require(
        vcek.report_key()
            .is_some_and(|key| report.is_signed_by(&key)),
        "the VCEK did not sign this report",
    )
}

impl fmt::Debug for Endorsements {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let roots: Vec<_> = self.roots.iter().map(Certificate::fingerprint).collect();
        f.debug_struct("Endorsements")
            .field("certificates", &self.certificates.len())
            .field("roots", &roots)
            .field("crls", &self.crls.len())
            .finish()
    }
}
