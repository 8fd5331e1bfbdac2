//! The cA2A project's own test vector and the RFC 8785 test files, kept beside the repository.

use std::fs;
use std::path::PathBuf;

use ca2a_response::{
    CallError, ChannelKey, DEFAULT_TIMEOUT, JsonFault, SystemClock, canonicalize, danger,
};
use serde_json::Value;

use crate::{read_json, repository, text, unhex};

/// A test that calls this is marked `#[ignore]`, and `make test-rust` runs it if it can.
fn public_file(name: &str) -> PathBuf {
    let folder = repository().join("../shared/data");
    assert!(folder.is_dir(), "{} is absent", folder.display());
    folder.join(name)
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn the_rfc_8785_files_canonicalize_unless_they_hold_floats() {
    let folder = public_file("jcs");
    let read = |side, name| fs::read(folder.join(format!("{side}/{name}.json"))).unwrap();
    for name in ["arrays", "french", "unicode"] {
        let input = read("input", name);
        assert_eq!(
            canonicalize(&input).unwrap().as_bytes(),
            read("output", name)
        );
    }
    for name in ["structures", "values"] {
        let error = canonicalize(&read("input", name)).unwrap_err();
        assert_eq!(error.reason(), JsonFault::NotAnInteger);
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn the_ca2a_fixture_verifies_and_each_negative_case_is_refused() {
    let path = public_file("ca2a/response-mac-v1.json");
    let fixture = read_json(&path);
    let (envelope, response) = (&fixture["request"], &fixture["response"]);
    let request = unhex(&fixture["request_canonical_hex"]);
    let verify = |response: &Value| {
        let (built, pending) = danger::pending_from_secrets(
            text(&envelope["peer"]).parse().unwrap(),
            envelope["request"].to_string().as_bytes(),
            &unhex(&fixture["caller_private_key"]),
            &unhex(&envelope["session"]),
            DEFAULT_TIMEOUT,
            SystemClock::shared(),
        )
        .unwrap();
        assert_eq!(built, request);
        pending.verify(200, response.to_string().as_bytes())
    };

    let body = verify(response).unwrap().into_body();
    let callee = ChannelKey::from_bytes(&unhex(&fixture["callee_private_key"])).unwrap();
    let responder = callee.receive(&request).unwrap().responder;
    let reply = responder.accept(body.as_bytes()).unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&reply.bytes).unwrap(),
        *response
    );

    let negative_cases = fixture["negative_cases"].as_array().unwrap();
    assert!(!negative_cases.is_empty());
    for case in negative_cases {
        let mut forged = response.clone();
        let path = case["path"].as_array().unwrap().iter();
        *path.fold(&mut forged, |value, key| &mut value[text(key)]) = case["value"].clone();
        let refused = matches!(verify(&forged), Err(CallError::UnauthenticatedReply(_)));
        assert!(refused, "{}", case["id"]);
    }
}
