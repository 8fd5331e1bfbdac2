//! The hardware policies that 0.2.0 stored decide as they did then.

use ca2a_response::Evidence;
use ca2a_response::evidence::{AzurePolicy, Check, SevSnpPolicy, TdxPolicy, TpmPolicy};
use serde_json::Value;

use crate::support::repository;

fn stored(name: &str) -> Value {
    let path = repository().join(format!("tests/stored/0.2.0/{name}.json"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn failed_check(host: &str, policy: &Value) -> Option<&'static str> {
    let fields = stored(&format!("evidence/{host}"));
    let field = |name: &str| fields[name].as_str().map(|text| hex::decode(text).unwrap());
    let mut evidence = Evidence::new("unread", "unread");
    evidence.raw_evidence = field("raw_evidence");
    evidence.quote_signature = field("quote_signature");
    evidence.attestation_key_pem = field("attestation_key_pem");
    evidence.attestation_key_chain_pem = field("attestation_key_chain_pem");

    let file = serde_json::to_vec(policy).unwrap();
    macro_rules! refusal {
        ($policy:ident) => {
            ($policy::from_json(&file)
                .unwrap()
                .verify_evidence(&evidence, 0))
            .err()
        };
    }
    let refusal = match policy["trust"].as_str().unwrap() {
        "sev_snp" => refusal!(SevSnpPolicy),
        "tdx" => refusal!(TdxPolicy),
        "azure" => refusal!(AzurePolicy),
        _ => refusal!(TpmPolicy),
    };
    refusal.map(|error| Check::as_str(error.check()))
}

#[test]
fn each_policy_passes_and_fails_once_a_term_is_changed() {
    let cases = stored("verdicts");
    assert_eq!(cases.as_array().unwrap().len(), 21);
    for case in cases.as_array().unwrap() {
        let host = case["host"].as_str().unwrap();
        let mut policy = stored(&format!("policies/{host}"));
        assert_eq!(failed_check(host, &policy), None, "{host}");
        policy[case["term"].as_str().unwrap()] = case["value"].clone();
        let expected = case["failed_check"].as_str();
        assert_eq!(failed_check(host, &policy), expected, "{case}");
    }
}
