//! Runs tests/vectors/, whose format its README describes.

use std::collections::BTreeMap;
use std::sync::Barrier;
use std::time::Duration;
use std::{fs, panic, thread};

use ca2a_response::bridge::Once;
use ca2a_response::{
    Accepted, Assurance, CallError, ChannelKey, NotSent, PendingResponse, Reason, SystemClock,
    canonicalize, danger,
};
use serde_json::{Value, json};

use crate::{read_json, repository, text, unhex};

#[test]
fn every_vector_passes() {
    let groups = [
        ("canonical", canonical as fn(&Value)),
        ("caller", caller),
        ("responder", responder),
    ];
    let mut results = BTreeMap::new();
    for (group, run) in groups {
        let file = read_json(&repository().join(format!("tests/vectors/{group}.json")));
        for case in file["cases"].as_array().unwrap() {
            let passed = panic::catch_unwind(|| run(case)).is_ok();
            results.insert(text(&case["id"]).to_owned(), passed);
        }
    }
    report("rust.vectors.json", results);
}

/// Leaves each case's result for the conformance table, and fails if any did.
pub fn report(file: &str, mut results: BTreeMap<String, bool>) {
    let folder = repository().join("build/conformance");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(file), json!(results).to_string()).unwrap();

    results.retain(|_, passed| !*passed);
    assert!(results.is_empty(), "failed: {:#?}", results.keys());
}

fn canonical(case: &Value) {
    let actual = match canonicalize(&bytes(&case["input"])) {
        Ok(canonical) => json!({"bytes": canonical}),
        Err(error) => json!({"reason": error.reason().as_str()}),
    };
    check(case, &actual);
}

fn caller(case: &Value) {
    let peer = text(&case["peer"]).parse().map_err(NotSent::from);
    let built = peer.and_then(|peer| {
        danger::pending_from_secrets(
            peer,
            &bytes(&case["message"]),
            &unhex(&case["caller_secret"]),
            &unhex(&case["session"]),
            milliseconds(&case["timeout_ms"]),
            SystemClock::shared(),
        )
    });
    let (request, pending) = match built {
        Ok(built) => built,
        Err(error) => return check(case, &json!({"reason": error.reason().as_str()})),
    };
    let digest = pending.request_sha256();
    let actual = json!({"request_bytes": utf8(request), "request_sha256": hex::encode(digest)});
    check(case, &actual);

    let pending = Once::new(pending);
    for delivery in case["deliveries"].as_array().unwrap() {
        thread::sleep(milliseconds(&delivery["wait_ms"]));
        let mut outcomes = deliver(&pending, delivery);
        outcomes.sort_by_key(was_already_used);
        assert!(outcomes[1..].iter().all(was_already_used));
        check(delivery, &describe(&outcomes[0], digest));
    }
}

fn deliver(pending: &Once<PendingResponse>, delivery: &Value) -> Vec<Result<Accepted, CallError>> {
    let (status, raw) = (status(&delivery["status"]), bytes(&delivery["raw"]));
    let copies = delivery["copies"].as_u64().unwrap() as usize;
    let start = Barrier::new(copies);
    let verify = || {
        start.wait();
        pending.verify(status, &raw)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..copies).map(|_| scope.spawn(verify)).collect();
        threads.into_iter().map(|t| t.join().unwrap()).collect()
    })
}

fn was_already_used(outcome: &Result<Accepted, CallError>) -> bool {
    matches!(outcome, Err(error) if error.reason() == Some(Reason::AlreadyUsed))
}

pub fn describe(outcome: &Result<Accepted, CallError>, digest: [u8; 32]) -> Value {
    let (authentication, description) = match outcome {
        Ok(accepted) => (
            accepted.authentication(),
            json!({"outcome": "accepted", "body_bytes": accepted.body()}),
        ),
        Err(error @ CallError::Denied(denied)) => (
            &denied.authentication,
            json!({
                "outcome": error.outcome(),
                "execution": error.execution().as_str(),
                "status": denied.status,
                "code": denied.code,
                "message": denied.message,
                "detail_json": denied.detail.as_deref().unwrap_or("null"),
                "stage": denied.stage.map(|stage| stage.as_str()),
            }),
        ),
        Err(error) => {
            return json!({
                "outcome": error.outcome(),
                "execution": error.execution().as_str(),
                "reason": error.reason().map(Reason::as_str),
            });
        }
    };
    assert_eq!(authentication.assurance, Assurance::None);
    assert_eq!(authentication.request_sha256, digest);
    description
}

fn responder(case: &Value) {
    let key = ChannelKey::from_bytes(&unhex(&case["channel_secret"])).unwrap();
    let envelope = bytes(&case["envelope"]);
    let received = match key.receive(&envelope) {
        Ok(received) => received,
        Err(error) => return check(case, &json!({"reason": error.reason()})),
    };
    check(case, &json!({"message": received.unverified_message}));

    let responder = Once::new(received.responder);
    for step in case["replies"].as_array().unwrap() {
        let content = bytes(&step["content"]);
        let made = match &step["deny"] {
            Value::Null => responder.accept(&content),
            denial => responder.deny(status(denial), &content),
        };
        let actual = match made {
            Ok(reply) => json!({"status": reply.status, "bytes": utf8(reply.bytes)}),
            Err(error) => json!({"reason": error.reason()}),
        };
        check(step, &actual);
    }
}

fn check(step: &Value, actual: &Value) {
    check_against(&step["expect"], actual);
}

/// Expected bytes are always canonical JSON, so they are compared as text.
pub fn check_against(expected: &Value, actual: &Value) {
    let mut expected = expected.clone();
    for field in expected.as_object_mut().unwrap().values_mut() {
        if field.is_array() {
            *field = utf8(bytes(field)).into();
        }
    }
    let shown = |value: &Value| format!("{:.500}", value.to_string());
    assert!(
        *actual == expected,
        "got {}, not {}",
        shown(actual),
        shown(&expected)
    );
}

pub fn bytes(parts: &Value) -> Vec<u8> {
    let expand = |part: &Value| {
        let once = part["text"]
            .as_str()
            .map_or_else(|| unhex(&part["hex"]), Vec::from);
        once.repeat(part["times"].as_u64().unwrap_or(1) as usize)
    };
    let parts: Vec<_> = parts.as_array().unwrap().iter().map(expand).collect();
    parts.concat()
}

fn utf8(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

pub fn status(value: &Value) -> u16 {
    value.as_u64().unwrap().try_into().unwrap()
}

pub fn milliseconds(value: &Value) -> Duration {
    Duration::from_millis(value.as_u64().unwrap())
}
