//! An envelope that is taken means what another parser reads in it, however it is spelt.
#![no_main]

use std::sync::LazyLock;

use ca2a_response::{ChannelKey, PROFILE, canonicalize};
use serde_json::Value;

static CALLEE: LazyLock<ChannelKey> = LazyLock::new(|| ChannelKey::from_bytes(&[1; 32]).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(received) = CALLEE.receive(input) else {
        return;
    };
    let canonical = canonicalize(input).unwrap();
    let envelope: Value = serde_json::from_str(&canonical).unwrap();
    let message: Value = serde_json::from_str(&received.unverified_message).unwrap();
    assert_eq!(envelope.as_object().unwrap().len(), 5);
    assert_eq!(envelope["profile"], PROFILE);
    assert_eq!(envelope["peer"], CALLEE.public_key().to_string());
    assert_eq!(envelope["request"], message);

    let again = CALLEE.receive(canonical.as_bytes()).unwrap().responder;
    assert_eq!(again.request_sha256(), received.responder.request_sha256());
});
