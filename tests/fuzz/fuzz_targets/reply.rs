//! The input is a reply to the vectors' request, and then a body for an honest reply to it.
#![no_main]

use std::sync::LazyLock;

use ca2a_response::{
    Accepted, CallError, ChannelKey, MAX_TIMEOUT, SystemClock, canonicalize, danger,
};

static CALLEE: LazyLock<ChannelKey> = LazyLock::new(|| ChannelKey::from_bytes(&[1; 32]).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let pending = || {
        let (peer, message) = (CALLEE.public_key(), br#"{"record_id":"vector-1"}"#);
        let clock = SystemClock::shared();
        danger::pending_from_secrets(peer, message, &[2; 32], &[3; 32], MAX_TIMEOUT, clock).unwrap()
    };
    let responder = || CALLEE.receive(&pending().0).unwrap().responder;
    let Some((selector, input)) = input.split_first() else {
        return;
    };
    let status = if selector & 1 == 0 { 200 } else { 403 };

    if selector & 2 == 0 {
        // Whatever verifies is, in canonical form, what the callee would have sent.
        match pending().1.verify(status, input) {
            Ok(accepted) => {
                let honest = responder().accept(accepted.body().as_bytes()).unwrap();
                assert_eq!(canonicalize(input).unwrap().as_bytes(), honest.bytes);
            }
            Err(error) => drop(error.to_string()),
        }
    } else if status == 200 {
        if let Ok(reply) = responder().accept(input) {
            let body = pending()
                .1
                .verify(200, &reply.bytes)
                .map(Accepted::into_body);
            assert_eq!(body.unwrap(), canonicalize(input).unwrap());
        }
    } else if let Ok(reply) = responder().deny(status, input) {
        let Err(CallError::Denied(denied)) = pending().1.verify(status, &reply.bytes) else {
            panic!("an honest denial did not verify");
        };
        assert_eq!(denied.stage, None, "{denied}");
    }
});
