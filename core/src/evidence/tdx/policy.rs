//! Which TDX guests, on which platforms, the relying party trusts.

use rustls_pki_types::CertificateDer;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use x509_cert::der::Decode;
use x509_cert::der::asn1::AnyRef;

use super::collateral::Collateral;
use super::{DEFAULT_STATUSES, TcbStatus, TdxClaims};
use crate::evidence::error::invalid_term;
use crate::evidence::input::{Allowed, EMPTY_LIST, der_objects, policy_terms};
use crate::evidence::{Check, InvalidEvidence};
use crate::failure::NotSent;

/// The checks of [`verify_tdx`](super::verify_tdx), and the relying party's own terms.
#[derive(Clone, Debug)]
#[must_use]
pub struct TdxPolicy {
    collateral: Collateral,
    measurements: Allowed,
    rtmrs: [Option<Allowed>; 4],
    tcb_statuses: Vec<TcbStatus>,
    roots: Vec<CertificateDer<'static>>,
    at: Option<u64>,
}

impl TdxPolicy {
    /// Trusts guests whose MRTD is one of `measurements` (`sha384:<hex>`) on the platforms that
    /// `collateral` describes: JSON, as for [`verify_tdx`](super::verify_tdx).
    pub fn new(
        collateral: &[u8],
        measurements: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, NotSent> {
        Ok(Self {
            measurements: Allowed::new("measurements", measurements)?,
            collateral: Collateral::read(collateral)
                .map_err(|cause| invalid_term("collateral", cause))?,
            rtmrs: Default::default(),
            tcb_statuses: DEFAULT_STATUSES.into(),
            roots: Vec::new(),
            at: None,
        })
    }

    /// Reads a policy file whose `trust` is `"tdx"`.
    pub fn from_json(json: &[u8]) -> Result<Self, NotSent> {
        let terms: Terms = policy_terms(json, "tdx")?;
        // A binding passes a collateral file on as a string, and so need not parse it.
        let collateral = terms.collateral.get();
        let collateral: String =
            serde_json::from_str(collateral).unwrap_or_else(|_| collateral.to_owned());
        let mut policy = Self::new(collateral.as_bytes(), terms.measurements)?;
        let rtmrs = [terms.rtmr0, terms.rtmr1, terms.rtmr2, terms.rtmr3];
        for (index, values) in rtmrs.into_iter().enumerate() {
            if let Some(values) = values {
                policy = policy.rtmr(index, values)?;
            }
        }
        if let Some(statuses) = terms.tcb_statuses {
            policy = policy.tcb_statuses(statuses)?;
        }
        if let Some(roots) = terms.roots {
            policy = policy.roots(roots.as_bytes())?;
        }
        policy.at = terms.at;
        Ok(policy)
    }

    /// Refuses a guest whose runtime measurement `index` (0 to 3) is not one of `values`.
    pub fn rtmr(
        mut self,
        index: usize,
        values: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, NotSent> {
        let term = format!("rtmr{index}");
        let register = self.rtmrs.get_mut(index);
        let register = register.ok_or_else(|| invalid_term(&term, "TDX has RTMRs 0 to 3"))?;
        *register = Some(Allowed::new(&term, values)?);
        Ok(self)
    }

    /// Allows exactly these statuses, in place of [`TcbStatus::UpToDate`] alone.
    pub fn tcb_statuses(
        mut self,
        statuses: impl IntoIterator<Item = TcbStatus>,
    ) -> Result<Self, NotSent> {
        self.tcb_statuses = statuses.into_iter().collect();
        if self.tcb_statuses.is_empty() {
            return Err(invalid_term("tcb_statuses", EMPTY_LIST));
        }
        Ok(self)
    }

    /// Trusts these roots, in PEM, **instead of Intel's**. Whoever holds their keys can make up
    /// any evidence.
    pub fn roots(mut self, pem: &[u8]) -> Result<Self, NotSent> {
        self.roots = der_objects(pem).map_err(|cause| invalid_term("roots", cause))?;
        if self
            .roots
            .iter()
            .any(|root| x509_cert::Certificate::from_der(root).is_err())
        {
            return Err(invalid_term(
                "roots",
                "one is not a well-formed X.509 certificate",
            ));
        }
        if !self.roots.iter().all(|root| is_self_issued(root)) {
            return Err(invalid_term(
                "roots",
                "one is not a self-issued version 3 certificate",
            ));
        }
        Ok(self)
    }

    /// Appraises at this Unix time, whatever the clock says. Nothing then expires.
    pub fn at(mut self, unix_seconds: u64) -> Self {
        self.at = Some(unix_seconds);
        self
    }

    /// Applies the policy to a bare quote at the Unix time `now`, unless the policy fixes the
    /// time. What the quote is bound to is the caller's to check.
    pub fn verify(&self, quote: &[u8], now: u64) -> Result<TdxClaims, InvalidEvidence> {
        let at = self.at.unwrap_or(now);
        let claims = super::verify(quote, &self.collateral, &self.roots, &self.tcb_statuses, at)?;
        Check::Measurement.require(
            self.measurements.contains(&claims.measurement),
            "the guest's MRTD is not one that the policy allows",
        )?;
        let rtmrs = [&claims.rtmr0, &claims.rtmr1, &claims.rtmr2, &claims.rtmr3];
        for (index, (allowed, value)) in self.rtmrs.iter().zip(rtmrs).enumerate() {
            if allowed
                .as_ref()
                .is_some_and(|allowed| !allowed.contains(value))
            {
                let cause = format!("the guest's RTMR {index} is not one that the policy allows");
                return Err(Check::Rtmr.failed(cause));
            }
        }
        Ok(claims)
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Terms {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "trust")]
    _trust: IgnoredAny,
    collateral: Box<RawValue>,
    measurements: Vec<String>,
    rtmr0: Option<Vec<String>>,
    rtmr1: Option<Vec<String>>,
    rtmr2: Option<Vec<String>>,
    rtmr3: Option<Vec<String>>,
    tcb_statuses: Option<Vec<TcbStatus>>,
    roots: Option<String>,
    at: Option<u64>,
}
