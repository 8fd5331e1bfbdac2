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
    // The clock is read when the request is made, then before and after the MAC is checked.
    const SENT: u64 = 100;
    const DEADLINE: u64 = SENT + TIMEOUT.as_secs();
    let lost_because = |readings: &[u64]| {
        let (key, request, pending) = start(readings);
        let responder = key.receive(&request).unwrap().responder;
        let reply = responder.accept(br#"{"accepted":true}"#).unwrap();
        match pending.verify(reply.status, &reply.bytes) {
            Ok(_) => None,
            Err(CallError::LostReply(lost)) => Some(lost.reason()),
            Err(other) => panic!("{other}"),
        }
    };

    let just_in_time = [SENT, SENT, DEADLINE - 1];
    assert_eq!(lost_because(&just_in_time), None);

    let late_on_arrival = [SENT, DEADLINE, DEADLINE];
    let late_after_the_mac = [SENT, DEADLINE - 1, DEADLINE];
    assert_eq!(lost_because(&late_on_arrival), Some(Reason::Timeout));
    assert_eq!(lost_because(&late_after_the_mac), Some(Reason::Timeout));

    let back_on_arrival = [SENT, SENT - 1, SENT];
    let back_after_the_mac = [SENT, SENT + 10, SENT + 9];
    assert_eq!(lost_because(&back_on_arrival), Some(Reason::ClockFault));
    assert_eq!(lost_because(&back_after_the_mac), Some(Reason::ClockFault));

    let fails_on_arrival = [SENT];
    let fails_after_the_mac = [SENT, SENT + 10];
    assert_eq!(lost_because(&fails_on_arrival), Some(Reason::ClockFault));
    assert_eq!(lost_because(&fails_after_the_mac), Some(Reason::ClockFault));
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
fn debug_output_at_both_ends_has_the_digest_and_no_key_or_message() {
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
