//! Terms, as a callee makes them and as a caller judges them.

use std::time::Duration;

use ca2a_response::callee;
use ca2a_response::{Answer, CallError, Identity, Reason, Step, Task, Trust};
use serde_json::{Value, json};

use crate::base::{self, TestClock, assert_fails};
use crate::by_hand::{answer_get, trusting_caller};
use crate::host::{Agent, judge};
use crate::wire::{self, MEMBER, Puppet};

/// How a call fares if the terms change before their MAC is made, and the reply after that.
fn outcome(before: impl FnOnce(&mut Value), after: impl FnOnce(&mut Value)) -> Option<CallError> {
    let puppet = Puppet::new(1);
    let started = trusting_caller(&TestClock::new()).send_sealed_task(Task::new("read"));
    let answered = answer_get(started.unwrap(), |url| {
        let mut terms = puppet.terms();
        before(&mut terms);
        let mut reply = puppet.answer(url, &terms);
        after(&mut reply);
        reply
    });
    answered.err()
}

fn remove(object: &mut Value, name: &str) {
    object.as_object_mut().unwrap().remove(name);
}

#[track_caller]
fn assert_invalid(outcome: Option<CallError>) {
    assert_fails(outcome.unwrap(), "not_sent", Reason::InvalidOffer);
}

#[test]
fn the_mac_covers_members_that_the_caller_ignores() {
    let announce = |terms: &mut Value| terms["later"] = json!({"feature": true});
    assert!(outcome(announce, |_| ()).is_none());
    assert_invalid(outcome(
        |_| (),
        |reply| announce(&mut reply[MEMBER]["terms"]),
    ));
    assert_invalid(outcome(announce, |reply| {
        remove(&mut reply[MEMBER]["terms"], "later")
    }));
}

#[test]
fn every_known_member_must_be_there_and_sound() {
    let good = Puppet::new(1).terms();
    for name in good.as_object().unwrap().keys() {
        assert_invalid(outcome(|terms| remove(terms, name), |_| ()));
        assert_invalid(outcome(|terms| terms[name] = json!(-1), |_| ()));
    }
    let prekey = good["prekey"].as_str().unwrap();
    for (name, bad) in [
        ("key_id", json!(256)),
        ("challenge", json!("")),
        ("prekey", json!(prekey[4..])),
        // A coefficient that is over ML-KEM's modulus, and an X25519 half that is zero.
        ("prekey", json!(format!("____{}", &prekey[4..]))),
        (
            "prekey",
            json!(format!("{}{}", &prekey[..1578], "A".repeat(44))),
        ),
    ] {
        assert_invalid(outcome(|terms| terms[name] = bad, |_| ()));
    }
    for (name, other) in [("receipts", json!(true)), ("signer_offer", json!({}))] {
        assert!(outcome(|terms| terms[name] = other, |_| ()).is_none());
    }
}

#[test]
fn only_a_missing_member_means_that_the_profile_is_not_offered() {
    let missing = outcome(|_| (), |reply| remove(reply, MEMBER));
    assert_fails(missing.unwrap(), "not_sent", Reason::ProfileNotOffered);
    assert_invalid(outcome(|_| (), |reply| reply[MEMBER] = Value::Null));
    assert_invalid(outcome(|_| (), |reply| remove(&mut reply[MEMBER], "mac")));
}

#[test]
fn the_head_carries_the_terms_challenge_and_gives_no_content_away() {
    let mut task = Task::new("read");
    task.payload = Some(b"question".into());
    let started = trusting_caller(&TestClock::new()).send_sealed_task(task);
    let (_, plaintext, _) = Puppet::new(1).receive(started.unwrap());
    let head: Value = serde_json::from_slice(wire::first_record(&plaintext)).unwrap();
    let agent = Agent::new();
    let expected = agent.head(&agent.terms(), "");
    let names = |head: &Value| Vec::from_iter(head.as_object().unwrap().keys().cloned());
    assert_eq!(names(&head), names(&expected));
    assert_eq!(head["challenge"], "c");
}

#[test]
fn the_offer_is_appraised_before_the_terms_are_looked_at() {
    let (agent, puppet) = (Agent::new(), Puppet::new(1));
    let started = agent.caller().send_sealed_task(Task::new("read"));
    let refusal = answer_get(started.unwrap(), |url| puppet.answer(url, &json!({})));
    assert_fails(refusal.unwrap_err(), "not_sent", Reason::UntrustedPeer);
}

#[test]
fn a_task_leaves_however_long_it_took_to_sign_until_its_terms_are_over() {
    let agent = Agent::new();
    let chain = base::identity(&[1]).chain().clone();
    let held = Identity::with_host_signer(chain, base::key(1).public_key()).unwrap();
    let signed_after = |milliseconds: u64| {
        let mut options = ca2a_response::CallerOptions::new(agent.clock.clone());
        options.peer_max_age = Some(Duration::from_secs(2));
        let caller =
            ca2a_response::Caller::new("http://agent", held.clone(), Trust::unattested(), options);
        let started = caller.unwrap().stream_sealed_task(Task::new("read"));
        // The store counts whole seconds, so this is the worst moment for a challenge.
        agent.clock.pass(Duration::from_millis(999));
        let answered = answer_get(started.unwrap(), |url| {
            serde_json::from_slice(&agent.finish(agent.receive("GET", url), Vec::new()).body)
                .unwrap()
        });
        let (mut call, Step::Sign(bytes)) = answered.unwrap() else {
            panic!("nothing to sign")
        };
        agent.clock.pass(Duration::from_millis(milliseconds - 999));
        let step = call.advance(Answer::Signature(base::key(1).sign(&bytes).into()))?;
        Ok::<_, CallError>(base::post_of((call, step)))
    };
    assert_fails(
        signed_after(60_000).unwrap_err(),
        "not_sent",
        Reason::PeerExpired,
    );
    let (call, post) = signed_after(59_999).unwrap();
    judge(call, &agent.serve(&post.body.unwrap(), Vec::new())).unwrap();
}

#[test]
fn terms_are_served_for_all_of_valid_for_and_at_most_a_second_more() {
    let accepted_after = |milliseconds| {
        let agent = Agent::new();
        agent.clock.pass(Duration::from_millis(999));
        let (_, request) = agent.prepare(Task::new("read"));
        agent.clock.pass(Duration::from_millis(milliseconds));
        agent.serve(&request, Vec::new());
        agent.runs() == 1
    };
    assert_eq!(Agent::new().terms()["valid_for"], 60);
    assert!(accepted_after(60_000) && !accepted_after(60_001));
}

#[test]
fn any_other_nonce_gets_no_terms_and_makes_no_prekey() {
    let agent = Agent::new();
    let zeros = "00".repeat(32);
    for nonce in [
        "n".into(),
        format!("sealed2.{zeros}"),
        format!("sealed2.9{zeros}"),
        format!("sealed2.{}", "AB".repeat(32)),
    ] {
        let url = format!("/.well-known/ca2a/channel?nonce={nonce}");
        let (_, callee::Step::Respond(offer)) = agent.receive("GET", &url) else {
            panic!("no offer")
        };
        let offer: Value = serde_json::from_slice(&offer.body).unwrap();
        assert!(offer["challenge"].is_string() && offer.get(MEMBER).is_none());
    }
    assert_eq!(agent.callee.wipe_expired(), None);
}
