//! Intel TDX: a DCAP quote, which `dcap-qvl` verifies against Intel's collateral.

mod claims;
mod collateral;
mod policy;
mod refusal;

pub use claims::{TcbStatus, TdxClaims};
pub use policy::TdxPolicy;

use dcap_qvl::quote::Quote;
use dcap_qvl::verify::QuoteVerifier;
use rustls_pki_types::CertificateDer;

use super::{Check, InvalidEvidence};
use collateral::Collateral;

/// Real quotes take 5 to 8 KB, padding included.
const MAX_QUOTE_BYTES: usize = 32 * 1024;
const DEFAULT_STATUSES: [TcbStatus; 1] = [TcbStatus::UpToDate];

/// Verifies a quote against Intel's root at the Unix time `at`, and returns what it says.
///
/// `collateral` is JSON in the format of `dcap-qvl`: one object, or an array with one for each
/// kind of platform. The TCB must be up to date, and the guest must allow neither debugging nor
/// migration. Any measurement passes: use a [`TdxPolicy`] to decide whom to trust.
pub fn verify_tdx(quote: &[u8], collateral: &[u8], at: u64) -> Result<TdxClaims, InvalidEvidence> {
    let collateral = Collateral::read(collateral)
        .map_err(|cause| Check::Endorsements.failed(format!("the collateral: {cause}")))?;
    verify(quote, &collateral, &[], &DEFAULT_STATUSES, at)
}

/// With no `roots`, Intel's is trusted.
fn verify(
    quote: &[u8],
    collateral: &Collateral,
    roots: &[CertificateDer<'_>],
    statuses: &[TcbStatus],
    at: u64,
) -> Result<TdxClaims, InvalidEvidence> {
    let (version, fmspc) = read_header(quote)?;
    let collateral = collateral.for_platform(fmspc).ok_or_else(|| {
        Check::Endorsements.failed("no collateral is for this host's kind of platform (its FMSPC)")
    })?;
    let under = |verifier: QuoteVerifier| {
        verifier
            .verify(quote, collateral, at)
            .map_err(|error| refusal::explain(&error))
    };
    let mut verdicts = roots
        .iter()
        .map(|root| under(QuoteVerifier::new(root.to_vec())));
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
    let claims = TdxClaims::new(verdict?, version, fmspc)?;
    if !statuses.contains(&claims.tcb_status) {
        let status = claims.tcb_status;
        return Err(Check::Tcb.failed(format!("the policy does not allow the TCB status {status}")));
    }
    Ok(claims)
}

/// The quote's version and its platform's FMSPC, both unverified.
fn read_header(quote: &[u8]) -> Result<(u16, [u8; 6]), InvalidEvidence> {
    Check::Format.require(
        quote.len() <= MAX_QUOTE_BYTES,
        "the quote is larger than 32 KiB",
    )?;
    let quote = Quote::parse(quote)
        .ok()
        .filter(|quote| !quote.header.is_sgx() && !quote.report.is_sgx())
        .ok_or_else(|| Check::Format.failed("this is not a binary TDX quote of version 4 or 5"))?;
    let fmspc = quote
        .raw_cert_chain()
        .and_then(|_| dcap_qvl::intel::quote_fmspc(&quote));
    let fmspc = fmspc
        .map_err(|_| Check::Format.failed("the quote carries no readable PCK certificate chain"))?;
    Ok((quote.header.version, fmspc))
}
