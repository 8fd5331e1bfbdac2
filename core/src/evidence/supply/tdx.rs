//! Version 4 of Intel's Provisioning Certification Service, which a caching service also speaks.

use rustls_pki_types::CertificateDer;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use x509_cert::der::{DateTime, Decode};

use super::Carried;
use crate::evidence::input::{der_objects, to_pem};
use crate::evidence::inspection::unwrap;
use crate::evidence::tdx::collateral::{PEM_LABEL, crl_dates};
use crate::evidence::tdx::{Hosts, parse, read_header, unreadable_collateral};
use crate::evidence::{Check, InvalidEvidence, terms};

/// A reply from the service.
#[derive(Debug)]
pub struct Fetched {
    /// Its body.
    pub body: Vec<u8>,
    /// The PEM in its header whose name ends in `Issuer-Chain`.
    pub issuer_chain: String,
}

/// Which of Intel's two current editions of collateral to ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// Gives hosts time to install a fix, commonly a year, before it rates them out of date.
    Standard,
    /// Expects a fix as soon as Intel has disclosed it.
    Early,
}

/// The MRTD, for an offer to claim.
pub fn measurement(quote: &[u8]) -> Result<String, InvalidEvidence> {
    read_header(quote)?;
    let quote = parse(quote)?;
    let report = quote.report.as_td10();
    let report = report.ok_or_else(|| Check::Format.failed("the quote lacks a TD report"))?;
    Ok(terms::measurement(&report.mr_td))
}

/// The paths under the service's address of the TCB info, the QE identity and the PCK CRL for this
/// quote.
pub fn paths(quote: &[u8], update: Update) -> Result<[String; 3], InvalidEvidence> {
    let fmspc = hex::encode(read_header(quote)?.1);
    let authority = dcap_qvl::intel::quote_ca(&parse(quote)?)
        .map_err(|_| Check::Format.failed("the quote names no known PCK authority"))?;
    let mut tcb_info = format!("/tdx/certification/v4/tcb?fmspc={fmspc}");
    let mut qe_identity = String::from("/tdx/certification/v4/qe/identity");
    // On both, since the older of the two counts as the collateral's edition.
    if update == Update::Early {
        tcb_info.push_str("&update=early");
        qe_identity.push_str("?update=early");
    }
    let authority = authority.as_id_str();
    let pck_crl = format!("/sgx/certification/v4/pckcrl?ca={authority}&encoding=der");
    Ok([tcb_info, qe_identity, pck_crl])
}

/// Joins the replies for the three [`paths`] and the root's CRL, if they vouch for `quote`.
pub fn carry(
    quote: &[u8],
    replies: &[Fetched; 3],
    root_crl: &[u8],
    now: u64,
) -> Result<Carried, InvalidEvidence> {
    let [tcb_reply, qe_reply, crl_reply] = replies;
    let unreadable = || unreadable_collateral("the service sent something else");
    let tcb_info = Statement::read(&tcb_reply.body).ok_or_else(unreadable)?;
    let qe_identity = Statement::read(&qe_reply.body).ok_or_else(unreadable)?;
    // Intel serves CRLs in DER, and a caching service in hex.
    let (pck_crl, root_crl) = (unwrap::decoded(&crl_reply.body), unwrap::decoded(root_crl));
    Check::Endorsements.require(
        replies.iter().all(|reply| !reply.issuer_chain.is_empty()),
        "a reply from the service lacks its issuer chain",
    )?;
    let lapses = [
        tcb_info.lapses_at(),
        qe_identity.lapses_at(),
        crl_dates(&pck_crl).map(|dates| *dates.end()),
        crl_dates(&root_crl).map(|dates| *dates.end()),
    ];
    let lapses_at = lapses
        .into_iter()
        .chain(replies.iter().map(Fetched::chain_lapses_at))
        .try_fold(u64::MAX, |first, next| Some(first.min(next?)));
    let lapses_at = lapses_at.ok_or_else(unreadable)?;
    Check::Validity.require(now < lapses_at, "the service's collateral has expired")?;

    let collateral = json!({
        "tcb_info": tcb_info.text.get(),
        "tcb_info_signature": tcb_info.signature,
        "tcb_info_issuer_chain": tcb_reply.issuer_chain,
        "qe_identity": qe_identity.text.get(),
        "qe_identity_signature": qe_identity.signature,
        "qe_identity_issuer_chain": qe_reply.issuer_chain,
        "pck_crl": hex::encode(pck_crl),
        "pck_crl_issuer_chain": crl_reply.issuer_chain,
        "root_ca_crl": hex::encode(root_crl),
    })
    .to_string();
    check_against(quote, collateral.as_bytes(), now)?;
    Ok(Carried {
        pem: to_pem(PEM_LABEL, collateral.as_bytes()),
        lapses_at,
    })
}

/// Verifies as a peer will, but under the quote's own root: which roots to trust is the peer's choice.
fn check_against(quote: &[u8], collateral: &[u8], now: u64) -> Result<(), InvalidEvidence> {
    let mut hosts = Hosts::listed(collateral).map_err(unreadable_collateral)?;
    let no_root = || Check::Format.failed("the quote's PCK certificate chain ends in no root");
    let parsed = parse(quote)?;
    let chain = parsed.raw_cert_chain().map_err(|_| no_root())?;
    let chain: Vec<CertificateDer<'_>> = der_objects(chain).map_err(|_| no_root())?;
    let root = to_pem("CERTIFICATE", chain.last().ok_or_else(no_root)?);
    hosts.trust_roots(root.as_bytes()).map_err(|_| no_root())?;
    match hosts.verify(quote, &[], now) {
        // These judge the host or the guest, once the collateral has proved authentic.
        Err(error) if matches!(error.check(), Check::Tcb | Check::Debug | Check::Attributes) => {
            Ok(())
        }
        verdict => verdict.map(drop),
    }
}

impl Fetched {
    fn chain_lapses_at(&self) -> Option<u64> {
        let chain: Vec<CertificateDer<'_>> = der_objects(self.issuer_chain.as_bytes()).ok()?;
        chain.iter().try_fold(u64::MAX, |first, der| {
            let certificate = x509_cert::Certificate::from_der(der).ok()?;
            let lapses = certificate.tbs_certificate().validity().not_after;
            Some(first.min(lapses.to_unix_duration().as_secs()))
        })
    }
}

#[derive(Deserialize)]
struct Statement {
    /// Exactly as Intel signed it.
    #[serde(rename = "tcbInfo", alias = "enclaveIdentity")]
    text: Box<RawValue>,
    signature: String,
}

impl Statement {
    fn read(body: &[u8]) -> Option<Self> {
        serde_json::from_slice(body).ok()
    }

    fn lapses_at(&self) -> Option<u64> {
        let fields: serde_json::Value = serde_json::from_str(self.text.get()).ok()?;
        let time: DateTime = fields["nextUpdate"].as_str()?.parse().ok()?;
        Some(time.unix_duration().as_secs())
    }
}
