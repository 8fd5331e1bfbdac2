//! After a byte that chooses which, the input is a renewal's query or a store's reply for our
//! callee, or terms for our caller, in a handshake or a renewal and with or without a good MAC.
//!
//! `PREKEY` in terms becomes a sound prekey, so that the search gets past that check.
#![no_main]

#[path = "../../../core/tests/sealed/wire.rs"]
#[expect(dead_code, reason = "the core's tests use the rest")]
mod wire;

use std::sync::LazyLock;

use ca2a_response::callee::{self, Callee, CalleeOptions, Policy, RequestHead, Store};
use ca2a_response::{
    Answer, Caller, CallerOptions, Chain, ChannelKey, Delegation, Identity, SigningKey, Step,
    SystemClock, Task, Trust,
};
use serde_json::Value;

static PUPPET: LazyLock<wire::Puppet> = LazyLock::new(|| wire::Puppet::new(1));
static IDENTITY: LazyLock<Identity> = LazyLock::new(|| {
    let key = SigningKey::from_bytes(&[2; 32]).unwrap();
    let chain = Chain::issue(&key, Delegation::new(key.public_key(), ["read"])).unwrap();
    Identity::new(chain, key).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [selector, input @ ..] = input else {
        return;
    };
    let text = String::from_utf8_lossy(input);
    match selector % 5 {
        0 => renew_at_callee(&text),
        kind => offer_to_caller(&text, kind > 2, kind % 2 == 0),
    }
});

/// The first line is the query, and the others are the words of the store's reply.
fn renew_at_callee(text: &str) {
    let (root, policy) = (IDENTITY.chain().leaf().issuer, Policy::Host);
    let mut options = CalleeOptions::new(vec![root], policy, SystemClock::shared());
    options.channel_key = ChannelKey::from_bytes(&[1; 32]).ok();
    (options.store, options.challenge_secret) = (Some(Store::Host), Some(vec![2; 32].into()));
    let callee = Callee::new(options).unwrap();
    let text = text.replace("CALLEE", &callee.public_key().to_string());
    let mut lines = text.lines();
    let (mut delivery, mut step) = callee.receive(&RequestHead {
        method: "GET",
        path: wire::PATH,
        query: lines.next().unwrap_or_default(),
        ..RequestHead::default()
    });
    if matches!(step, callee::Step::Store(..)) {
        step = delivery.advance(callee::Answer::Stored(lines.map(Into::into).collect()));
    }
    let callee::Step::Respond(response) = step else {
        panic!("a renewal waits for nothing but the store")
    };
    assert_eq!(response.status == 200, callee.wipe_expired().is_some());
}

fn offer_to_caller(text: &str, is_renewal: bool, has_good_mac: bool) {
    let good = PUPPET.terms();
    let text = text.replace("PREKEY", good["prekey"].as_str().unwrap());
    let Ok(terms) = serde_json::from_str::<Value>(&text) else {
        return;
    };
    let options = CallerOptions::new(SystemClock::shared());
    let caller = Caller::new(
        "http://agent",
        IDENTITY.clone(),
        Trust::unattested(),
        options,
    )
    .unwrap();
    let posts_after = |reply: &dyn Fn(&str) -> Value| {
        let (mut call, Step::Http(get)) = caller.send_sealed_task(Task::new("read")).unwrap()
        else {
            panic!("no GET")
        };
        let body = reply(&get.url).to_string().into();
        match call.advance(Answer::Reply { status: 200, body }) {
            Ok(step) => matches!(step, Step::Http(request) if request.body.is_some()),
            Err(error) => {
                assert_eq!(error.outcome(), "not_sent");
                false
            }
        }
    };
    if is_renewal {
        assert!(posts_after(&|url| PUPPET.answer(url, &good)));
    }
    let posts = posts_after(&|url| {
        let mut reply = PUPPET.answer(url, if has_good_mac { &terms } else { &good });
        match is_renewal {
            true => reply["terms"] = terms.clone(),
            false => reply[wire::MEMBER]["terms"] = terms.clone(),
        }
        reply
    });
    assert!(
        !posts || has_good_mac || terms == good,
        "a forgery got through"
    );
}
