//! The input answers a handshake, with `NONCE` for its nonce. Each policy keeps its promise.
#![no_main]

use ca2a_response::{Answer, Assurance, Call, Completion, MAX_TIMEOUT, Step, SystemClock, Trust};
use serde_json::Value;

const PINNED: &str = "a4e09292b651c278b9772c569f5fa9bb13d906b46ab68c9df9dc2b4409f8a209";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((selector, input)) = input.split_first() else {
        return;
    };
    let trust = match selector % 3 {
        0 => Trust::unattested(),
        1 => Trust::pinned_keys([PINNED.parse().unwrap()]).unwrap(),
        _ => Trust::verifier(),
    };
    let Ok((mut call, Step::Http(get))) =
        Call::handshake(trust, MAX_TIMEOUT, SystemClock::shared())
    else {
        panic!("a handshake starts with a request");
    };
    let (_, nonce) = get.url.split_once("nonce=").unwrap();
    let text = String::from_utf8_lossy(input).replace("NONCE", nonce);
    let body = text.clone().into_bytes();
    let Ok(step) = call.advance(Answer::Reply { status: 200, body }) else {
        return;
    };

    let offer: Value = serde_json::from_str(&text).unwrap();
    let (key, attestation) = (&offer["channel_public_key"], &offer["attestation"]);
    assert_eq!(attestation["nonce"], nonce);
    assert_eq!(attestation["public_key"], *key);
    assert!(attestation.get("role").is_none_or(|role| role == "callee"));
    let is_software = attestation["platform"] == "software-only";
    match (selector % 3, step) {
        (0, Step::Done(Completion::Peer(peer))) => {
            assert!(is_software && peer.assurance() == Assurance::None);
            assert_eq!(*key, peer.public_key().to_string());
        }
        (1, Step::Done(Completion::Peer(peer))) => {
            assert!(key == PINNED && peer.assurance() == Assurance::Pinned);
        }
        (2, Step::Appraise(_)) => assert!(!is_software),
        (_, step) => panic!("the policy led to {step:?}"),
    }
});
