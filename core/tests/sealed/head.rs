//! What the callee asks of a head, and of the HTTP request that follows it.

use ca2a_response::callee;
use ca2a_response::{Chain, Identity, Task};
use serde_json::{Value, json};

use crate::app::gateway;
use crate::base::{self, START};
use crate::by_hand::chain_of;
use crate::host::Agent;
use crate::wire::{self, record};

fn ending_with(name: &str, value: Value) -> String {
    Agent::new().serve_by_hand(|head| head[name] = value, &[])
}

#[test]
fn a_head_for_another_callee_signer_or_session_is_refused() {
    for name in ["callee", "signer", "session"] {
        let ending = ending_with(name, json!("ab".repeat(32)));
        assert_eq!(ending, "HOLDER_PROOF_INVALID at authentication", "{name}");
    }
}

#[test]
fn a_head_has_exactly_its_members() {
    let agent = Agent::new();
    let malformed = "TRANSPORT_ERROR at authentication";
    for name in agent.head(&agent.terms(), "").as_object().unwrap().keys() {
        let without = |head: &mut Value| drop(head.as_object_mut().unwrap().remove(name));
        assert_eq!(agent.serve_by_hand(without, &[]), malformed, "{name}");
        assert_eq!(ending_with(name, json!(1)), malformed, "{name}");
    }
    assert_eq!(ending_with("payload_sha256", Value::Null), malformed);
    let parent = json!("ab".repeat(32));
    assert_eq!(ending_with("parent_request_sha256", parent), "accepted");
}

#[test]
fn a_bad_grant_or_a_receipt_that_the_terms_did_not_offer_starts_nothing() {
    let ending = ending_with("grant", json!({}));
    assert_eq!(ending, "INVALID_CREDENTIAL at admission");
    for asked in [json!({}), json!({"payload": null, "request": null})] {
        let ending = ending_with("receipt", asked);
        assert_eq!(ending, "SEALED_CHANNEL_ERROR at admission");
    }
}

#[test]
fn a_callers_evidence_names_the_session() {
    let ending = |key: Option<&str>| {
        let attach = |head: &mut Value| {
            let key = key.map_or(head["session"].clone(), Value::from);
            let attestation = json!({
                "platform": "software-only", "measurement": "m", "role": "caller",
                "public_key": key, "nonce": head["challenge"],
            });
            head["caller_offer"] = json!({"channel_public_key": key, "attestation": attestation});
        };
        Agent::new().serve_by_hand(attach, &[])
    };
    assert_eq!(ending(None), "accepted");
    assert_eq!(
        ending(Some(&"ab".repeat(32))),
        "ATTESTATION_FAILED at admission"
    );
}

#[test]
fn a_bad_http_record_is_denied_at_admission() {
    let agent = gateway(|_| ());
    let http = |target: &str| json!({"method": "GET", "target": target, "headers": []}).to_string();
    let ending = |records: &[&str]| {
        let tail = records.iter().flat_map(|json| record(4, json.as_bytes()));
        agent.serve_by_hand(|_| (), &Vec::from_iter(tail))
    };
    let padded_to = |bytes: usize| http(&format!("/{}", "a".repeat(bytes - http("/").len())));
    // The app is asked, and fails since it gives no response.
    for good in [http("/"), http("//a?b\\"), padded_to(256 << 10)] {
        assert_eq!(ending(&[&good]), "HANDLER_FAILED at handler");
    }
    for bad in [
        &[&*http("/a\\b")][..],
        &[&http("/a/../b")],
        &[&http("a")],
        &[&format!("{} ", http("/"))],
        &[&padded_to((256 << 10) + 1)],
        &["{}"],
        &[&http("/"), &http("/")],
    ] {
        assert_eq!(ending(bad), "SEALED_CHANNEL_ERROR at admission");
    }
    assert_eq!(agent.runs(), 3);
}

#[test]
fn the_log_names_whose_credential_has_lapsed_only_if_the_proof_verifies() {
    let mut grant = base::grant(1);
    grant.not_after = Some(START + 5);
    let expiring =
        Identity::new(Chain::issue(&base::key(0), grant).unwrap(), base::key(1)).unwrap();
    let untrusted = Chain::issue(&base::key(2), base::grant(1)).unwrap();
    let untrusted = Identity::new(untrusted, base::key(1)).unwrap();
    let agent = Agent::new();
    let (_, sent) = agent.prepare_as(&agent.caller_as(expiring.clone()), Task::new("read"));
    agent.clock.set(6, 6);
    let by_hand = |identity: &Identity, signer| {
        let terms = agent.terms();
        let sealed = wire::seal_request(&terms, 1, |session| {
            let mut head = agent.head(&terms, session);
            head["delegation_chain"] = chain_of(identity);
            wire::signed(head.to_string().as_bytes(), &base::key(signer))
        });
        sealed.0
    };
    let logged = |request: &[u8]| {
        let (mut delivery, _) = agent.upload(&[request]);
        delivery.advance(callee::Answer::End);
        let record = delivery.record().unwrap();
        (record.code.unwrap(), record.subject)
    };
    let expired = || "CREDENTIAL_EXPIRED".to_owned();
    assert_eq!(logged(&sent), (expired(), Some(base::key(1).public_key())));
    assert_eq!(logged(&by_hand(&expiring, 3)), (expired(), None));
    assert_eq!(logged(&by_hand(&untrusted, 1)).1, None);

    // Anyone can put a hop of their own behind an expired credential.
    let mut forged = chain_of(&expiring);
    let last = chain_of(&base::identity(&[2, 3]))[1].take();
    forged.as_array_mut().unwrap().push(last);
    let forged = Chain::from_json(forged.to_string().as_bytes()).unwrap();
    let forged = Identity::new(forged, base::key(3)).unwrap();
    assert_eq!(logged(&by_hand(&forged, 3)), (expired(), None));
}
