//! The `tdx` feature, on stored synthetic evidence.

use std::fmt::Debug;
use std::hash::Hash;

use ca2a_response::Trust;
use ca2a_response::evidence::{Check, TcbStatus, TdxClaims, TdxPolicy, verify_tdx};
use serde_json::{Value, from_value, json};

use crate::evidence::{assert_appraises, assert_verdicts, digest};
use crate::{Result, implements, stored, stored_json};

implements!(TdxPolicy => Clone + Debug + Send + Sync + 'static);
implements!(TdxClaims => Clone + Debug + Eq + Send + Sync + 'static);
implements!(TcbStatus => Copy + Debug + Eq + Hash + Send + Sync);

#[test]
fn stored_policies() {
    assert_verdicts("tdx", 11, |policy, quote| {
        TdxPolicy::from_json(policy).unwrap().verify(quote, 0).err()
    });
}

#[test]
fn a_built_policy_and_its_claims() -> Result {
    let terms = stored_json("policies/tdx.json");
    let collateral = terms["collateral"].to_string().into_bytes();
    let (quote, at) = (stored("evidence/tdx.bin"), terms["at"].as_u64().unwrap());
    let policy = TdxPolicy::new(&collateral, [digest("5a")])?
        .rtmr(3_usize, [digest("a3")])?
        .tcb_statuses([TcbStatus::UpToDate])?
        .roots(terms["roots"].as_str().unwrap().as_bytes())?;
    assert_eq!(
        policy.verify(&quote, 0).unwrap_err().check(),
        Check::Validity
    );
    let claims: TdxClaims = policy.clone().at(at).verify(&quote, 0)?;

    let text: Value = serde_json::from_str(&claims.to_json())?;
    assert_eq!(text, json!(claims));
    assert_eq!([&text["platform"], &text["fmspc"]], ["tdx", "00aa00000000"]);

    let measured = [
        claims.measurement,
        claims.rtmr0,
        claims.rtmr1,
        claims.rtmr2,
        claims.rtmr3,
    ];
    assert_eq!(measured, ["5a", "a0", "a1", "a2", "a3"].map(digest));
    assert_eq!(
        (claims.quote_version, claims.tcb_status),
        (4_u16, TcbStatus::UpToDate)
    );
    assert_eq!(claims.advisory_ids, Vec::<String>::new());
    assert_eq!(
        (claims.fmspc, claims.tee_tcb_svn),
        ([0, 0xaa, 0, 0, 0, 0], [5; 16])
    );
    assert_eq!(
        [claims.td_attributes, claims.xfam].map(u64::from_le_bytes),
        [1 << 28, 0]
    );
    assert_eq!(
        [claims.mr_config_id, claims.mr_owner, claims.mr_owner_config],
        [[0; 48]; 3]
    );
    assert_eq!(claims.report_data, [7; 64]);

    assert_eq!(
        verify_tdx(&quote, &collateral, at).unwrap_err().check(),
        Check::Chain
    );
    assert_appraises(Trust::tdx(policy), "tdx");
    assert_appraises(Trust::from_policy(&stored("policies/tdx.json"))?, "tdx");
    Ok(())
}

#[test]
fn names() -> Result {
    use TcbStatus::*;
    for (status, name) in [
        (UpToDate, "UpToDate"),
        (SWHardeningNeeded, "SWHardeningNeeded"),
        (ConfigurationNeeded, "ConfigurationNeeded"),
        (
            ConfigurationAndSWHardeningNeeded,
            "ConfigurationAndSWHardeningNeeded",
        ),
        (OutOfDate, "OutOfDate"),
        (OutOfDateConfigurationNeeded, "OutOfDateConfigurationNeeded"),
        (TDRelaunchAdvised, "TDRelaunchAdvised"),
        (
            TDRelaunchAdvisedConfigurationNeeded,
            "TDRelaunchAdvisedConfigurationNeeded",
        ),
    ] {
        assert_eq!(
            (status.to_string(), json!(status)),
            (name.into(), json!(name))
        );
        assert_eq!(from_value::<TcbStatus>(json!(name))?, status);
    }
    Ok(())
}
