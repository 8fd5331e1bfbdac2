//! A TDX policy as a file writes it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{TcbStatus, TdxPolicy};
use crate::evidence::error::invalid_term;
use crate::evidence::input::{embedded_json, policy_terms};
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
        let mut policy = match (terms.collateral, terms.any_host.unwrap_or(false)) {
            (Some(collateral), false) => {
                Self::new(embedded_json(&collateral).as_bytes(), terms.measurements)?
                    .min_tcb_evaluation_data_number(floor)
            }
            (None, true) => Self::any_host(floor, terms.measurements)?,
            _ => return Err(invalid_term("collateral", "give either this or `any_host`")),
        };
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
        Ok(Self {
            mr_config_id: Allowed::from_hex("mr_config_id", terms.mr_config_id)?,
            mr_owner: Allowed::from_hex("mr_owner", terms.mr_owner)?,
            mr_owner_config: Allowed::from_hex("mr_owner_config", terms.mr_owner_config)?,
            td_attributes: Allowed::from_hex("td_attributes", terms.td_attributes)?,
            xfam: Allowed::from_hex("xfam", terms.xfam)?,
            ppid: Allowed::from_hex("ppid", terms.ppid)?,
            at: terms.at,
            ..policy
        })
    }
}
