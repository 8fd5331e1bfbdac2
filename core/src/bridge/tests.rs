use serde_json::json;

use super::shapes::{FaultName, InterruptionFields};
use super::{Cross, Once, trust};
use crate::caller::coding::{ContentCoding, content_coding};
use crate::url::target_below;
use crate::*;

/// Every variant of an enum. It does not compile if one is left out.
macro_rules! every {
    ($enum:ident: $($variant:ident $(($($example:expr),+))?),+) => {{
        let _ = |value: $enum| match value { $($enum::$variant { .. } => {})+ };
        [$($enum::$variant $(($($example),+))?),+]
    }};
}

/// A language that needs its own list of names holds it to this file in its tests.
#[test]
#[cfg(feature = "callee")]
fn the_shared_lists_of_names_are_the_cores() {
    use crate::audit::Check;
    use crate::callee::CallerAttestation;
    use crate::receipt::Content;

    let too_large = canonicalize(&[b' '; MAX_MESSAGE_BYTES + 1]).unwrap_err();
    let malformed = canonicalize(b"{").unwrap_err();
    let requests = every!(InvalidRequest:
        Json(malformed.reason()), Malformed, UnknownProfile, WrongPeer, WeakKey);
    let requests = [&[InvalidRequest::Json(too_large.reason())], &requests[..]].concat();
    let replies = every!(InvalidReply:
        TooLarge, Json(malformed), MalformedBody, BadStatus, AlreadyUsed, WrongProcess);
    let faults = every!(JsonFault: TooLarge, TooDeep, InvalidUtf8, Syntax, NotAnInteger,
        UnsafeInteger, LoneSurrogate, DuplicateKey);
    let attestations = every!(CallerAttestation: NotOffered, SoftwareOnly, Hardware(String::new()));
    let contents = every!(Content: Payload, Request, Output, Response, Body);
    let checks = every!(Check: Format, Signer, Signature, Chain, Proof, Content);

    let ours = json!({
        "execution": every!(Execution: NotStarted, Unknown).map(Execution::as_str),
        "assurance": every!(Assurance: None, Pinned, Hardware).map(Assurance::as_str),
        "stage": every!(Stage: Authentication, Admission, Duplicate, Handler).map(Stage::as_str),
        "role": every!(Role: Callee, Caller, Signer).map(Role::as_str),
        "receipt_content": contents.map(Content::as_str),
        "receipt_check": checks.map(Check::as_str),
        "caller_attestation": attestations.map(|attestation| attestation.as_str()),
        "call_reason": Reason::ALL.iter().map(|reason| reason.as_str()).collect::<Vec<_>>(),
        "invalid_json_reason": faults.map(JsonFault::as_str),
        "invalid_request_reason": requests.iter().map(|error| error.reason()).collect::<Vec<_>>(),
        "invalid_reply_reason": replies.map(|error| error.reason()),
    });
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../tests/conformance/names.json"
    );
    let shared: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(shared, ours);
}

#[test]
fn a_content_encoding_header_names_its_coding() {
    for (header, coding) in [
        ("gzip", ContentCoding::Gzip),
        ("X-GZip", ContentCoding::Gzip),
        ("identity, gzip", ContentCoding::Gzip),
        ("gzip,identity", ContentCoding::Gzip),
        (" deflate ", ContentCoding::Deflate),
        ("", ContentCoding::Identity),
        ("identity", ContentCoding::Identity),
        ("gzip, br", ContentCoding::Identity),
        ("gzipped", ContentCoding::Identity),
    ] {
        assert_eq!(content_coding(header), coding, "{header:?}");
    }
}

#[test]
fn a_policy_has_a_verifier_exactly_when_it_would_ask_one() {
    let refusal = |kind: &str, has_verifier| {
        let policy = json!({"version": 1, "trust": kind}).to_string();
        trust(policy.as_bytes(), has_verifier)
            .err()
            .map(|e| e.reason())
    };
    assert_eq!(refusal("verifier", true), None);
    assert_eq!(refusal("unattested", false), None);
    assert_eq!(refusal("verifier", false), Some(Reason::InvalidPolicy));
    assert_eq!(refusal("unattested", true), Some(Reason::InvalidPolicy));
}

#[test]
fn a_host_that_names_no_fault_is_taken_at_its_word_on_whether_anything_left() {
    let read =
        |fault, maybe_sent| Cross::<Interruption>::cross(InterruptionFields { fault, maybe_sent });
    assert_eq!(
        read(None, false),
        Interruption::BeforeSending(Fault::Connect)
    );
    assert_eq!(read(None, true), Interruption::MaybeSent(Fault::Other));
    assert_eq!(
        read(Some(FaultName::Tls), true),
        Interruption::MaybeSent(Fault::Tls)
    );
}

#[test]
fn a_reply_of_the_wrong_type_uses_the_pending_response_up_and_is_never_not_sent() {
    let peer = Peer::unattested(ChannelKey::generate().unwrap().public_key());
    let (_, pending) =
        PendingResponse::new(&peer, b"{}", DEFAULT_TIMEOUT, SystemClock::shared()).unwrap();
    let pending = Once::new(pending);

    let first = pending.reject_reply("the reply must be bytes".into());
    assert_eq!(first.outcome(), "unauthenticated");
    assert_eq!(first.reason(), Some(Reason::InvalidJson));
    let second = pending.verify(200, b"{}").unwrap_err();
    assert_eq!(second.reason(), Some(Reason::AlreadyUsed));
}

#[test]
fn a_request_goes_only_to_a_url_at_or_below_the_agents() {
    let target = |url| target_below("https://a.test/agent/", url);
    for (url, expected) in [
        ("https://a.test/agent", "/"),
        ("https://a.test/agent?q", "/?q"),
        ("https://a.test/agent/rpc?q#part", "/rpc?q"),
        ("/rpc", "/rpc"),
    ] {
        assert_eq!(target(url).as_deref(), Some(expected));
    }
    for url in [
        "http://a.test/agent",
        "https://a.test/agents",
        "https://a.test/",
        "https://a.test:1/agent",
        "https://b.test/agent",
        "rpc",
    ] {
        assert_eq!(target(url), None, "{url}");
    }
    for url in ["https://a.test.evil", "https://a.test@evil"] {
        assert_eq!(target_below("https://a.test", url), None);
    }
}

#[test]
#[cfg(feature = "callee")]
fn a_location_at_the_apps_own_origin_becomes_a_path() {
    let relocated = |location| super::relay::own_location(location, "http://localhost", "/app");
    for (location, expected) in [
        ("http://localhost/a?b#c", "/app/a?b#c"),
        ("HTTP://LOCALHOST:80/a", "/app/a"),
        ("http://localhost", "/app/"),
        ("http://localhost?a", "/app/?a"),
    ] {
        assert_eq!(relocated(location), expected);
    }
    for location in [
        "/a",
        "http://localhost:8080/a",
        "http://localhost.example/",
        "http://localhost@example/",
        "http://localhost//example/",
        "http://localhost/\\example/",
        "https://localhost/",
    ] {
        assert_eq!(relocated(location), location);
    }
}

#[test]
#[cfg(all(feature = "callee", feature = "url"))]
fn a_location_is_resolved_as_a_client_would_resolve_it() {
    let below =
        |location| super::relay::location_below(location, "http://a.test/app", "/x/y?q", "");
    for (location, expected) in [
        (&b"z#part"[..], Some("/x/z#part")),
        (b"http://A.test:80/app?q", Some("/?q")),
        (b"/app/caf\xc3\xa9", Some("/caf%C3%A9")),
        (b"/app//b.test", Some("/.//b.test")),
        (b"/app/../other", None),
        (b"/\\b.test/app", None),
        (b"http://[", None),
    ] {
        assert_eq!(below(location).as_deref(), expected);
    }
}

#[test]
#[cfg(all(feature = "callee", feature = "url"))]
fn an_upstream_may_mix_the_public_origin_into_its_location() {
    let below = |location: &str, origin| {
        super::relay::upstream_location(location.as_bytes(), "http://up:81/app", "/x", origin)
    };
    let origin = Some("https://a.test");
    for location in ["https://up:81/app/dir/", "https://a.test/app/dir/"] {
        assert_eq!(below(location, origin).as_deref(), Some("/dir/"));
        assert_eq!(below(location, None), None);
    }
    assert_eq!(below("https://a.test/dir/", origin), None);
}
