//! Runs tests/vectors/sealed.json, whose format the README beside it describes.

use std::collections::BTreeMap;
use std::panic;

use ca2a_response::receipt::Receipt;
use ca2a_response::sealed::{InnerRequest, InnerResponse};
use ca2a_response::{
    Answer, CallError, Caller, CallerOptions, Chain, Completion, Evidence, HttpRequest, Identity,
    SealedAccepted, SigningKey, Step, SystemClock, Task, Trust, danger,
};
use serde_json::{Value, json};

use crate::vectors::{bytes, check_against, describe, milliseconds, report, status};
use crate::{read_json, repository, text, unhex};

#[test]
fn every_sealed_vector_passes() {
    let file = read_json(&repository().join("tests/vectors/sealed.json"));
    let mut results = BTreeMap::new();
    for list in ["cases", "http_cases"] {
        for case in file[list].as_array().unwrap() {
            let both_kinds = || ["stream", "plain"].map(|kind| run(&file, case, kind));
            let passed = panic::catch_unwind(both_kinds).is_ok();
            results.insert(text(&case["id"]).to_owned(), passed);
        }
    }
    report("rust.sealed-vectors.json", results);
}

/// What a call gave the application.
#[derive(Default)]
struct Released {
    response: Option<InnerResponse>,
    items: Vec<Vec<u8>>,
    receipt: Option<Receipt>,
}

fn run(file: &Value, case: &Value, kind: &str) {
    let request = &file["requests"][case["request"].as_u64().unwrap() as usize];
    let mut released = Released::default();
    let outcome = call(file, case, request, kind == "stream", &mut released).map(|reply| {
        released.items.extend(reply.items);
        released.response = released.response.take().or(reply.response);
        released.receipt = reply.receipt;
        reply.accepted
    });
    if let Err(CallError::Denied(denied)) = &outcome {
        released.receipt.clone_from(&denied.receipt);
    }
    let file_of = |receipt: Receipt| serde_json::from_str(&receipt.to_json()).unwrap();
    assert_eq!(
        released.receipt.map_or(Value::Null, file_of),
        case["receipt"]
    );

    let digest = request["request_sha256"]
        .as_str()
        .map(|hex| hex::decode(hex).unwrap());
    let digest = digest.map_or([0; 32], |digest| digest.try_into().unwrap());
    check_against(&case[kind], &describe(&outcome, digest));

    let response = (released.response).map(|r| json!({"status": r.status, "headers": r.headers}));
    if kind == "stream" || outcome.is_ok() {
        let expected: Vec<_> = case["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(bytes)
            .collect();
        assert!(released.items == expected, "other items");
        assert_eq!(json!(response), case["http"]);
    } else {
        assert!(released.items.is_empty() && response.is_none());
    }
}

fn call(
    file: &Value,
    case: &Value,
    request: &Value,
    is_stream: bool,
    released: &mut Released,
) -> Result<SealedAccepted, CallError> {
    let mut task = task(file, request);
    task.timeout = Some(milliseconds(&case["timeout_ms"]));
    task.max_output_bytes = case["max_output_bytes"].as_u64();
    let (mut call, mut step) = if is_stream {
        caller(file, case).stream_sealed_task(task)?
    } else {
        caller(file, case).send_sealed_task(task)?
    };
    let (reply, mut has_read) = (&case["reply"], false);
    loop {
        step = match step {
            Step::Http(get) if get.body.is_none() => {
                let (_, nonce) = get.url.split_once("?nonce=").unwrap();
                let offer = &file["handshakes"][case["handshake"].as_u64().unwrap() as usize];
                let body = text(offer).replace("$NONCE", nonce);
                let body = body.into_bytes();
                call.advance(Answer::Reply { status: 200, body })
            }
            Step::Attest(_) => call.advance(Answer::Evidence(Evidence::software_only())),
            Step::Http(
                post @ HttpRequest {
                    is_streamed: true, ..
                },
            ) => {
                assert!(
                    post.body == Some(bytes(&request["request_bytes"])),
                    "another request"
                );
                call.advance(Answer::Head {
                    content_encoding: None,
                    status: status(&reply["status"]),
                    content_type: reply["content_type"].as_str().map(Into::into),
                })
            }
            Step::Read if has_read => call.advance(Answer::End),
            Step::Read => {
                has_read = true;
                call.advance(Answer::Bytes(bytes(&reply["raw"])))
            }
            Step::Response(response, _) => {
                released.response = Some(response);
                call.advance(Answer::Taken)
            }
            Step::Items(items) => {
                released.items.extend(items);
                call.advance(Answer::Taken)
            }
            Step::Done(Completion::Sealed(reply)) => return Ok(reply),
            step => panic!("{step:?}"),
        }?;
    }
}

fn caller(file: &Value, case: &Value) -> Caller {
    let chain = Chain::from_json(file["chain"].to_string().as_bytes()).unwrap();
    let holder = SigningKey::from_bytes(&unhex(&file["holder_seed"])).unwrap();
    let identity = Identity::new(chain, holder).unwrap();
    let options = CallerOptions::new(SystemClock::shared());
    let trust = match &case["policy"] {
        Value::Null => Trust::unattested(),
        policy => Trust::from_policy(policy.to_string().as_bytes()).unwrap(),
    };
    Caller::new("http://agent", identity, trust, options).unwrap()
}

fn task(file: &Value, request: &Value) -> Task {
    let mut task = Task::new(text(&request["capability"]));
    task.record_id = request["record_id"].as_str().map(Into::into);
    task.parent_record_hash = request["parent_record_hash"].as_str().map(Into::into);
    task.payload = request["payload"]
        .is_array()
        .then(|| bytes(&request["payload"]));
    task.receipt = request["receipt"] == true;
    task.attest_caller = request["attest_caller"] == true;
    task.http = request["http"].as_object().map(|given| {
        let mut http = InnerRequest::new(text(&given["method"]), text(&given["target"]));
        http.headers = serde_json::from_value(given["headers"].clone()).unwrap();
        http
    });
    let handshake_secret = unhex(&file["handshake_secret"]).try_into().unwrap();
    let key_seed = unhex(&file["key_seed"]).try_into().unwrap();
    danger::fix_sealed_secrets(&mut task, handshake_secret, key_seed);
    task
}
