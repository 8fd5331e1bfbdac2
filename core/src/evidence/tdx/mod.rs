//! Intel TDX: a DCAP quote, which `dcap-qvl` verifies against Intel's collateral.

mod claims;
pub(super) mod collateral;
mod hosts;
mod policy;
mod policy_file;
mod refusal;

pub use claims::{TcbStatus, TdxClaims};
pub(super) use hosts::Hosts;
pub use policy::TdxPolicy;

use dcap_qvl::quote::Quote;

use super::form::Form;
use super::{Check, InvalidEvidence};

/// Real quotes take 5 to 8 KB, padding included.
pub(super) const MAX_QUOTE_BYTES: usize = 32 * 1024;
pub(super) const DEFAULT_STATUSES: [TcbStatus; 1] = [TcbStatus::UpToDate];

/// Verifies a quote against Intel's root at the Unix time `at`, and returns what it says.
///
/// `collateral` is JSON in the format of `dcap-qvl`: one object, or an array with one for each
/// kind of platform. The TCB must be up to date, and the guest must allow neither debugging nor
/// migration. Any measurement passes: use a [`TdxPolicy`] to decide whom to trust.
///
/// The quote has at most 32 KiB, and carries its host's PCK chain. That chain and the collateral
/// must lead to Intel's root, within their dates and unrevoked. The quoting enclave and the TDX
/// module must be the ones that the collateral describes. Only a version 5 quote with a TD 1.5 body
/// shows a service TD.
///
/// In the collateral, `pck_crl_issuer_chain`, `tcb_info_issuer_chain` and
/// `qe_identity_issuer_chain` are PEM. `tcb_info` and `qe_identity` are the exact text that Intel
/// signed. `root_ca_crl`, `pck_crl`, `tcb_info_signature` and `qe_identity_signature` are hex.
pub fn verify_tdx(quote: &[u8], collateral: &[u8], at: u64) -> Result<TdxClaims, InvalidEvidence> {
    let hosts = Hosts::listed(collateral).map_err(unreadable_collateral)?;
    let claims = hosts.verify(quote, &[], at)?;
    check_status(&claims, &DEFAULT_STATUSES)?;
    Ok(claims)
}

pub(super) fn unreadable_collateral(cause: &str) -> InvalidEvidence {
    Check::Endorsements.failed(format!("the collateral: {cause}"))
}

pub(super) fn check_status(
    claims: &TdxClaims,
    allowed: &[TcbStatus],
) -> Result<(), InvalidEvidence> {
    let status = claims.tcb_status;
    if !allowed.contains(&status) {
        return Err(Check::Tcb.failed(format!("the policy does not allow the TCB status {status}")));
    }
    Ok(())
}

/// Nothing in it is verified.
pub(super) fn parse(quote: &[u8]) -> Result<Quote, InvalidEvidence> {
    Check::Format.require(
        quote.len() <= MAX_QUOTE_BYTES,
        "the quote is larger than 32 KiB",
    )?;
    Quote::parse(quote)
        .ok()
        .filter(|quote| !quote.header.is_sgx() && !quote.report.is_sgx())
        .ok_or_else(|| {
            Form::TdxQuote.refuse(quote, "expected a binary TDX quote of version 4 or 5")
        })
}

/// The quote's version and its platform's FMSPC, both unverified.
pub(super) fn read_header(quote: &[u8]) -> Result<(u16, [u8; 6]), InvalidEvidence> {
    let quote = parse(quote)?;
    let fmspc = quote
        .raw_cert_chain()
        .and_then(|_| dcap_qvl::intel::quote_fmspc(&quote));
    let fmspc = fmspc
        .map_err(|_| Check::Format.failed("the quote carries no readable PCK certificate chain"))?;
    Ok((quote.header.version, fmspc))
}
