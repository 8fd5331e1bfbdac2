//! An SEV-SNP policy as a file writes it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::certificate::{Certificate, Crl};
use super::{Hosts, PlatformFlag, Product, SevSnpPolicy, SevSnpTcb};
use crate::evidence::error::invalid_term;
use crate::evidence::input::policy_terms;
use crate::evidence::terms::Allowed;
use crate::failure::InvalidInput;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Terms {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "trust")]
    _trust: IgnoredAny,
    measurements: Vec<String>,
    host_data: Option<Vec<String>>,
    family_id: Option<Vec<String>>,
    image_id: Option<Vec<String>>,
    id_key_digest: Option<Vec<String>>,
    author_key_digest: Option<Vec<String>>,
    min_guest_svn: Option<u32>,
    certificates: Option<String>,
    any_host: Option<bool>,
    chip_id: Option<Vec<String>>,
    csp_id: Option<Vec<String>>,
    min_tcb: Option<ByProduct<SevSnpTcb>>,
    required_mitigations: Option<ByProduct<String>>,
    required_platform_flags: Option<Vec<PlatformFlag>>,
    forbidden_platform_flags: Option<Vec<PlatformFlag>>,
    crl: Option<String>,
    roots: Option<String>,
    at: Option<u64>,
}

impl SevSnpPolicy {
    /// Reads a policy file whose `trust` is `"sev_snp"`.
    pub fn from_json(json: &[u8]) -> Result<Self, InvalidInput> {
        let terms: Terms = policy_terms(json, "sev_snp")?;
        let min_tcb = ByProduct::read("min_tcb", terms.min_tcb)?;
        let measurements = Allowed::measurements::<48>("measurements", terms.measurements)?;
        let mut hosts = read_hosts(terms.certificates, terms.any_host, &min_tcb)?;
        if terms.csp_id.is_none() && hosts.lists_only_vleks() {
            let cause = "none is a VCEK, and a VLEK needs `csp_id`";
            return Err(invalid_term("certificates", cause));
        }
        if let Some(pem) = terms.crl {
            hosts.crls = Crl::read_all(pem.as_bytes()).map_err(|why| invalid_term("crl", why))?;
        }
        if let Some(pem) = terms.roots {
            let roots = Certificate::read_all(pem.as_bytes());
            hosts.roots = Some(roots.map_err(|why| invalid_term("roots", why))?);
        }
        let providers = |names: Vec<String>| Allowed::new("csp_id", names.into_iter().map(Some));
        let mitigations = ByProduct::read("required_mitigations", terms.required_mitigations)?;
        Ok(Self {
            hosts,
            measurements,
            min_tcb,
            csp_id: terms.csp_id.map(providers).transpose()?,
            required_mitigations: (mitigations.into_iter())
                .map(|(product, bits)| Ok((product, read_bits(&bits)?)))
                .collect::<Result<_, InvalidInput>>()?,
            host_data: Allowed::from_hex("host_data", terms.host_data)?,
            family_id: Allowed::from_hex("family_id", terms.family_id)?,
            image_id: Allowed::from_hex("image_id", terms.image_id)?,
            id_key_digest: Allowed::from_hex("id_key_digest", terms.id_key_digest)?,
            author_key_digest: Allowed::from_hex("author_key_digest", terms.author_key_digest)?,
            chip_id: Allowed::from_hex("chip_id", terms.chip_id)?,
            min_guest_svn: terms.min_guest_svn.unwrap_or(0),
            required_platform_flags: terms.required_platform_flags.unwrap_or_default(),
            forbidden_platform_flags: terms.forbidden_platform_flags.unwrap_or_default(),
            at: terms.at,
        })
    }
}

fn read_hosts(
    certificates: Option<String>,
    any_host: Option<bool>,
    min_tcb: &BTreeMap<Product, SevSnpTcb>,
) -> Result<Hosts, InvalidInput> {
    let is_floor = |floor: &SevSnpTcb| floor.snp > 0 && floor.microcode > 0;
    match (certificates, any_host.unwrap_or(false)) {
        (Some(certificates), false) => Hosts::listed(certificates.as_bytes())
            .map_err(|cause| invalid_term("certificates", cause)),
        // The peer picks the host, which may be one with old firmware in an attacker's hands.
        (None, true) if !min_tcb.is_empty() && min_tcb.values().all(is_floor) => {
            Ok(Hosts::default())
        }
        (None, true) => Err(invalid_term(
            "min_tcb",
            "`any_host` needs a floor above 0 for each product's `snp` and `microcode`",
        )),
        _ => Err(invalid_term(
            "certificates",
            "give either this or `any_host`",
        )),
    }
}

fn read_bits(text: &str) -> Result<u64, InvalidInput> {
    let digits = text
        .strip_prefix("0x")
        .filter(|digits| !digits.starts_with('+'));
    let bits = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
    bits.ok_or_else(|| {
        invalid_term(
            "required_mitigations",
            "each must be \"0x\" and up to 16 hex digits",
        )
    })
}

/// Not a map, which would let a product named twice replace its first value.
#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with a value for each product"
)]
struct ByProduct<T> {
    milan: Option<T>,
    genoa: Option<T>,
    turin: Option<T>,
}

impl<T> ByProduct<T> {
    /// Empty only if the term is left out.
    fn read(term: &str, given: Option<Self>) -> Result<BTreeMap<Product, T>, InvalidInput> {
        let Some(given) = given else {
            return Ok(BTreeMap::new());
        };
        let values = [
            (Product::Milan, given.milan),
            (Product::Genoa, given.genoa),
            (Product::Turin, given.turin),
        ];
        let values: BTreeMap<_, _> = values
            .into_iter()
            .filter_map(|(product, value)| Some((product, value?)))
            .collect();
        if values.is_empty() {
            return Err(invalid_term(term, "it names no product"));
        }
        Ok(values)
    }
}
