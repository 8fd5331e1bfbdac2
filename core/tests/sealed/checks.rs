//! One test for each check that the profile rests on. tests/causal/ takes the checks out, one at
//! a time, and looks for the forgery to get through here.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64URL;
use ca2a_response::audit::Check;
use ca2a_response::revocation::{ChainCheck, Time};
use ca2a_response::{Chain, Delegation, Reason, Task, danger};
use serde_json::{Value, json};

use crate::base::{START, key};
use crate::by_hand::{answer_get, chain_of, signed};
use crate::grants::{granting, orchestrator_and_specialist};
use crate::host::{Agent, Seen, item, read};
use crate::receipts::auditor_of;
use crate::wire::{self, NONCE_BYTES, Puppet};

#[track_caller]
fn assert_refused(seen: Seen, reason: Reason) {
    let Err(error) = seen.end else {
        panic!("the forgery got through")
    };
    assert_eq!(error.reason(), Some(reason), "{error}");
}

#[test]
fn a_forged_final_chunk_is_refused() {
    let agent = Agent::new();
    let (call, request) = agent.prepare(Task::new("read"));
    let mut reply = agent.serve(&request, vec![item("a")]).body;
    *reply.last_mut().unwrap() ^= 1;
    assert_refused(read(call, 200, &[&reply]), Reason::BadMac);
}

#[test]
fn swapped_chunks_are_refused() {
    let agent = Agent::new();
    let (call, request) = agent.prepare(Task::new("read"));
    let reply = agent.serve(&request, vec![item("a"), item("b")]).body;
    let (nonce, chunks) = reply.split_at(NONCE_BYTES);
    let mut chunks = wire::split_chunks(chunks);
    chunks.swap(0, 1);
    assert_refused(read(call, 200, &[nonce, &chunks.concat()]), Reason::BadMac);
}

#[test]
fn a_verdict_on_another_request_is_refused() {
    // With one key seed, each call can open the other's reply, and only the digest tells them apart.
    let agent = Agent::new();
    let prepare = || {
        let mut task = Task::new("read");
        danger::fix_sealed_secrets(&mut task, [1; 32], [2; 64]);
        agent.prepare(task)
    };
    let ((call, _), (_, other_request)) = (prepare(), prepare());
    let other_reply = agent.serve(&other_request, Vec::new()).body;
    assert_refused(read(call, 200, &[&other_reply]), Reason::WrongRequest);
}

#[test]
fn a_proof_in_another_encryption_runs_nothing() {
    // Even someone who has learnt the head and the proof cannot have the reply sent to its own key.
    let agent = Agent::new();
    let (terms, mut plaintext) = (agent.terms(), Vec::new());
    let (request, _) = wire::seal_request(&terms, 1, |session| {
        plaintext = signed(&agent.head(&terms, session));
        plaintext.clone()
    });
    let (rewrapped, _) = wire::seal_request(&terms, 2, |_| plaintext);

    assert_eq!(agent.serve(&rewrapped, Vec::new()).status, 200);
    assert!(agent.runs() == 0, "the forgery got through");
    agent.serve(&request, Vec::new());
    assert_eq!(agent.runs(), 1);
}

#[test]
fn a_prekey_that_was_swapped_on_the_path_gets_no_task() {
    let agent = Agent::new();
    let started = agent.caller().send_sealed_task(Task::new("read"));
    let outcome = answer_get(started.unwrap(), |url| {
        let offer = agent.finish(agent.receive("GET", url), Vec::new()).body;
        let mut offer: Value = serde_json::from_slice(&offer).unwrap();
        offer[wire::MEMBER]["terms"]["prekey"] = Puppet::new(1).terms()["prekey"].take();
        offer
    });
    let Err(error) = outcome else {
        panic!("the forgery got through")
    };
    assert_eq!(error.reason(), Some(Reason::InvalidOffer), "{error}");
}

#[test]
fn a_receipt_that_another_key_signed_is_refused() {
    // The caller knows every claim, so only this signature keeps it from making a receipt alone.
    let [agent, _] = orchestrator_and_specialist();
    let mut file: Value = serde_json::from_str(&agent.paid().to_json()).unwrap();
    let (signed, _) = file["jws"].as_str().unwrap().rsplit_once('.').unwrap();
    let signature = BASE64URL.encode(key(1).sign(signed.as_bytes()));
    file["jws"] = format!("{signed}.{signature}").into();
    let Err(error) = auditor_of(&[&agent]).verify(file.to_string().as_bytes()) else {
        panic!("the forgery got through")
    };
    assert_eq!(error.check(), Check::Signature);
}

#[test]
fn a_grant_that_was_moved_to_another_chain_is_refused() {
    let [agent, _] = orchestrator_and_specialist();
    let identity = agent.granted_by(1, granting(&["read"]));
    let mut look_alike = Delegation::new(key(1).public_key(), ["read", "admin"]);
    look_alike.credential_id = Some(identity.chain().credentials()[0].credential_id.clone());
    let other = Chain::issue(&key(0), look_alike).unwrap().to_json();
    let other: Value = serde_json::from_str(&other).unwrap();
    let moved = json!([other[0], chain_of(&identity)[1]]).to_string();

    let check = ChainCheck::new(vec![key(0).public_key()], Time::At(START));
    check.verify(identity.chain()).unwrap();
    let Err(error) = check.verify(&Chain::from_json(moved.as_bytes()).unwrap()) else {
        panic!("the forgery got through")
    };
    assert_eq!(error.fault().code(), "INVALID_CREDENTIAL");
}
