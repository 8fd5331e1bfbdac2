//! Which SEV-SNP guests, on which hosts, the relying party trusts.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::certificate::{Certificate, Crl};
use super::chain::Endorsements;
use super::{PlatformFlag, Product, SevSnpClaims, SevSnpTcb};
use crate::evidence::error::invalid_term;
use crate::evidence::input::{Allowed, policy_terms};
use crate::evidence::{Check, InvalidEvidence};
use crate::failure::NotSent;

/// The checks of [`verify_sev_snp`](super::verify_sev_snp), and the relying party's own terms.
#[derive(Clone, Debug)]
#[must_use]
pub struct SevSnpPolicy {
    endorsements: Endorsements,
    measurements: Allowed,
    min_guest_svn: u32,
    min_tcb: BTreeMap<Product, SevSnpTcb>,
    required_platform_flags: Vec<PlatformFlag>,
    forbidden_platform_flags: Vec<PlatformFlag>,
    at: Option<u64>,
}

impl SevSnpPolicy {
    /// Trusts guests with one of `measurements` (`sha384:<hex>`) on the hosts in `certificates`:
    /// each host's VCEK and each product's ASK and ARK, as PEM or DER and in any order.
    pub fn new(
        certificates: &[u8],
        measurements: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, NotSent> {
        Ok(Self {
            measurements: Allowed::new("measurements", measurements)?,
            endorsements: Endorsements::new(certificates)
                .map_err(|cause| invalid_term("certificates", cause))?,
            min_guest_svn: 0,
            min_tcb: BTreeMap::new(),
            required_platform_flags: Vec::new(),
            forbidden_platform_flags: Vec::new(),
            at: None,
        })
    }

    /// Reads a policy file whose `trust` is `"sev_snp"`.
    pub fn from_json(json: &[u8]) -> Result<Self, NotSent> {
        let terms: Terms = policy_terms(json, "sev_snp")?;
        let mut policy = Self::new(terms.certificates.as_bytes(), terms.measurements)?
            .min_guest_svn(terms.min_guest_svn.unwrap_or(0))
            .required_platform_flags(terms.required_platform_flags.unwrap_or_default())
            .forbidden_platform_flags(terms.forbidden_platform_flags.unwrap_or_default());
        if let Some(floors) = terms.min_tcb {
            policy.min_tcb = floors.by_product()?;
        }
        if let Some(crl) = terms.crl {
            policy = policy.crl(crl.as_bytes())?;
        }
        if let Some(roots) = terms.roots {
            policy = policy.roots(roots.as_bytes())?;
        }
        policy.at = terms.at;
        Ok(policy)
    }

    /// Refuses a guest whose security version is lower.
    pub fn min_guest_svn(mut self, floor: u32) -> Self {
        self.min_guest_svn = floor;
        self
    }

    /// Refuses a `product` host whose firmware is, or was at the guest's launch, lower in any
    /// part. Once one product has a floor, a product with none is refused.
    pub fn min_tcb(mut self, product: Product, floor: SevSnpTcb) -> Self {
        self.min_tcb.insert(product, floor);
        self
    }

    /// Refuses a host that lacks any of these flags.
    pub fn required_platform_flags(
        mut self,
        flags: impl IntoIterator<Item = PlatformFlag>,
    ) -> Self {
        self.required_platform_flags.extend(flags);
        self
    }

    /// Refuses a host that has any of these flags.
    pub fn forbidden_platform_flags(
        mut self,
        flags: impl IntoIterator<Item = PlatformFlag>,
    ) -> Self {
        self.forbidden_platform_flags.extend(flags);
        self
    }

    /// Adds one or more CRLs in PEM. Each host then needs a current CRL from its root.
    pub fn crl(mut self, pem: &[u8]) -> Result<Self, NotSent> {
        let crls = Crl::read_all(pem).map_err(|cause| invalid_term("crl", cause))?;
        self.endorsements.crls.extend(crls);
        Ok(self)
    }

    /// Trusts these roots, in PEM, **instead of AMD's**. Whoever holds their keys can make up any
    /// evidence.
    pub fn roots(mut self, pem: &[u8]) -> Result<Self, NotSent> {
        self.endorsements.roots =
            Certificate::read_all(pem).map_err(|cause| invalid_term("roots", cause))?;
        Ok(self)
    }

    /// Appraises at this Unix time, whatever the clock says. Nothing then expires.
    pub fn at(mut self, unix_seconds: u64) -> Self {
        self.at = Some(unix_seconds);
        self
    }

    /// Applies the policy to a bare report at the Unix time `now`, unless the policy fixes the
    /// time. What the report is bound to is the caller's to check.
    pub fn verify(&self, report: &[u8], now: u64) -> Result<SevSnpClaims, InvalidEvidence> {
        let claims = super::verify(report, &self.endorsements, self.at.unwrap_or(now))?;
        self.check_host(&claims)?;
        Check::GuestSvn.require(
            claims.guest_svn >= self.min_guest_svn,
            "the guest's security version is below the policy's floor",
        )?;
        Check::Measurement.require(
            self.measurements.contains(&claims.measurement),
            "the guest's measurement is not one that the policy allows",
        )?;
        Ok(claims)
    }

    fn check_host(&self, claims: &SevSnpClaims) -> Result<(), InvalidEvidence> {
        if !self.min_tcb.is_empty() {
            let floor = *self.min_tcb.get(&claims.product).ok_or_else(|| {
                Check::Tcb.failed("the policy has TCB floors, but none for this host's product")
            })?;
            Check::Tcb.require(
                claims.reported_tcb.meets(floor),
                "the host's TCB is below the policy's floor",
            )?;
            // An update does not undo what older firmware let the host do to a running guest.
            Check::Tcb.require(
                claims.launch_tcb.meets(floor),
                "the guest was launched under a TCB below the policy's floor",
            )?;
        }
        let is_set = |flag| claims.platform_flags.contains(flag);
        Check::PlatformFlags.require(
            self.required_platform_flags.iter().all(is_set),
            "the host lacks a platform flag that the policy requires",
        )?;
        Check::PlatformFlags.require(
            !self.forbidden_platform_flags.iter().any(is_set),
            "the host has a platform flag that the policy forbids",
        )
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Terms {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "trust")]
    _trust: IgnoredAny,
    certificates: String,
    measurements: Vec<String>,
    min_guest_svn: Option<u32>,
    min_tcb: Option<Floors>,
    required_platform_flags: Option<Vec<PlatformFlag>>,
    forbidden_platform_flags: Option<Vec<PlatformFlag>>,
    crl: Option<String>,
    roots: Option<String>,
    at: Option<u64>,
}

/// Not a map, which would let a product named twice replace its first floor.
#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with a floor for each product"
)]
struct Floors {
    milan: Option<SevSnpTcb>,
    genoa: Option<SevSnpTcb>,
    turin: Option<SevSnpTcb>,
}

impl Floors {
    fn by_product(self) -> Result<BTreeMap<Product, SevSnpTcb>, NotSent> {
        let floors = [
            (Product::Milan, self.milan),
            (Product::Genoa, self.genoa),
            (Product::Turin, self.turin),
        ];
        let floors: BTreeMap<_, _> = floors
            .into_iter()
            .filter_map(|(product, floor)| Some((product, floor?)))
            .collect();
        if floors.is_empty() {
            return Err(invalid_term("min_tcb", "it names no product"));
        }
        Ok(floors)
    }
}
