//! From a report to a trusted root: the VCEK or VLEK, AMD's signing key (the ASK), and the ARK.

use std::fmt;

use super::certificate::{Certificate, Crl, Holder, Signer};
use super::report::Report;
use crate::evidence::{Check, InvalidEvidence};

/// A chain is three certificates of under 2.5 KB. The limits bound what a peer can make us verify.
const MAX_CARRIED_BYTES: usize = 32 * 1024;
const MAX_CARRIED_CERTIFICATES: usize = 8;

const NO_ASK: &str = "the certificates include no ASK that signed the VCEK or VLEK";

/// The hosts that the relying party trusts.
#[derive(Clone, Default)]
pub(in crate::evidence) struct Hosts {
    /// `None` takes the certificates that come with the evidence.
    listed: Option<Vec<Certificate>>,
    /// `None` trusts AMD's.
    pub(in crate::evidence) roots: Option<Vec<Certificate>>,
    pub(super) crls: Vec<Crl>,
}

impl Hosts {
    pub(in crate::evidence) fn listed(files: &[u8]) -> Result<Self, &'static str> {
        let certificates = Certificate::read_all(files)?;
        if certificates.iter().all(|found| found.signer().is_none()) {
            return Err("none is the VCEK or VLEK of a Milan, Genoa or Turin host");
        }
        Ok(Self {
            listed: Some(certificates),
            ..Self::default()
        })
    }

    pub(super) fn lists_only_vleks(&self) -> bool {
        self.listed.as_ref().is_some_and(|listed| {
            let mut signers = listed.iter().filter_map(Certificate::signer);
            signers.all(|signer| matches!(signer.holder, Holder::Cloud(_)))
        })
    }

    /// Checks that a certified key signed the report, and says whose it is.
    pub(super) fn authenticate(
        &self,
        report: &Report,
        carried: &[u8],
        at: u64,
    ) -> Result<Signer, InvalidEvidence> {
        let certificates = match &self.listed {
            Some(listed) => listed,
            None => &read_carried(carried)?,
        };
        let mut refusal = Check::Endorsements.failed(if report.is_from_vlek() {
            "the report is signed by a VLEK, and the certificates include none"
        } else if report.chip_id() == [0; 64] {
            "the host masks its chip ID, so no VCEK can be matched to it"
        } else {
            "no VCEK has the report's chip ID"
        });
        let (current, other): (Vec<_>, Vec<_>) = certificates
            .iter()
            .filter_map(|key| Some((key, key.signer()?)))
            .filter(|(key, signer)| {
                report.may_come_from(&signer.holder) && key.report_key().is_some()
            })
            .partition(|(_, signer)| signer.tcb == report.reported_tcb(signer.product));
        if !other.is_empty() {
            refusal = Check::Endorsements.failed(
                "the host's VCEK or VLEK is for another TCB than the report's: fetch it again",
            );
        }
        if current.is_empty() {
            return Err(refusal);
        }
        let keys = Vec::from_iter(current.iter().map(|(key, _)| *key));
        let authorities = self.authorities(&keys, certificates)?;
        // AMD issues a new certificate at each request, so a bundle may hold several for one key.
        for (key, signer) in current {
            let verdict = self.check_chain(key, &authorities, at);
            match verdict.and_then(|()| check_signature(report, key)) {
                Ok(()) => return Ok(signer),
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }

    /// The ASKs that `keys` name, each with the trusted root that signed it. Working from the root
    /// downwards, we never compute with an RSA key that the peer made up.
    fn authorities<'a>(
        &'a self,
        keys: &[&Certificate],
        certificates: &'a [Certificate],
    ) -> Result<Vec<[&'a Certificate; 2]>, InvalidEvidence> {
        let (amd_roots, others): (Vec<_>, Vec<_>) =
            certificates.iter().partition(|found| found.is_amd_root());
        let roots = self.roots.as_ref().map_or(amd_roots, Vec::from_iter);
        Check::Chain.require(
            !roots.is_empty(),
            "the certificates include none of AMD's roots (the ARK)",
        )?;
        let mut asks = others;
        asks.retain(|ask| keys.iter().any(|key| key.names_as_issuer(ask)));
        Check::Chain.require(!asks.is_empty(), NO_ASK)?;
        let with_root =
            |ask: &'a Certificate| Some([ask, *roots.iter().find(|root| ask.is_issued_by(root))?]);
        let authorities = Vec::from_iter(asks.into_iter().filter_map(with_root));
        Check::Chain.require(!authorities.is_empty(), "no trusted root signed the ASK")?;
        Ok(authorities)
    }

    fn check_chain(
        &self,
        key: &Certificate,
        authorities: &[[&Certificate; 2]],
        at: u64,
    ) -> Result<(), InvalidEvidence> {
        let found = authorities.iter().find(|[ask, _]| key.is_issued_by(ask));
        let &[ask, root] = found.ok_or_else(|| Check::Chain.failed(NO_ASK))?;
        for (certificate, cause) in [
            (root, "the root has expired or is not yet valid"),
            (ask, "the ASK has expired or is not yet valid"),
            (key, "the VCEK or VLEK has expired or is not yet valid"),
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

fn read_carried(files: &[u8]) -> Result<Vec<Certificate>, InvalidEvidence> {
    Check::Endorsements.require(!files.is_empty(), "the evidence comes with no certificates")?;
    Check::Endorsements.require(
        files.len() <= MAX_CARRIED_BYTES,
        "the carried certificates are larger than 32 KiB",
    )?;
    let certificates = Certificate::read_all(files).map_err(super::unreadable_certificates)?;
    Check::Endorsements.require(
        certificates.len() <= MAX_CARRIED_CERTIFICATES,
        "the evidence comes with more than 8 certificates",
    )?;
    Ok(certificates)
}

fn check_signature(report: &Report, key: &Certificate) -> Result<(), InvalidEvidence> {
    Check::Signature.require(
        key.report_key()
            .is_some_and(|key| report.is_signed_by(&key)),
        "the VCEK or VLEK did not sign this report",
    )
}

impl fmt::Debug for Hosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let roots: Option<Vec<_>> =
            (self.roots.as_ref()).map(|roots| roots.iter().map(Certificate::fingerprint).collect());
        f.debug_struct("Hosts")
            .field("certificates", &self.listed.as_ref().map(Vec::len))
            .field("roots", &roots)
            .field("crls", &self.crls.len())
            .finish()
    }
}
