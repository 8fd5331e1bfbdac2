//! Synthetic offers, appraised in a handshake.

use std::sync::Arc;
use std::time::Duration;

use ca2a_response::{
    Answer, Assurance, Call, CallError, Clock, Completion, DEFAULT_TIMEOUT, Peer, Reason, Step,
    Timestamp, Trust,
};
use serde_json::{Value, json};

use crate::support::{Synthetic, digest, now, with};

const PLATFORMS: [&str; 2] = ["sev-snp", "tdx"];
const YEAR: u64 = 365 * 86_400;

#[derive(Debug)]
struct StoppedClock(u64);

impl Clock for StoppedClock {
    fn now(&self) -> Option<Timestamp> {
        Some(Timestamp {
            monotonic: Duration::ZERO,
            unix: Duration::from_secs(self.0),
        })
    }
}

fn policy(platform: &str) -> Value {
    Synthetic::new(platform, json!({})).policy
}

fn offer(platform: &str, options: &Value, nonce: &str) -> Value {
    Synthetic::request(json!({"platform": platform, "options": options, "nonce": nonce})).offer
}

/// `respond` is given the nonce, and returns the offer.
fn handshake(policy: &Value, at: u64, respond: impl Fn(&str) -> Value) -> Result<Peer, CallError> {
    let trust = Trust::from_policy(policy.to_string().as_bytes()).unwrap();
    let clock = Arc::new(StoppedClock(at));
    let (mut call, step) = Call::handshake(trust, DEFAULT_TIMEOUT, clock).unwrap();
    let Step::Http(request) = step else {
        panic!("{step:?}")
    };
    let body = respond(request.url.split_once("nonce=").unwrap().1).to_string();
    match call.advance(Answer::Reply {
        status: 200,
        body: body.into(),
    })? {
        Step::Done(Completion::Peer(peer)) => Ok(peer),
        step => panic!("{step:?}"),
    }
}

fn assert_refused(verdict: Result<Peer, CallError>, reason: Reason, cause: &str) {
    let error = verdict.unwrap_err();
    assert_eq!(
        (error.outcome(), error.reason()),
        ("not_sent", Some(reason)),
        "{error}"
    );
    assert!(error.to_string().contains(cause), "{error}");
}

#[test]
fn the_peer_has_the_verified_measurement_not_the_claimed_one() {
    for platform in PLATFORMS {
        let options = json!({"claimed_measurement": digest("11")});
        let policy = with(
            &policy(platform),
            json!({"measurements": [digest("11"), digest("5a")]}),
        );
        let peer = handshake(&policy, now(), |nonce| offer(platform, &options, nonce)).unwrap();
        assert_eq!(peer.assurance(), Assurance::Hardware);
        assert_eq!(peer.measurement(), Some(digest("5a").as_str()));
    }
}

#[test]
fn claiming_an_allowed_measurement_gains_nothing() {
    for platform in PLATFORMS {
        let options = json!({"measurement": "11".repeat(48), "claimed_measurement": digest("5a")});
        let verdict = handshake(&policy(platform), now(), |nonce| {
            offer(platform, &options, nonce)
        });
        assert_refused(verdict, Reason::AppraisalFailed, "the measurement check");
    }
}

#[test]
fn genuine_evidence_for_something_else_fails_the_binding() {
    for platform in ["sev-snp", "tdx", "azure", "tpm"] {
        handshake(&policy(platform), now(), |nonce| {
            offer(platform, &json!({}), nonce)
        })
        .unwrap();
        for flaw in ["swapped_key", "stale_nonce", "other_role", "dirty_padding"] {
            let respond = |nonce: &str| offer(platform, &json!({"flaw": flaw}), nonce);
            let verdict = handshake(&policy(platform), now(), respond);
            assert_refused(verdict, Reason::AppraisalFailed, "the binding check");
        }
    }
}

#[test]
fn software_and_other_platforms_are_untrusted() {
    for (platform, other) in [
        ("sev-snp", "tdx"),
        ("tdx", "sev-snp"),
        ("azure", "tpm"),
        ("tpm", "azure"),
    ] {
        for (options, cause) in [
            (json!({"flaw": "software"}), "software"),
            (json!({}), platform),
        ] {
            let verdict = handshake(&policy(platform), now(), |nonce| {
                offer(other, &options, nonce)
            });
            assert_refused(verdict, Reason::UntrustedPeer, cause);
        }
    }
}

#[test]
fn an_offer_that_names_a_platform_but_has_no_evidence_is_refused() {
    for platform in PLATFORMS {
        let verdict = handshake(&policy(platform), now(), |nonce| {
            let mut offer = offer(platform, &json!({"flaw": "software"}), nonce);
            offer["attestation"]["platform"] = platform.into();
            offer
        });
        assert_refused(verdict, Reason::AppraisalFailed, "the format check");
    }
}

#[test]
fn the_clock_gives_the_time_unless_the_policy_does() {
    for platform in PLATFORMS {
        let respond = |nonce: &str| offer(platform, &json!({}), nonce);
        let verdict = handshake(&policy(platform), now() + YEAR, respond);
        assert_refused(verdict, Reason::AppraisalFailed, "the validity check");
        handshake(
            &with(&policy(platform), json!({"at": now()})),
            now() + YEAR,
            respond,
        )
        .unwrap();
    }
}
