//! `PendingResponse` and `Responder`, every outcome, and `danger`.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ca2a_response::*;

use crate::Result;

const BODY: &[u8] = br#"{"accepted":true}"#;

/// Moves only when told to.
#[derive(Debug, Default)]
pub struct ManualClock(AtomicU64);

impl Clock for ManualClock {
    fn now(&self) -> Option<Timestamp> {
        let monotonic = Duration::from_secs(self.0.load(Ordering::SeqCst));
        Some(Timestamp {
            monotonic,
            unix: monotonic + Duration::from_secs(1_800_000_000),
        })
    }
}

pub fn clock() -> Arc<dyn Clock> {
    Arc::new(ManualClock::default())
}

fn start(key: &ChannelKey) -> Result<(Vec<u8>, PendingResponse)> {
    let peer = Peer::unattested(key.public_key());
    Ok(PendingResponse::new(
        &peer,
        br#"{"ask": 1}"#,
        MAX_TIMEOUT,
        SystemClock::shared(),
    )?)
}

/// The outcome and the reason, read from the variant and checked against the methods.
fn describe(error: CallError) -> (&'static str, Option<Reason>) {
    let (outcome, reason, execution) = match &error {
        CallError::Denied(denied) => ("denied", None, denied.execution()),
        CallError::UnauthenticatedReply(e) => {
            ("unauthenticated", Some(e.reason()), Execution::Unknown)
        }
        CallError::LostReply(e) => ("lost", Some(e.reason()), Execution::Unknown),
        CallError::NotSent(e) => ("not_sent", Some(e.reason()), Execution::NotStarted),
    };
    assert_eq!(
        (error.outcome(), error.reason(), error.execution()),
        (outcome, reason, execution)
    );
    (outcome, reason)
}

#[test]
fn accepted() -> Result {
    let key = ChannelKey::generate()?;
    let (request, pending) = start(&key)?;
    let Received {
        unverified_message,
        responder,
        ..
    } = key.receive(&request)?;
    let message: Cow<'_, str> = unverified_message;
    assert_eq!(message, r#"{"ask":1}"#);
    let digest: [u8; 32] = responder.request_sha256();
    assert_eq!(pending.request_sha256(), digest);

    let Reply { status, bytes } = responder.accept(BODY)?;
    let reply = Reply { status, bytes };
    let accepted: Accepted = pending.verify(reply.status, &reply.bytes)?;
    let proof: &Authentication = accepted.authentication();
    assert_eq!(
        (proof.peer_key, proof.request_sha256),
        (key.public_key(), digest)
    );
    assert_eq!(
        (proof.assurance, proof.measurement.as_deref()),
        (Assurance::None, None)
    );
    assert_eq!(accepted.body().as_bytes(), BODY);
    assert_eq!(accepted.into_body().into_bytes(), BODY);
    Ok(())
}

#[test]
fn denied() -> Result {
    let key = ChannelKey::generate()?;
    let (request, pending) = start(&key)?;
    let error = r#"{"code":"NO","detail":[1],"message":"no"}"#;
    let reply = key
        .receive(&request)?
        .responder
        .deny(403, error.as_bytes())?;
    let Err(CallError::Denied(boxed)) = pending.verify(reply.status, &reply.bytes) else {
        panic!("not denied")
    };
    let denied: Box<Denied> = boxed;
    assert_eq!((denied.status, denied.stage), (403_u16, None));
    let words = [&denied.code, &denied.message, &denied.detail].map(Option::as_deref);
    assert_eq!(words, [Some("NO"), Some("no"), Some("[1]")]);
    assert_eq!(denied.body, format!(r#"{{"error":{error}}}"#));
    assert_eq!(denied.authentication.peer_key, key.public_key());
    assert_eq!(describe(CallError::Denied(denied)), ("denied", None));
    Ok(())
}

#[test]
fn unauthenticated() -> Result {
    let (_, pending) = start(&ChannelKey::generate()?)?;
    let Err(CallError::UnauthenticatedReply(error)) = pending.verify(200, BODY) else {
        panic!("not unauthenticated")
    };
    assert_eq!(error.unverified_status(), Some(200_u16));
    assert_eq!(
        describe(error.into()),
        ("unauthenticated", Some(Reason::MalformedReply))
    );
    Ok(())
}

#[test]
fn interrupted() -> Result {
    let key = ChannelKey::generate()?;
    for (fault, before, after) in [
        (
            Fault::Connect,
            Reason::ConnectionFailed,
            Reason::ConnectionLost,
        ),
        (Fault::Tls, Reason::ConnectionFailed, Reason::ConnectionLost),
        (
            Fault::Other,
            Reason::ConnectionFailed,
            Reason::ConnectionLost,
        ),
        (Fault::Timeout, Reason::Timeout, Reason::Timeout),
        (Fault::Cancelled, Reason::Cancelled, Reason::Cancelled),
    ] {
        for interruption in [
            Interruption::BeforeSending(fault),
            Interruption::MaybeSent(fault),
        ] {
            let expected = match interruption {
                Interruption::BeforeSending(_) => ("not_sent", Some(before)),
                Interruption::MaybeSent(_) => ("lost", Some(after)),
            };
            assert_eq!(describe(start(&key)?.1.abandon(interruption)), expected);
            assert_eq!(describe(interruption.into()), expected);
        }
    }
    Ok(())
}

#[test]
fn late_by_the_hosts_clock() -> Result {
    let (key, clock) = (ChannelKey::generate()?, Arc::new(ManualClock::default()));
    let peer = Peer::unattested(key.public_key());
    let (request, pending) = PendingResponse::new(&peer, b"{}", DEFAULT_TIMEOUT, clock.clone())?;
    let reply = key.receive(&request)?.responder.accept(BODY)?;
    clock.0.store(31, Ordering::SeqCst);
    let error = pending.verify(reply.status, &reply.bytes).unwrap_err();
    assert_eq!(describe(error), ("lost", Some(Reason::Timeout)));
    Ok(())
}

#[test]
fn invalid_requests_and_replies() -> Result {
    let key = ChannelKey::generate()?;
    let (request, _) = start(&key)?;
    assert_eq!(
        key.receive(b"{").unwrap_err(),
        InvalidRequest::Json(JsonFault::Syntax)
    );
    assert_eq!(
        ChannelKey::generate()?.receive(&request).unwrap_err(),
        InvalidRequest::WrongPeer
    );
    for (error, code) in [
        (InvalidRequest::Json(JsonFault::Syntax), "invalid_json"),
        (InvalidRequest::Malformed, "malformed_request"),
        (InvalidRequest::UnknownProfile, "unknown_profile"),
        (InvalidRequest::WrongPeer, "wrong_peer"),
        (InvalidRequest::WeakKey, "weak_key"),
    ] {
        assert_eq!(InvalidRequest::reason(error), code);
    }

    let responder = || key.receive(&request).map(|received| received.responder);
    assert_eq!(responder()?.accept(b"{}"), Err(InvalidReply::MalformedBody));
    assert_eq!(responder()?.deny(200, b"{}"), Err(InvalidReply::BadStatus));
    for (error, code) in [
        (
            InvalidReply::Json(canonicalize(b"{").unwrap_err()),
            "invalid_json",
        ),
        (InvalidReply::TooLarge, "too_large"),
        (InvalidReply::MalformedBody, "malformed_body"),
        (InvalidReply::BadStatus, "bad_status"),
        (InvalidReply::AlreadyUsed, "already_used"),
        (InvalidReply::WrongProcess, "wrong_process"),
    ] {
        assert_eq!(InvalidReply::reason(&error), code);
    }
    Ok(())
}

#[test]
fn danger() -> Result {
    let key = ChannelKey::generate()?;
    let public = key.public_key();
    let challenge = Some("c".to_owned());
    let peer = danger::vouch_for_peer(public, "m".to_owned(), challenge, MAX_TIMEOUT, clock())?;
    assert_eq!(
        (peer.public_key(), peer.assurance(), peer.measurement()),
        (public, Assurance::Hardware, Some("m"))
    );

    let fixed =
        || danger::pending_from_secrets(public, b"{}", &[1; 32], &[2; 32], MAX_TIMEOUT, clock());
    let reply = key.receive(&fixed()?.0)?.responder.accept(BODY)?;
    assert_eq!(
        fixed()?
            .1
            .verify(reply.status, &reply.bytes)?
            .body()
            .as_bytes(),
        BODY
    );
    Ok(())
}
