//! A TDX policy as a file writes it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{DEFAULT_STATUSES, Hosts, TcbStatus, TdxPolicy};
use crate::evidence::error::invalid_term;
use crate::evidence::input::{embedded_json, policy_terms};
use crate::evidence::terms::{Allowed, EMPTY_LIST};
use crate::failure::InvalidInput;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Terms {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "trust")]
    _trust: IgnoredAny,
    measurements: Vec<String>,
    rtmr0: Option<Vec<String>>,
    rtmr1: Option<Vec<String>>,
    rtmr2: Option<Vec<String>>,
    rtmr3: Option<Vec<String>>,
    mr_config_id: Option<Vec<String>>,
    mr_owner: Option<Vec<String>>,
    mr_owner_config: Option<Vec<String>>,
    td_attributes: Option<Vec<String>>,
    xfam: Option<Vec<String>>,
    collateral: Option<Box<RawValue>>,
    any_host: Option<bool>,
    ppid: Option<Vec<String>>,
    min_tcb_evaluation_data_number: Option<u32>,
    tcb_statuses: Option<Vec<TcbStatus>>,
    roots: Option<String>,
    at: Option<u64>,
}

impl TdxPolicy {
    /// Reads a policy file whose `trust` is `"tdx"`.
    pub fn from_json(json: &[u8]) -> Result<Self, InvalidInput> {
        let terms: Terms = policy_terms(json, "tdx")?;
        let floor = terms.min_tcb_evaluation_data_number.unwrap_or(0);
        let measurements = Allowed::measurements::<48>("measurements", terms.measurements)?;
        let mut hosts = match (terms.collateral, terms.any_host.unwrap_or(false)) {
            (Some(collateral), false) => Hosts::listed(embedded_json(&collateral).as_bytes())
                .map_err(|cause| invalid_term("collateral", cause))?,
            // The peer picks the collateral, and an older edition calls older firmware up to date.
            (None, true) if floor > 0 => Hosts::default(),
            (None, true) => {
                let term = "min_tcb_evaluation_data_number";
                return Err(invalid_term(term, "`any_host` needs a floor above 0"));
            }
            _ => return Err(invalid_term("collateral", "give either this or `any_host`")),
        };
        if let Some(pem) = terms.roots {
            (hosts.trust_roots(pem.as_bytes())).map_err(|cause| invalid_term("roots", cause))?;
        }
        let tcb_statuses = terms.tcb_statuses.unwrap_or(DEFAULT_STATUSES.into());
        if tcb_statuses.is_empty() {
            return Err(invalid_term("tcb_statuses", EMPTY_LIST));
        }
        let register = |term, values: Option<Vec<String>>| match values {
            Some(values) => Allowed::measurements::<48>(term, values),
            None => Ok(Allowed::default()),
        };
        Ok(Self {
            hosts,
            measurements,
            tcb_statuses,
            min_tcb_evaluation_data_number: floor,
            rtmrs: [
                register("rtmr0", terms.rtmr0)?,
                register("rtmr1", terms.rtmr1)?,
                register("rtmr2", terms.rtmr2)?,
                register("rtmr3", terms.rtmr3)?,
            ],
            mr_config_id: Allowed::from_hex("mr_config_id", terms.mr_config_id)?,
            mr_owner: Allowed::from_hex("mr_owner", terms.mr_owner)?,
            mr_owner_config: Allowed::from_hex("mr_owner_config", terms.mr_owner_config)?,
            td_attributes: Allowed::from_hex("td_attributes", terms.td_attributes)?,
            xfam: Allowed::from_hex("xfam", terms.xfam)?,
            ppid: Allowed::from_hex("ppid", terms.ppid)?,
            at: terms.at,
        })
    }
}
