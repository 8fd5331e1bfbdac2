//! An agent that calls another for its user.

use std::time::Duration;

use ca2a_response::revocation::{Snapshot, Statement};
use ca2a_response::{
    Caller, CallerOptions, Chain, ChannelKey, Identity, Reason, Stage, Task, Trust, callee,
};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use crate::base::{self, START, TestClock, assert_fails, key};
use crate::host::{Agent, assert_denied, judge};

const SECOND: Duration = Duration::from_secs(1);

/// Two agents on one clock, both of which give receipts.
pub fn orchestrator_and_specialist() -> [Agent; 2] {
    let clock = TestClock::new();
    [5, 6].map(|seed| {
        Agent::on(clock.clone(), |options| {
            options.channel_key = ChannelKey::from_bytes(&[seed; 32]).ok();
            options.sealed.receipts = true;
            options.revocations = Some(Snapshot::new(START, []).unwrap());
        })
    })
}

pub fn granting(scope: &[&str]) -> Task {
    let mut task = Task::new("read");
    task.grant = Some(scope.iter().map(|&name| name.into()).collect());
    task
}

pub fn under(identity: &Identity, task: Task) -> Task {
    task.sent_by(identity.clone())
}

impl Agent {
    pub fn latest_identity(&self) -> Option<Identity> {
        self.started.borrow().last().unwrap().identity.clone()
    }

    /// The identity that the handler gets when this user sends this task.
    pub fn granted_by(&self, user: u8, task: Task) -> Identity {
        let (call, request) = self.prepare_as(&self.caller_as(base::identity(&[user])), task);
        judge(call, &self.serve(&request, Vec::new())).unwrap();
        self.latest_identity().unwrap()
    }
}

#[test]
fn two_users_stay_two_behind_one_orchestrator_and_its_one_caller() {
    let [orchestrator, specialist] = orchestrator_and_specialist();
    let shared = specialist.caller_as(base::identity(&[7]));
    for user in [1, 2] {
        let identity = orchestrator.granted_by(user, granting(&["read"]));
        let (call, request) = specialist.prepare_as(&shared, under(&identity, Task::new("read")));
        judge(call, &specialist.serve(&request, Vec::new())).unwrap();

        let (first, second) = (orchestrator.started.take(), specialist.started.take());
        let onward = &second[0].request;
        assert_eq!(onward.user, key(user).public_key());
        assert_eq!(onward.chain.leaf().subject, orchestrator.callee.signer());
        assert_eq!(
            onward.parent_record_hash.as_ref(),
            Some(&first[0].record_hash)
        );
        assert!(second[0].identity.is_none());
    }
}

#[test]
fn a_grant_cannot_be_widened() {
    let [orchestrator, specialist] = orchestrator_and_specialist();
    let identity = orchestrator.granted_by(1, granting(&["write"]));
    let outcome = specialist.call(under(&identity, Task::new("read")), Vec::new());
    assert_denied(outcome, "SCOPE_NOT_PERMITTED", Stage::Admission);

    let wider = under(&identity, granting(&["read", "write"]));
    let refused = (specialist.caller().send_sealed_task(wider))
        .and_then(|started| specialist.try_prepare(started));
    assert_eq!(refused.unwrap_err().outcome(), "not_sent");
    assert_eq!(specialist.runs(), 0);
}

#[test]
fn a_grant_ends_with_its_call_or_at_its_stated_time() {
    for (stated, lifetime) in [(None, 20 * SECOND), (Some(90 * SECOND), 90 * SECOND)] {
        let [orchestrator, specialist] = orchestrator_and_specialist();
        let mut task = granting(&["read"]);
        (task.timeout, task.grant_lifetime) = (Some(20 * SECOND), stated);
        let identity = orchestrator.granted_by(1, task);
        let onward = || specialist.call(under(&identity, Task::new("read")), Vec::new());
        specialist.clock.pass(lifetime - SECOND);
        onward().unwrap();
        specialist.clock.pass(3 * SECOND);
        assert_denied(onward(), "CREDENTIAL_EXPIRED", Stage::Authentication);
    }
}

#[test]
fn a_grant_serves_no_other_key() {
    let [orchestrator, _] = orchestrator_and_specialist();
    let identity = orchestrator.granted_by(1, granting(&["read"]));
    assert!(Identity::new(identity.chain().clone(), key(7)).is_err());
}

#[test]
fn revoking_a_users_credential_stops_the_onward_calls() {
    let [orchestrator, specialist] = orchestrator_and_specialist();
    let identity = orchestrator.granted_by(1, granting(&["read"]));
    let onward = || specialist.call(under(&identity, Task::new("read")), Vec::new());
    onward().unwrap();
    let revoked = Statement::sign(identity.chain(), 0, &key(0), START).unwrap();
    let snapshot = Snapshot::new(START, [revoked]).unwrap().to_json();
    (specialist.callee.update_revocations(snapshot.as_bytes())).unwrap();
    assert_denied(onward(), "CREDENTIAL_REVOKED", Stage::Authentication);
}

#[test]
fn nothing_is_granted_to_an_unattested_agent_or_in_a_base_call() {
    let agent = Agent::new();
    let options = CallerOptions::new(agent.clock.clone());
    let careless = Caller::new(
        "http://agent",
        base::identity(&[1]),
        Trust::unattested(),
        options,
    );
    let unattested = careless.unwrap().send_sealed_task(granting(&["read"]));
    assert_fails(unattested.unwrap_err(), "not_sent", Reason::InvalidPolicy);
    let in_the_clear = agent.caller().send_task(granting(&["read"]));
    assert_fails(in_the_clear.unwrap_err(), "not_sent", Reason::InvalidInput);
}

#[test]
fn an_agent_may_grant_further_and_the_user_stays_the_first() {
    let [orchestrator, specialist] = orchestrator_and_specialist();
    let mut short = granting(&["read", "write"]);
    short.grant_lifetime = Some(5 * SECOND);
    let identity = orchestrator.granted_by(1, short);
    (specialist.call(under(&identity, granting(&["read"])), Vec::new())).unwrap();
    let further = specialist.latest_identity().unwrap();
    let back = || orchestrator.call(under(&further, Task::new("read")), Vec::new());
    back().unwrap();
    let request = orchestrator.started.take().pop().unwrap().request;
    assert_eq!(request.user, key(1).public_key());
    assert_eq!(request.chain.leaf().subject, specialist.callee.signer());

    orchestrator.clock.pass(6 * SECOND);
    assert_denied(back(), "CREDENTIAL_EXPIRED", Stage::Authentication);
}

#[test]
fn a_grant_needs_a_scope_and_some_time() {
    let caller = Agent::new().caller();
    let none: Option<&[&str]> = None;
    for (scope, lifetime) in [
        (Some(&[][..]), None),
        (none, Some(SECOND)),
        (Some(&["read"]), Some(Duration::ZERO)),
    ] {
        let mut task = scope.map_or_else(|| Task::new("read"), granting);
        task.grant_lifetime = lifetime;
        let refused = caller.send_sealed_task(task).unwrap_err();
        assert_fails(refused, "not_sent", Reason::InvalidInput);
    }
}

#[test]
fn ordinary_issuing_refuses_a_grants_id() {
    let mut delegation = base::grant(1);
    delegation.credential_id = Some("ca2a-grant:a".into());
    assert!(Chain::issue(&key(0), delegation).is_err());
}

/// A grant from key 1, as a caller of another make would write it. `edit` comes before the signature.
fn grant_by_hand(head: &Value, edit: impl FnOnce(&mut Value)) -> Value {
    let mut above = head["delegation_chain"][0].clone();
    above.as_object_mut().unwrap().remove("signature");
    let digest = hex::encode(Sha256::digest(above.to_string()));
    let mut grant = json!({
        "credential_id": format!("ca2a-grant:{digest}:random"),
        "issuer": above["subject"],
        "subject": head["signer"],
        "scope": ["read"],
        "depth": 1,
        "parent_id": above["credential_id"],
        "not_after": START + 9,
    });
    edit(&mut grant);
    grant["signature"] = hex::encode(key(1).sign(grant.to_string().as_bytes())).into();
    grant
}

/// Edits that each spoil a grant, whatever the time.
const FLAWS: [fn(&mut Value); 7] = [
    |grant| grant["subject"] = key(7).public_key().to_string().into(),
    |grant| drop(grant.as_object_mut().unwrap().remove("not_after")),
    |grant| grant["scope"] = json!(["admin"]),
    |grant| grant["parent_id"] = json!("other"),
    |grant| grant["credential_id"] = json!("ordinary"),
    |grant| grant["credential_id"] = json!(format!("ca2a-grant:{}:random", "ab".repeat(32))),
    |grant| {
        let id = grant["credential_id"].as_str().unwrap();
        grant["credential_id"] = id.trim_end_matches("random").into();
    },
];

#[test]
fn the_callee_judges_a_grant_as_the_chains_next_hop() {
    let agent = Agent::new();
    let ending = |edit: fn(&mut Value)| {
        agent.serve_by_hand(|head| head["grant"] = grant_by_hand(head, edit), &[])
    };
    for flaw in FLAWS {
        assert!(ending(flaw).ends_with(" at admission"));
    }
    let expired = ending(|grant| grant["not_after"] = json!(START - 1));
    assert_eq!(expired, "CREDENTIAL_EXPIRED at admission");
    assert_eq!((ending(|_| ()), agent.runs()), ("accepted".into(), 1));
}

#[test]
fn in_a_base_call_the_user_is_the_subject() {
    let [orchestrator, specialist] = orchestrator_and_specialist();
    let identity = orchestrator.granted_by(1, granting(&["read"]));
    let started = (specialist.caller()).send_task(under(&identity, Task::new("read")));
    let (_, post) = base::post_of(specialist.answer(started.unwrap()));
    let (mut delivery, _) = specialist.receive("POST", &post.url);
    let step = delivery.advance(callee::Answer::Bytes(post.body.unwrap()));
    specialist.finish((delivery, step), Vec::new());
    let request = specialist.started.take().remove(0).request;
    assert_eq!(request.user, orchestrator.callee.signer());
}

#[test]
fn one_user_cannot_use_up_an_orchestrators_share_of_the_store() {
    let [orchestrator, _] = orchestrator_and_specialist();
    let specialist = Agent::on(orchestrator.clock.clone(), |options| {
        options.store_capacity = 8 * 512;
    });
    let [first, second] = [1, 2].map(|user| orchestrator.granted_by(user, granting(&["read"])));
    let passes = |identity| {
        let outcome = specialist.call(under(identity, Task::new("read")), Vec::new());
        outcome.is_ok()
    };
    assert_eq!(
        [(); 5].map(|()| passes(&first)),
        [true, true, true, true, false]
    );
    assert!(passes(&second));
}
