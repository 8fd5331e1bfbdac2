//! Which SEV-SNP guests, on which hosts, the relying party trusts.

use std::collections::BTreeMap;

use super::certificate::{Certificate, Crl};
use super::report::Report;
use super::{Hosts, PlatformFlag, Product, SevSnpClaims, SevSnpTcb};
use crate::evidence::error::invalid_term;
use crate::evidence::terms::Allowed;
use crate::evidence::{Check, InvalidEvidence, offer};
use crate::failure::InvalidInput;
use crate::offer::Evidence;

const NEEDS_FLOORS: &str =
    "`any_host` needs a floor above 0 for each product's `snp` and `microcode`";

/// The checks of [`verify_sev_snp`](super::verify_sev_snp), and the relying party's own terms.
#[derive(Clone, Debug)]
#[must_use]
pub struct SevSnpPolicy {
    pub(super) hosts: Hosts,
    pub(super) measurements: Allowed,
    pub(super) host_data: Allowed<[u8; 32]>,
    pub(super) family_id: Allowed<[u8; 16]>,
    pub(super) image_id: Allowed<[u8; 16]>,
    pub(super) id_key_digest: Allowed<[u8; 48]>,
    pub(super) author_key_digest: Allowed<[u8; 48]>,
    pub(super) chip_id: Allowed<[u8; 64]>,
    /// `None` trusts VCEKs alone.
    pub(super) csp_id: Option<Allowed<Option<String>>>,
    pub(super) min_guest_svn: u32,
    pub(super) min_tcb: BTreeMap<Product, SevSnpTcb>,
    pub(super) required_mitigations: BTreeMap<Product, u64>,
    pub(super) required_platform_flags: Vec<PlatformFlag>,
    pub(super) forbidden_platform_flags: Vec<PlatformFlag>,
    pub(super) at: Option<u64>,
}

impl SevSnpPolicy {
    /// Trusts guests with one of `measurements` (`sha384:<hex>`) on the hosts in `certificates`:
    /// each host's VCEK and each product's ASK and ARK, as PEM or DER and in any order.
    pub fn new(
        certificates: &[u8],
        measurements: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, InvalidInput> {
        let measurements = Allowed::measurements::<48>("measurements", measurements)?;
        let hosts =
            Hosts::listed(certificates).map_err(|cause| invalid_term("certificates", cause))?;
        Ok(Self::on(hosts, measurements))
    }

    /// Trusts guests with one of `measurements` on any host whose offer carries certificates that
    /// lead to AMD's root. **That includes a machine in an attacker's hands.**
    ///
    /// The peer picks the host, so each product needs a floor for `snp` and `microcode`.
    pub fn any_host(
        min_tcb: impl IntoIterator<Item = (Product, SevSnpTcb)>,
        measurements: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, InvalidInput> {
        let measurements = Allowed::measurements::<48>("measurements", measurements)?;
        let min_tcb = BTreeMap::from_iter(min_tcb);
        if !has_floors(&min_tcb) {
            return Err(invalid_term("min_tcb", NEEDS_FLOORS));
        }
        Ok(Self {
            min_tcb,
            ..Self::on(Hosts::default(), measurements)
        })
    }

    fn on(hosts: Hosts, measurements: Allowed) -> Self {
        Self {
            hosts,
            measurements,
            host_data: Allowed::default(),
            family_id: Allowed::default(),
            image_id: Allowed::default(),
            id_key_digest: Allowed::default(),
            author_key_digest: Allowed::default(),
            chip_id: Allowed::default(),
            csp_id: None,
            min_guest_svn: 0,
            min_tcb: BTreeMap::new(),
            required_mitigations: BTreeMap::new(),
            required_platform_flags: Vec::new(),
            forbidden_platform_flags: Vec::new(),
            at: None,
        }
    }

    /// Refuses a guest that the host launched with other data.
    pub fn host_data(
        mut self,
        values: impl IntoIterator<Item = [u8; 32]>,
    ) -> Result<Self, InvalidInput> {
        self.host_data = Allowed::new("host_data", values)?;
        Ok(self)
    }

    /// Refuses a guest whose ID block names another family. Pin the key that signs it too.
    pub fn family_id(
        mut self,
        values: impl IntoIterator<Item = [u8; 16]>,
    ) -> Result<Self, InvalidInput> {
        self.family_id = Allowed::new("family_id", values)?;
        Ok(self)
    }

    /// Refuses a guest whose ID block names another image. Pin the key that signs it too.
    pub fn image_id(
        mut self,
        values: impl IntoIterator<Item = [u8; 16]>,
    ) -> Result<Self, InvalidInput> {
        self.image_id = Allowed::new("image_id", values)?;
        Ok(self)
    }

    /// Refuses a guest whose ID block another key signed.
    pub fn id_key_digest(
        mut self,
        values: impl IntoIterator<Item = [u8; 48]>,
    ) -> Result<Self, InvalidInput> {
        self.id_key_digest = Allowed::new("id_key_digest", values)?;
        Ok(self)
    }

    /// Refuses a guest whose ID key another key certified.
    pub fn author_key_digest(
        mut self,
        values: impl IntoIterator<Item = [u8; 48]>,
    ) -> Result<Self, InvalidInput> {
        self.author_key_digest = Allowed::new("author_key_digest", values)?;
        Ok(self)
    }

    /// Refuses any other processor.
    pub fn chip_id(
        mut self,
        values: impl IntoIterator<Item = [u8; 64]>,
    ) -> Result<Self, InvalidInput> {
        self.chip_id = Allowed::new("chip_id", values)?;
        Ok(self)
    }

    /// Trusts reports that a VLEK of one of these cloud providers signed, **instead of** a VCEK.
    pub fn csp_id(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, InvalidInput> {
        let names = names.into_iter().map(|name| Some(name.into()));
        self.csp_id = Some(Allowed::new("csp_id", names)?);
        Ok(self)
    }

    /// Refuses a `product` host that lacks any of these bits in its mitigation vector, or lacked
    /// one at the guest's launch. Once one product has this term, a product with none is refused.
    pub fn required_mitigations(mut self, product: Product, bits: u64) -> Self {
        self.required_mitigations.insert(product, bits);
        self
    }

    /// Refuses a guest whose security version is lower.
    pub fn min_guest_svn(mut self, floor: u32) -> Self {
        self.min_guest_svn = floor;
        self
    }

    /// Refuses a `product` host whose firmware is, or was at the guest's launch, lower in any
    /// part. Once one product has a floor, a product with none is refused. Under
    /// [`any_host`](Self::any_host), a floor of 0 for `snp` or `microcode` refuses every host.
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
    pub fn crl(mut self, pem: &[u8]) -> Result<Self, InvalidInput> {
        let crls = Crl::read_all(pem).map_err(|cause| invalid_term("crl", cause))?;
        self.hosts.crls.extend(crls);
        Ok(self)
    }

    /// Trusts these roots, in PEM, **instead of AMD's**. Whoever holds their keys can make up any
    /// evidence.
    pub fn roots(mut self, pem: &[u8]) -> Result<Self, InvalidInput> {
        let roots = Certificate::read_all(pem).map_err(|cause| invalid_term("roots", cause))?;
        self.hosts.roots = Some(roots);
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
        self.verify_carried(report, &[], now)
    }

    /// As [`verify`](Self::verify), for an offer's evidence with the certificates that it carries.
    pub fn verify_evidence(
        &self,
        evidence: &Evidence,
        now: u64,
    ) -> Result<SevSnpClaims, InvalidEvidence> {
        self.verify_carried(offer::raw(evidence)?, offer::carried(evidence), now)
    }

    pub(in crate::evidence) fn verify_carried(
        &self,
        report: &[u8],
        carried: &[u8],
        now: u64,
    ) -> Result<SevSnpClaims, InvalidEvidence> {
        let report = Report::parse(report)?;
        Check::Format.require(
            self.csp_id.is_some() || !report.is_from_vlek(),
            "the report is signed by a cloud's VLEK, which a policy trusts only with `csp_id`",
        )?;
        let claims = super::verify(&report, &self.hosts, carried, self.at.unwrap_or(now))?;
        self.check_host(&claims)?;
        self.check_mitigations(&claims)?;
        self.check_guest(&claims)?;
        Ok(claims)
    }

    fn check_guest(&self, claims: &SevSnpClaims) -> Result<(), InvalidEvidence> {
        Check::GuestSvn.require(
            claims.guest_svn >= self.min_guest_svn,
            "the guest's security version is below the policy's floor",
        )?;
        Check::Measurement.require(
            self.measurements.contains(&claims.measurement),
            "the guest's measurement is not one that the policy allows",
        )?;
        self.host_data
            .require(Check::Identity, "host_data", &claims.host_data)?;
        self.family_id
            .require(Check::Identity, "family_id", &claims.family_id)?;
        self.image_id
            .require(Check::Identity, "image_id", &claims.image_id)?;
        self.id_key_digest
            .require(Check::Identity, "id_key_digest", &claims.id_key_digest)?;
        self.author_key_digest.require(
            Check::Identity,
            "author_key_digest",
            &claims.author_key_digest,
        )
    }

    fn check_mitigations(&self, claims: &SevSnpClaims) -> Result<(), InvalidEvidence> {
        if self.required_mitigations.is_empty() {
            return Ok(());
        }
        let required = *self
            .required_mitigations
            .get(&claims.product)
            .ok_or_else(|| {
                Check::Mitigations
                    .failed("the policy requires some, but none for this host's product")
            })?;
        let present =
            claims.launch_mitigations.unwrap_or(0) & claims.current_mitigations.unwrap_or(0);
        Check::Mitigations.require(
            present & required == required,
            "the report does not show each required mitigation, both at launch and now",
        )
    }

    fn check_host(&self, claims: &SevSnpClaims) -> Result<(), InvalidEvidence> {
        if let Some(providers) = &self.csp_id {
            providers.require(Check::Host, "csp_id", &claims.csp_id)?;
        }
        self.chip_id
            .require(Check::Host, "chip_id", &claims.chip_id)?;
        Check::Tcb.require(
            self.hosts.are_listed() || has_floors(&self.min_tcb),
            NEEDS_FLOORS,
        )?;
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

fn has_floors(min_tcb: &BTreeMap<Product, SevSnpTcb>) -> bool {
    !min_tcb.is_empty()
        && min_tcb
            .values()
            .all(|floor| floor.snp > 0 && floor.microcode > 0)
}
