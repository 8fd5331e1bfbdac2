//! Runs tests/vectors/revocation.json, whose format the README beside it describes.

use std::panic;
use std::time::{Duration, UNIX_EPOCH};

use ca2a_response::revocation::{ChainCheck, InvalidRevocation, Snapshot, Statement, Time};
use ca2a_response::{Chain, SigningKey};
use serde_json::{Value, json};

use crate::vectors::{bytes, report};
use crate::{read_json, repository, text, unhex};

#[test]
fn every_revocation_vector_passes() {
    let file = read_json(&repository().join("tests/vectors/revocation.json"));
    let chain_of = |case: &Value| {
        Chain::from_json(file["chains"][text(&case["chain"])].to_string().as_bytes()).unwrap()
    };
    let run = |case: &Value| {
        let actual = match text(&case["kind"]) {
            "check" => check(case, &chain_of(case)),
            "sign" => sign(case, &chain_of(case)),
            _ => merge(case),
        };
        assert_eq!(actual, case["expect"], "{}", case["id"]);
    };
    let results = file["cases"].as_array().unwrap().iter().map(|case| {
        let passed = panic::catch_unwind(|| run(case)).is_ok();
        (text(&case["id"]).to_owned(), passed)
    });
    report("rust.revocation-vectors.json", results.collect());
}

fn check(case: &Value, chain: &Chain) -> Value {
    let now = Time::Now(UNIX_EPOCH.elapsed().unwrap().as_secs());
    let issuers = case["trusted_issuers"].as_array().unwrap().iter();
    let mut check = ChainCheck::new(
        issuers.map(|key| text(key).parse().unwrap()).collect(),
        case["at"].as_u64().map_or(now, Time::At),
    );
    check.max_depth = case["max_depth"].as_u64().unwrap_or(check.max_depth);
    check.max_revocation_staleness = case["max_staleness"].as_u64().map(Duration::from_secs);
    if !case["snapshot"].is_null() {
        let Ok(snapshot) = Snapshot::from_json(&bytes(&case["snapshot"])) else {
            return json!({"code": InvalidRevocation::CODE, "hop": null, "as_of": null});
        };
        check.revocations = Some(snapshot);
    }
    match check.verify(chain) {
        Ok(verified) => json!({"code": null, "hop": null, "as_of": verified.revocations_as_of()}),
        Err(error) => json!({"code": error.fault().code(), "hop": error.hop(), "as_of": null}),
    }
}

fn sign(case: &Value, chain: &Chain) -> Value {
    let revoker = SigningKey::from_bytes(&unhex(&case["revoker_seed"])).unwrap();
    let hop = case["hop"].as_u64().unwrap_or(chain.leaf().depth) as usize;
    match Statement::sign(chain, hop, &revoker, case["issued_at"].as_u64().unwrap()) {
        Ok(statement) => json!({"statement": statement.to_json(), "reason": null}),
        Err(error) => json!({"statement": null, "reason": error.reason().as_str()}),
    }
}

fn merge(case: &Value) -> Value {
    let read = |name| Snapshot::from_json(&bytes(&case[name])).unwrap();
    json!({"snapshot": read("snapshot").merge(&read("other")).to_json()})
}
