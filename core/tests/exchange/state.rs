//! Rules of a pending response and a responder that need a clock or a type to test.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ca2a_response::{
    CallError, ChannelKey, Clock, Fault, Interruption, Peer, PendingResponse, Reason, Timestamp,
};

const TIMEOUT: Duration = Duration::from_secs(30);

/// Gives its readings in turn, in seconds, and then fails.
#[derive(Debug)]
struct Readings(Mutex<std::vec::IntoIter<u64>>);

impl Clock for Readings {
    fn now(&self) -> Option<Timestamp> {
        let now = Duration::from_secs(self.0.lock().unwrap().next()?);
        Some(Timestamp {
            monotonic: now,
            unix: now,
        })
    }
}

fn start(readings: &[u64]) -> (ChannelKey, Vec<u8>, PendingResponse) {
    let key = ChannelKey::generate().unwrap();
    let peer = Peer::unattested(key.public_key());
    let clock = Arc::new(Readings(Mutex::new(Vec::from(readings).into_iter())));
    let (request, pending) = PendingResponse::new(&peer, br#"{"pin":1}"#, TIMEOUT, clock).unwrap();
    (key, request, pending)
}

#[test]
fn the_clock_is_read_before_and_after_authentication() {
    let cases: [(&[u64], _); 7] = [
        (&[100, 100, 129], None),
        (&[100, 130, 130], Some(Reason::Timeout)),
        (&[100, 129, 130], Some(Reason::Timeout)),
        (&[100, 99, 100], Some(Reason::ClockFault)),
        (&[100, 110, 109], Some(Reason::ClockFault)),
        (&[100, 110], Some(Reason::ClockFault)),
        (&[100], Some(Reason::ClockFault)),
    ];
    for (readings, expected) in cases {
        let (key, request, pending) = start(readings);
        let responder = key.receive(&request).unwrap().responder;
        let reply = responder.accept(br#"{"accepted":true}"#).unwrap();
        let reason = match pending.verify(reply.status, &reply.bytes) {
            Ok(_) => None,
            Err(CallError::LostReply(lost)) => Some(lost.reason()),
            Err(other) => panic!("{other}"),
        };
        assert_eq!(reason, expected, "{readings:?}");
    }
}

#[test]
fn an_abandoned_request_is_lost_unless_it_never_left() {
    let outcome = |interruption| start(&[0]).2.abandon(interruption).outcome();
    assert_eq!(outcome(Interruption::MaybeSent(Fault::Other)), "lost");
    assert_eq!(
        outcome(Interruption::BeforeSending(Fault::Connect)),
        "not_sent"
    );
}

#[test]
fn both_halves_show_the_digest_and_neither_the_key_nor_the_message() {
    let (key, request, pending) = start(&[0]);
    let received = key.receive(&request).unwrap();
    let digest = pending.request_sha256();
    assert_eq!(received.responder.request_sha256(), digest);

    let key = format!("ResponseKey(request {})", hex::encode(digest));
    assert!(format!("{pending:?}").contains(&key));
    assert_eq!(
        format!("{received:?}"),
        format!("Received {{ responder: Responder({key}), .. }}")
    );
}
