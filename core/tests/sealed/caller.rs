//! The caller's deadlines and state, which vectors cannot express.

use std::time::Duration;

use ca2a_response::callee::{self, SealedCalls};
use ca2a_response::{
    Answer, Assurance, Call, Completion, Fault, Interruption, Reason, Step, Task, danger,
};

use crate::base::{TestClock, assert_fails};
use crate::by_hand::trusting_caller;
use crate::host::{Agent, item, judge, read, start_reading, with_payload};
use crate::wire::{self, NONCE_BYTES, Puppet, record};

const BROKEN: Interruption = Interruption::MaybeSent(Fault::Other);

/// A stream that is waiting for its first bytes, and the chunks of its reply. The nonce is in the
/// first of them.
fn stream(agent: &Agent, yields: Vec<callee::Answer>) -> (Call, Vec<Vec<u8>>) {
    let (mut call, request) = agent.prepare_stream(Task::new("read"));
    let reply = agent.serve(&request, yields).body;
    let (nonce, chunks) = reply.split_at(NONCE_BYTES);
    let mut chunks: Vec<_> = wire::split_chunks(chunks)
        .into_iter()
        .map(Vec::from)
        .collect();
    chunks[0] = [nonce, &chunks[0]].concat();
    assert!(matches!(start_reading(&mut call, 200), Ok(Step::Read)));
    (call, chunks)
}

#[test]
fn a_call_has_thirty_seconds_and_a_stream_ten_minutes() {
    let agent = Agent::new();
    let (mut call, _) = agent.prepare(Task::new("read"));
    assert_eq!(call.remaining(), Duration::from_secs(30));
    let (mut stream, _) = agent.prepare_stream(Task::new("read"));
    assert_eq!(stream.remaining(), Duration::from_secs(600));
}

#[test]
fn a_timeout_may_be_a_day_and_no_more() {
    let start = |timeout, idle_timeout| {
        let mut task = Task::new("read");
        (task.timeout, task.idle_timeout) = (Some(timeout), Some(idle_timeout));
        Agent::new().caller().send_sealed_task(task)
    };
    let day = Duration::from_hours(24);
    assert!(start(day, day).is_ok());
    for bad in [Duration::ZERO, day + Duration::from_nanos(1)] {
        assert_fails(
            start(bad, day).unwrap_err(),
            "not_sent",
            Reason::InvalidInput,
        );
        assert_fails(
            start(day, bad).unwrap_err(),
            "not_sent",
            Reason::InvalidInput,
        );
    }
}

#[test]
fn bytes_that_complete_no_chunk_do_not_extend_the_wait() {
    let agent = Agent::new();
    let (mut call, chunks) = stream(&agent, vec![item("a")]);
    agent.clock.set(59, 59);
    call.advance(Answer::Bytes(chunks[0][..40].to_vec()))
        .unwrap();
    assert_eq!(call.remaining(), Duration::from_secs(1));
    agent.clock.set(60, 60);
    let late = call.advance(Answer::Bytes(chunks[0][40..].to_vec()));
    assert_fails(late.unwrap_err(), "lost", Reason::Timeout);
}

#[test]
fn padding_renews_the_wait() {
    let agent = Agent::new();
    let (mut call, chunks) = stream(&agent, vec![callee::Answer::Quiet]);
    agent.clock.set(59, 59);
    assert!(matches!(
        call.advance(Answer::Bytes(chunks[0].to_vec())),
        Ok(Step::Read)
    ));
    assert_eq!(call.remaining(), Duration::from_secs(60));
}

#[test]
fn a_slow_application_uses_up_the_calls_time_and_not_the_wait_for_a_chunk() {
    let agent = Agent::new();
    let (mut call, chunks) = stream(&agent, vec![item("a"), item("b")]);
    call.advance(Answer::Bytes(chunks[0].to_vec())).unwrap();
    agent.clock.set(500, 500);
    assert!(matches!(call.advance(Answer::Taken), Ok(Step::Read)));
    assert_eq!(call.remaining(), Duration::from_secs(60));

    call.advance(Answer::Bytes(chunks[1].to_vec())).unwrap();
    agent.clock.set(600, 600);
    assert_fails(
        call.advance(Answer::Taken).unwrap_err(),
        "lost",
        Reason::Timeout,
    );
}

#[test]
fn late_headers_and_a_failed_clock_are_lost() {
    let agent = Agent::new();
    let (mut call, _) = agent.prepare(Task::new("read"));
    agent.clock.set(30, 30);
    assert_fails(
        start_reading(&mut call, 500).unwrap_err(),
        "lost",
        Reason::Timeout,
    );

    let (mut call, chunks) = stream(&agent, Vec::new());
    agent.clock.fail();
    let outcome = call.advance(Answer::Bytes(chunks.concat().to_vec()));
    assert_fails(outcome.unwrap_err(), "lost", Reason::ClockFault);
}

#[test]
fn a_read_that_the_clock_cut_short_is_a_clock_fault() {
    let agent = Agent::new();
    let (mut call, _) = stream(&agent, Vec::new());
    agent.clock.fail();
    assert!(call.remaining().is_zero());
    let outcome = call.advance(Answer::Interrupted(Interruption::MaybeSent(Fault::Timeout)));
    assert_fails(outcome.unwrap_err(), "lost", Reason::ClockFault);
}

#[test]
fn a_verdict_stands_once_the_final_chunk_has_opened() {
    let agent = Agent::new();
    let whole = || {
        let (mut call, chunks) = stream(&agent, Vec::new());
        assert!(matches!(
            call.advance(Answer::Bytes(chunks.concat().to_vec())),
            Ok(Step::Read)
        ));
        call
    };
    assert!(matches!(
        whole().advance(Answer::Interrupted(BROKEN)),
        Ok(Step::Done(_))
    ));
    let cancelled = whole().advance(Answer::Interrupted(Interruption::MaybeSent(
        Fault::Cancelled,
    )));
    assert_fails(cancelled.unwrap_err(), "lost", Reason::Cancelled);
    let trailing = whole().advance(Answer::Bytes([0].to_vec()));
    assert_fails(
        trailing.unwrap_err(),
        "unauthenticated",
        Reason::MalformedReply,
    );

    let mut late = whole();
    agent.clock.set(700, 700);
    assert!(matches!(late.advance(Answer::End), Ok(Step::Done(_))));
}

#[test]
fn output_that_the_application_did_not_take_is_never_called_whole() {
    let agent = Agent::new();
    let (mut call, chunks) = stream(&agent, vec![item("a")]);
    assert!(matches!(
        call.advance(Answer::Bytes(chunks.concat().to_vec())),
        Ok(Step::Items(_))
    ));
    assert_fails(
        call.advance(Answer::Interrupted(BROKEN)).unwrap_err(),
        "lost",
        Reason::ConnectionLost,
    );
}

#[test]
fn once_headers_have_arrived_no_host_can_say_that_nothing_was_sent() {
    let agent = Agent::new();
    let unsent = Interruption::BeforeSending(Fault::Connect);
    let (mut call, _) = agent.prepare(Task::new("read"));
    assert_fails(
        call.advance(Answer::Interrupted(unsent)).unwrap_err(),
        "not_sent",
        Reason::ConnectionFailed,
    );
    let (mut call, _) = stream(&agent, Vec::new());
    assert_fails(
        call.advance(Answer::Interrupted(unsent)).unwrap_err(),
        "lost",
        Reason::ConnectionLost,
    );
}

#[test]
fn a_host_that_cannot_stream_gives_the_whole_reply_at_once() {
    let agent = Agent::new();
    let outcome = |change: fn(&mut Vec<u8>)| {
        let (mut call, request) = agent.prepare(Task::new("read"));
        let mut body = agent.serve(&request, vec![item("a")]).body;
        change(&mut body);
        call.advance(Answer::Reply { status: 200, body })
    };
    assert!(
        matches!(outcome(|_| ()), Ok(Step::Done(Completion::Sealed(reply))) if reply.items == [b"a"])
    );
    let cut = outcome(|body| body.truncate(body.len() - 1));
    assert_fails(cut.unwrap_err(), "lost", Reason::ConnectionLost);
    let longer = outcome(|body| body.push(0));
    assert_fails(
        longer.unwrap_err(),
        "unauthenticated",
        Reason::MalformedReply,
    );
}

#[test]
fn a_sealed_task_with_message_fields_is_refused_and_not_sent_without_them() {
    let mut task = Task::new("read");
    task.message_fields = Some(b"{}".into());
    let refusal = Agent::new().caller().send_sealed_task(task).unwrap_err();
    assert_fails(refusal, "not_sent", Reason::InvalidInput);
}

#[test]
fn a_reply_is_accepted_once() {
    let agent = Agent::new();
    let (mut call, chunks) = stream(&agent, Vec::new());
    call.advance(Answer::Bytes(chunks.concat().to_vec()))
        .unwrap();
    assert!(matches!(call.advance(Answer::End), Ok(Step::Done(_))));
    let again = start_reading(&mut call, 200);
    assert_fails(again.unwrap_err(), "unauthenticated", Reason::AlreadyUsed);
}

#[test]
fn nothing_is_posted_to_a_callee_that_does_not_offer_to_take_it() {
    let refusal = |agent: Agent| {
        let started = agent.caller().send_sealed_task(with_payload("12345"));
        agent.try_prepare(started.unwrap()).unwrap_err()
    };
    let off = Agent::with(|options| options.sealed.calls = SealedCalls::Off);
    assert_fails(refusal(off), "not_sent", Reason::ProfileNotOffered);
    let small = Agent::with(|options| options.sealed.max_payload_bytes = 4);
    assert_fails(refusal(small), "not_sent", Reason::TooLarge);
}

#[test]
fn fixed_secrets_give_no_assurance() {
    let agent = Agent::new();
    let assurance = |task| {
        agent
            .call(task, Vec::new())
            .unwrap()
            .accepted
            .authentication()
            .assurance
    };
    let mut task = Task::new("read");
    assert_eq!(assurance(task.clone()), Assurance::Pinned);
    danger::fix_sealed_secrets(&mut task, [1; 32], [2; 64]);
    assert_eq!(assurance(task), Assurance::None);
}

#[test]
fn a_declared_length_is_not_allocated_in_advance() {
    let started = trusting_caller(&TestClock::new()).stream_sealed_task(Task::new("read"));
    let (call, _, key) = Puppet::new(1).receive(started.unwrap());
    let mut huge = record(3, b"the start of 60 MiB");
    huge[1..5].copy_from_slice(&(60_u32 << 20).to_be_bytes());
    let reply = key.seal(&huge);
    let memory = allocation_counter::measure(|| {
        let end = read(call, 200, &[&reply]).end;
        assert_fails(end.unwrap_err(), "unauthenticated", Reason::MalformedReply);
    });
    assert!(memory.bytes_max < 64 << 10, "{memory:?}");
}

#[test]
fn nothing_private_shows_in_debug() {
    let agent = Agent::new();
    let mut task = with_payload("canary");
    task.record_id = Some("canary".into());
    let (call, request) = agent.prepare(task.clone());
    let shown = format!("{task:?} {call:?} {:?}", item("canary"));
    let reply = judge(call, &agent.serve(&request, vec![item("canary")])).unwrap();
    let shown = format!("{shown} {reply:?} {:?}", Step::Items(reply.items.clone()));
    // As text, or as a list of numbers.
    assert!(
        !shown.contains("canary") && !shown.contains("99, 97"),
        "{shown}"
    );
}
