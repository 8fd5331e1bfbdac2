//! The callee from the reply's headers on.

use std::time::Duration;

use ca2a_response::callee::{self, SealedCalls};
use ca2a_response::{Stage, Task};

use crate::base::{self, World};
use crate::host::{Agent, Delivering, assert_denied, failed, item, read, with_payload};
use crate::wire::{self, NONCE_BYTES};

/// A delivery whose handler has started, at its first poll.
fn running(agent: &Agent) -> Delivering {
    let (_, request) = agent.prepare(Task::new("read"));
    let (mut delivery, _) = agent.upload(&[&request]);
    assert!(matches!(
        delivery.advance(callee::Answer::End),
        callee::Step::Begin(..)
    ));
    let callee::Step::Start(_, Some(time)) = delivery.advance(callee::Answer::Done) else {
        panic!("the handler did not start")
    };
    (delivery, callee::Step::Poll(time))
}

#[test]
fn each_item_arrives_as_the_handler_gave_it() {
    let agent = Agent::new();
    let items = [
        b"one".to_vec(),
        Vec::new(),
        vec![0; 600_000],
        b"last".to_vec(),
    ];
    let mut task = with_payload("question");
    task.attest_caller = true;
    let reply = agent
        .call(task, items.iter().cloned().map(item).collect())
        .unwrap();
    assert_eq!(reply.items, items);
    assert_eq!(reply.output(), items.concat());

    let task = &agent.started.borrow()[0];
    assert!(task.sealed);
    assert_eq!(task.payload.as_deref().unwrap(), b"question");
    assert_eq!(task.request.caller_attestation.as_str(), "software-only");
    assert!(reply.accepted.body().contains(&task.record_hash));
}

#[test]
fn a_handler_that_fails_midway_is_denied_after_its_items() {
    let agent = Agent::new();
    let (call, request) = agent.prepare_stream(Task::new("read"));
    let reply = agent.serve(&request, vec![item("a"), failed()]);
    let seen = read(call, reply.status, &[&reply.body]);
    assert_eq!(seen.streamed, [b"a"]);
    assert_denied(seen.end, "HANDLER_FAILED", Stage::Handler);
}

#[test]
fn a_handlers_own_denial_is_private_and_has_its_stage() {
    let agent = Agent::new();
    let denial = callee::Answer::Denied {
        status: 402,
        code: "NO_CREDIT".into(),
        message: "no credit".into(),
        detail: None,
    };
    let (call, request) = agent.prepare(Task::new("read"));
    let reply = agent.serve(&request, vec![denial]);
    assert_eq!(reply.status, 200);
    assert!(!reply.body.windows(9).any(|text| text == b"NO_CREDIT"));
    assert_denied(
        read(call, 200, &[&reply.body]).end,
        "NO_CREDIT",
        Stage::Handler,
    );
}

#[test]
fn short_items_and_padding_look_alike() {
    let agent = Agent::new();
    let (_, request) = agent.prepare(Task::new("read"));
    let mut yields = vec![item(""), item("a"), item([1; 251])];
    yields.extend((0..15).map(|_| callee::Answer::Quiet));
    yields.push(item([1; 252]));
    let reply = agent.serve(&request, yields).body;
    let chunks = wire::split_chunks(&reply[NONCE_BYTES..]);
    let overhead = 2 + 16;
    let plaintext_bytes: Vec<_> = chunks[..5]
        .iter()
        .map(|chunk| chunk.len() - overhead)
        .collect();
    assert_eq!(plaintext_bytes, [256, 256, 256, 256, 512]);
}

#[test]
fn silence_lasts_fifteen_seconds_and_a_write_sixty() {
    let (mut delivery, mut step) = running(&Agent::new());
    let mut silence = Duration::ZERO;
    while let callee::Step::Poll(time) = step {
        silence += time;
        step = delivery.advance(callee::Answer::Quiet);
    }
    assert_eq!(silence, Duration::from_secs(15));
    assert!(matches!(step, callee::Step::Write(_, time) if time == Duration::from_secs(60)));
}

#[test]
fn a_long_item_leaves_in_bounded_writes() {
    let (mut delivery, _) = running(&Agent::new());
    let (mut step, mut writes) = (delivery.advance(item(vec![1; 1 << 20])), 0);
    while let callee::Step::Write(bytes, _) = step {
        assert!(bytes.len() < 300_000);
        writes += 1;
        step = delivery.advance(callee::Answer::Done);
    }
    assert_eq!(writes, 4);
}

#[test]
fn a_caller_that_leaves_or_stops_reading_aborts_the_delivery() {
    let agent = Agent::new();
    let (mut delivery, _) = running(&agent);
    assert!(matches!(
        delivery.advance(callee::Answer::CallerLeft),
        callee::Step::Abort
    ));

    let (mut delivery, _) = running(&agent);
    delivery.advance(item("a"));
    assert!(matches!(delivery.advance(failed()), callee::Step::Abort));
}

#[test]
fn sealed_output_for_a_base_task_is_never_released() {
    let agent = Agent::new();
    let world = World {
        clock: agent.clock.clone(),
        callee: agent.callee.clone(),
        ..World::new()
    };
    let started = agent.caller().send_task(Task::new("read"));
    let (mut call, post) = base::post_of(world.handshake(started.unwrap()).unwrap());
    let (mut delivery, step) = world.deliver(&post);
    assert!(matches!(step, callee::Step::Start(task, None) if !task.sealed));

    let response = base::response_of(delivery.advance(item("secret")));
    assert!(!response.body.windows(6).any(|text| text == b"secret"));
    let outcome = base::outcome(&mut call, &response);
    base::assert_denied(outcome, "HANDLER_FAILED", Some(Stage::Handler));
}

#[test]
fn a_callee_that_requires_sealed_calls_starts_no_other() {
    let world = World::with(|options| options.sealed.calls = SealedCalls::Require);
    let outcome = world.call(&world.caller(), Task::new("read"));
    base::assert_denied(outcome, "SEALED_CALL_REQUIRED", Some(Stage::Admission));
    assert_eq!(world.runs.get(), 0);
}
