//! One test for each check that the contract rests on. tests/causal/ removes each check in
//! turn, and expects the matching test here to fail.

#![allow(clippy::unwrap_used, clippy::panic)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ca2a_response::bridge::Once;
use ca2a_response::{
    Answer, Call, CallError, ChannelKey, Clock, Peer, PendingResponse, Reason, Step, Timestamp,
    Trust,
};
use serde_json::json;

const TIMEOUT_SECONDS: u64 = 30;
const TIMEOUT: Duration = Duration::from_secs(TIMEOUT_SECONDS);

#[derive(Debug, Default)]
struct Seconds(AtomicU64);

impl Clock for Seconds {
    fn now(&self) -> Option<Timestamp> {
        let now = Duration::from_secs(self.0.load(Ordering::Relaxed));
        Some(Timestamp {
            monotonic: now,
            unix: now,
        })
    }
}

struct Exchange {
    peer: ChannelKey,
    request: String,
    digest: String,
    pending: Once<PendingResponse>,
    clock: Arc<Seconds>,
}

impl Exchange {
    fn new() -> Self {
        let (peer, clock) = (ChannelKey::generate().unwrap(), Arc::<Seconds>::default());
        let appraised = Peer::unattested(peer.public_key());
        let (request, pending) =
            PendingResponse::new(&appraised, b"{}", TIMEOUT, clock.clone()).unwrap();
        Self {
            peer,
            request: String::from_utf8(request).unwrap(),
            digest: hex::encode(pending.request_sha256()),
            pending: Once::new(pending),
            clock,
        }
    }

    /// The reply of `responder` to a copy of the request addressed to it, edited to name ours.
    fn reply_from(&self, responder: &ChannelKey) -> String {
        let [peer, own] = [&self.peer, responder].map(|key| key.public_key().to_string());
        let request = self.request.replace(&peer, &own);
        let responder = responder.receive(request.as_bytes()).unwrap().responder;
        let digest = hex::encode(responder.request_sha256());
        let reply = responder.accept(br#"{"accepted":true,"pay":"alice"}"#);
        let reply = String::from_utf8(reply.unwrap().bytes).unwrap();
        reply.replace(&digest, &self.digest)
    }

    fn reply(&self) -> String {
        self.reply_from(&self.peer)
    }

    fn verify(&self, reply: &str) -> Result<(), CallError> {
        self.pending.verify(200, reply.as_bytes()).map(drop)
    }
}

/// The honest reply passes, and the one that `forge` makes does not.
fn refuses(reason: Reason, forge: impl FnOnce(&Exchange) -> String) {
    let (control, attacked) = (Exchange::new(), Exchange::new());
    control.verify(&control.reply()).unwrap();
    assert_refused(attacked.verify(&forge(&attacked)), reason);
}

fn assert_refused(outcome: Result<(), CallError>, reason: Reason) {
    let Err(error) = outcome else {
        panic!("the forgery got through");
    };
    assert_eq!(error.reason(), Some(reason));
}

#[test]
fn an_edited_body_is_refused() {
    refuses(Reason::BadMac, |e| e.reply().replace("alice", "mallory"));
}

#[test]
fn a_reply_that_names_another_request_is_refused() {
    let other = Exchange::new().digest;
    refuses(Reason::WrongRequest, |e| {
        e.reply().replace(&e.digest, &other)
    });
}

#[test]
fn another_responder_is_refused() {
    let stranger = ChannelKey::generate().unwrap();
    refuses(Reason::BadMac, |e| e.reply_from(&stranger));
}

#[test]
fn a_key_that_is_not_pinned_is_refused() {
    let [pinned, stranger] = [(); 2].map(|()| ChannelKey::generate().unwrap().public_key());
    let handshake = |key: String| {
        let (trust, clock) = (Trust::pinned_keys([pinned]), Arc::<Seconds>::default());
        let Ok((mut call, Step::Http(get))) = Call::handshake(trust.unwrap(), TIMEOUT, clock)
        else {
            panic!("a handshake starts with a request");
        };
        let (_, nonce) = get.url.split_once("nonce=").unwrap();
        let attestation = json!({
            "platform": "software-only", "measurement": "none", "public_key": key, "nonce": nonce,
        });
        let offer =
            json!({"channel_public_key": key, "attestation": attestation, "challenge": "c"});
        let body = offer.to_string().into_bytes();
        call.advance(Answer::Reply { status: 200, body }).map(drop)
    };
    handshake(pinned.to_string()).unwrap();
    assert_refused(handshake(stranger.to_string()), Reason::UntrustedPeer);
}

#[test]
fn a_swapped_status_is_refused() {
    refuses(Reason::BadStatus, |e| e.reply().replace(":200", ":403"));
}

#[test]
fn a_second_delivery_is_refused() {
    refuses(Reason::AlreadyUsed, |e| {
        e.verify(&e.reply()).unwrap();
        e.reply()
    });
}

#[test]
fn a_late_reply_is_refused() {
    refuses(Reason::Timeout, |e| {
        e.clock.0.store(TIMEOUT_SECONDS, Ordering::Relaxed);
        e.reply()
    });
}
