//! From a quote to a trusted root.

use dcap_qvl::QuoteCollateralV3;
use dcap_qvl::verify::{QuoteVerifier, VerifiedReport};
use rustls_pki_types::CertificateDer;
use x509_cert::der::Decode;
use x509_cert::der::asn1::AnyRef;

use super::collateral::{self, Collateral};
use super::{TdxClaims, read_header, refusal};
use crate::evidence::input::der_objects;
use crate::evidence::{Check, InvalidEvidence};

/// The hosts that the relying party trusts.
#[derive(Clone, Debug, Default)]
pub(in crate::evidence) struct Hosts {
    /// `None` takes the collateral that comes with the evidence.
    listed: Option<Collateral>,
    /// With none, Intel's is trusted.
    roots: Vec<CertificateDer<'static>>,
}

impl Hosts {
    pub(in crate::evidence) fn listed(collateral: &[u8]) -> Result<Self, &'static str> {
        Ok(Self {
            listed: Some(Collateral::read(collateral)?),
            roots: Vec::new(),
        })
    }

    pub(in crate::evidence) fn trust_roots(&mut self, pem: &[u8]) -> Result<(), &'static str> {
        let roots: Vec<CertificateDer<'_>> = der_objects(pem)?;
        if roots
            .iter()
            .any(|root| x509_cert::Certificate::from_der(root).is_err())
        {
            return Err("one is not a well-formed X.509 certificate");
        }
        if !roots.iter().all(|root| is_self_issued(root)) {
            return Err("one is not a self-issued version 3 certificate");
        }
        self.roots = roots;
        Ok(())
    }

    /// The checks that no policy can waive. Any TCB status but `Revoked` passes them.
    pub(in crate::evidence) fn verify(
        &self,
        quote: &[u8],
        carried: &[u8],
        at: u64,
    ) -> Result<TdxClaims, InvalidEvidence> {
        let (version, fmspc) = read_header(quote)?;
        let collateral = match &self.listed {
            Some(listed) => listed,
            None => &Collateral::read_carried(carried).map_err(super::unreadable_collateral)?,
        };
        let entry = collateral.for_platform(fmspc).ok_or_else(|| {
            Check::Endorsements
                .failed("no collateral is for this host's kind of platform (its FMSPC)")
        })?;
        entry.check_forms().map_err(super::unreadable_collateral)?;
        let verified = self.verify_under_roots(quote, &entry.signed, at)?;
        // `dcap-qvl` checks only when a CRL lapses.
        for crl in [&entry.signed.root_ca_crl, &entry.signed.pck_crl] {
            Check::Validity.require(
                collateral::crl_dates(crl).is_some_and(|dates| dates.contains(&at)),
                "a CRL in the collateral is not yet valid",
            )?;
        }
        TdxClaims::new(verified, version, fmspc, entry.evaluation_data_number)
    }

    fn verify_under_roots(
        &self,
        quote: &[u8],
        collateral: &QuoteCollateralV3,
        at: u64,
    ) -> Result<VerifiedReport, InvalidEvidence> {
        let under = |verifier: QuoteVerifier| {
            verifier
                .verify(quote, collateral, at)
                .map_err(|error| refusal::explain(&error))
        };
        let mut verdicts = (self.roots.iter()).map(|root| under(QuoteVerifier::new(root.to_vec())));
        let mut verdict = verdicts
            .next()
            .unwrap_or_else(|| under(QuoteVerifier::new_prod()));
        while verdict
            .as_ref()
            .is_err_and(|error| error.check() == Check::Chain)
        {
            let Some(next) = verdicts.next() else { break };
            verdict = next;
        }
        verdict
    }
}

/// `dcap-qvl` panics on a root whose issuer and subject differ in any byte.
fn is_self_issued(certificate: &[u8]) -> bool {
    let parts = Vec::<AnyRef>::from_der(certificate).unwrap_or_default();
    let fields: Option<Vec<AnyRef>> = parts.first().and_then(|signed| signed.decode_as().ok());
    matches!(
        fields.as_deref(),
        Some([_version, _serial, _algorithm, issuer, _validity, subject, ..]) if issuer == subject
    )
}
