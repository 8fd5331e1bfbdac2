//! Whom else a drafted policy trusts, because the claims do not tell them from what was inspected.

use crate::evidence::terms::measurement;
use crate::evidence::{AzureClaims, HardwareClaims, SevSnpClaims, TdxClaims};

const ANY_HOST: &str = "the policy cannot tell hosts apart: a VLEK signed the report, so it trusts \
    every host that shares this csp_id";
const ANY_GUEST: &str = "the policy cannot tell tenants apart: host_data and id_key_digest are \
    zero, so it trusts anyone's guest with this measurement, which on a cloud is every customer's";
const ANY_TD: &str = "the policy cannot tell tenants apart: rtmr3, mr_config_id, mr_owner and \
    mr_owner_config are zero, so it trusts anyone's guest that boots the same way on this machine";
const ANY_VM: &str = "the policy cannot tell tenants apart: the evidence has no vm_id, so it \
    trusts anyone's VM that boots the same way";

/// A sentence for each thing that a policy cannot tell apart.
#[derive(Debug, Default)]
pub(super) struct Gaps {
    pub(super) tenants: Option<&'static str>,
    pub(super) hosts: Option<&'static str>,
}

pub(super) fn sev_snp(claims: &SevSnpClaims) -> Gaps {
    let is_anonymous = claims.host_data == [0; 32] && claims.id_key_digest == [0; 48];
    Gaps {
        tenants: is_anonymous.then_some(ANY_GUEST),
        hosts: hosts(claims),
    }
}

pub(super) fn tdx(claims: &TdxClaims) -> Gaps {
    let names = [claims.mr_config_id, claims.mr_owner, claims.mr_owner_config];
    let is_anonymous = names == [[0; 48]; 3] && claims.rtmr3 == measurement(&[0; 48]);
    Gaps {
        tenants: is_anonymous.then_some(ANY_TD),
        hosts: None,
    }
}

/// The hardware's claims describe the paravisor, so they say nothing of the tenant.
pub(super) fn azure(claims: &AzureClaims) -> Gaps {
    Gaps {
        tenants: claims.vm_id.is_none().then_some(ANY_VM),
        hosts: match &claims.hardware {
            HardwareClaims::SevSnp(claims) => hosts(claims),
            HardwareClaims::Tdx(_) => None,
        },
    }
}

fn hosts(claims: &SevSnpClaims) -> Option<&'static str> {
    claims.csp_id.is_some().then_some(ANY_HOST)
}
