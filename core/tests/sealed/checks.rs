//! One test for each check that the profile rests on. tests/causal/ takes the checks out, one at
//! a time, and looks for the forgery to get through here.

use ca2a_response::{Reason, Task, danger};

use crate::host::{Agent, CALLEE_SECRET, Seen, item, read};
use crate::wire::{self, NONCE_BYTES, OpenedRequest};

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
    let with_session = |session| {
        let mut task = Task::new("read");
        danger::fix_sealed_secrets(&mut task, [1; 32], session);
        agent.prepare(task)
    };
    let ((call, _), (_, other_request)) = (with_session([2; 32]), with_session([3; 32]));
    let other_reply = agent.serve(&other_request, Vec::new()).body;
    assert_refused(read(call, 200, &[&other_reply]), Reason::WrongRequest);
}

#[test]
fn a_proof_in_another_encryption_runs_nothing() {
    // Even someone who has learnt the head and the proof cannot have the reply sent to its own key.
    let agent = Agent::new();
    let (_, request) = agent.prepare(Task::new("read"));
    let plaintext = OpenedRequest::new(&CALLEE_SECRET, &request).plaintext;
    let rewrapped = wire::seal_request(agent.callee.public_key().as_bytes(), 5, |_| plaintext);

    assert_eq!(agent.serve(&rewrapped, Vec::new()).status, 200);
    assert!(agent.runs() == 0, "the forgery got through");
    agent.serve(&request, Vec::new());
    assert_eq!(agent.runs(), 1);
}
