//! Runs tests/vectors/receipts.json, whose format the README beside it describes.

use std::panic;
use std::time::UNIX_EPOCH;

use ca2a_response::audit::{Facts, InvalidReceipt, Parent, ReceiptCheck, lineage};
use ca2a_response::receipt::Content;
use ca2a_response::revocation::Snapshot;
use ca2a_response::{InvalidInput, Trust};
use serde_json::{Value, json};

use crate::vectors::{bytes, report};
use crate::{read_json, repository, text};

#[test]
fn every_receipt_vector_passes() {
    let file = read_json(&repository().join("tests/vectors/receipts.json"));
    let run = |case: &Value| {
        let actual = match (auditor(case), text(&case["kind"])) {
            (Err(error), _) => json!({"reason": error.reason().as_str()}),
            (Ok(auditor), "verify") => match verify(&auditor, case) {
                Ok(facts) => json!({"facts": describe(facts)}),
                Err(error) => json!({"check": error.check().as_str()}),
            },
            (Ok(auditor), _) => json!({"parents": parents(&auditor, case)}),
        };
        assert_eq!(actual, case["expect"], "{}", case["id"]);
    };
    let results = file["cases"].as_array().unwrap().iter().map(|case| {
        let passed = panic::catch_unwind(|| run(case)).is_ok();
        (text(&case["id"]).to_owned(), passed)
    });
    report("rust.receipt-vectors.json", results.collect());
}

fn auditor(case: &Value) -> Result<ReceiptCheck, InvalidInput> {
    let trust = Trust::from_policy(case["policy"].to_string().as_bytes())?;
    let issuers = case["trusted_issuers"].as_array().unwrap().iter();
    let issuers = issuers.map(|key| text(key).parse());
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    let at = case["at"].as_u64().unwrap_or(now);
    let mut auditor = ReceiptCheck::new(trust, issuers.collect::<Result<_, _>>()?, at)?;
    auditor.max_depth = case["max_depth"].as_u64().unwrap_or(auditor.max_depth);
    auditor.revocations = (case["snapshot"].is_array())
        .then(|| Snapshot::from_json(&bytes(&case["snapshot"])).unwrap());
    Ok(auditor)
}

fn verify(auditor: &ReceiptCheck, case: &Value) -> Result<Facts, InvalidReceipt> {
    let mut verification = auditor.start(&bytes(&case["file"]))?;
    if let Some(measurement) = case["measurement"].as_str() {
        verification.approve_signer(measurement.into());
    }
    for (name, content) in case["contents"].as_object().into_iter().flatten() {
        verification.add_content(Content::from_name(name).unwrap(), &bytes(content));
    }
    verification.finish()
}

fn parents(auditor: &ReceiptCheck, case: &Value) -> Vec<Value> {
    let files = case["files"].as_array().unwrap().iter();
    let links = files.map(|file| auditor.verify(&bytes(file)).unwrap().link);
    let describe = |parent| match parent {
        Parent::None => Value::Null,
        Parent::Proven(index) => json!(index),
        Parent::Unproven => json!("unproven"),
    };
    Vec::from_iter(lineage(&Vec::from_iter(links)).into_iter().map(describe))
}

fn describe(facts: Facts) -> Value {
    json!({
        "user": facts.user.to_string(),
        "subject": facts.subject.to_string(),
        "capability": facts.capability,
        "record_id": facts.record_id,
        "parent_record_hash": facts.parent_record_hash,
        "granted_scope": facts.granted_scope,
        "signer": facts.signer.to_string(),
        "assurance": facts.assurance.as_str(),
        "measurement": facts.measurement,
        "issued_at": facts.issued_at,
        "outcome": facts.outcome.as_str(),
        "status": facts.status,
        "code": facts.code,
        "http_status": facts.http_status,
        "checked": Vec::from_iter(facts.checked.iter().map(|content| content.as_str())),
        "revocations_as_of": facts.revocations_as_of,
        "request_sha256": hex::encode(facts.link.request_sha256),
        "parent_request_sha256": facts.link.parent_request_sha256.map(hex::encode),
    })
}
