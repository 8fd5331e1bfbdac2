//! The callee up to the handler: what it refuses, and at which stage.

use std::time::Duration;

use ca2a_response::callee::{self, SealedCalls};
use ca2a_response::{Chain, Identity, Stage, Task};

use crate::base::{self, START};
use crate::host::{Agent, assert_denied, failed, judge, with_payload};
use crate::wire::{self, PREAMBLE_BYTES, record};

/// Three chunks, of which the first holds the head and the proof.
fn long_task() -> Task {
    with_payload(vec![1; 40_000])
}

#[test]
fn a_request_whose_proof_does_not_open_gets_an_unsigned_400() {
    let agent = Agent::new();
    let (_, request) = agent.prepare(Task::new("read"));
    let proof_end = PREAMBLE_BYTES + wire::split_chunks(&request[PREAMBLE_BYTES..])[0].len();
    // Each try costs a decapsulation, so this takes the header, and every seventh byte after it.
    for at in (0..7)
        .chain((7..proof_end).step_by(7))
        .chain([proof_end - 1])
    {
        let mut flipped = request.clone();
        flipped[at] ^= 1;
        assert_eq!(
            agent.serve(&flipped, Vec::new()).status,
            400,
            "flipped at {at}"
        );
        assert_eq!(
            agent.serve(&request[..at], Vec::new()).status,
            400,
            "cut at {at}"
        );
    }
    assert_eq!(agent.runs(), 0);
}

#[test]
fn the_proof_must_open_within_512_kib_and_the_read_timeout() {
    let agent = Agent::new();
    let status_after_padding = |padding: usize| {
        let records = [vec![0; padding], record(1, b"{}"), record(2, &[0; 64])].concat();
        let request = agent.seal(&records);
        agent.serve(&request, Vec::new()).status
    };
    assert_eq!(status_after_padding(500 << 10), 200);
    assert_eq!(status_after_padding(512 << 10), 400);

    let (_, request) = agent.prepare(Task::new("read"));
    let (mut delivery, _) = agent.upload(&[]);
    agent.clock.set(9, 9);
    let step = delivery.advance(callee::Answer::Bytes(request[..50].to_vec()));
    assert!(matches!(step, callee::Step::Read(time) if time == Duration::from_secs(1)));
    agent.clock.set(10, 10);
    let step = delivery.advance(callee::Answer::Bytes(request[50..].to_vec()));
    assert_eq!(agent.finish((delivery, step), Vec::new()).status, 400);
}

#[test]
fn the_512_kib_count_across_reads_and_end_the_reading() {
    let agent = Agent::new();
    let request = agent.seal(&vec![0; 600 << 10]);
    let (within, over) = request.split_at(512 << 10);
    let (mut delivery, step) = agent.upload(&within.chunks(64 << 10).collect::<Vec<_>>());
    assert!(matches!(step, callee::Step::Read(_)));
    let step = delivery.advance(callee::Answer::Bytes(over[..1].to_vec()));
    assert!(!matches!(step, callee::Step::Read(_)));
    assert_eq!(agent.finish((delivery, step), Vec::new()).status, 400);
}

#[test]
fn a_request_starts_with_one_head_within_its_limit_and_a_proof() {
    let agent = Agent::new();
    let status = |records: &[&[u8]]| {
        let request = agent.seal(&records.concat());
        agent.serve(&request, Vec::new()).status
    };
    let head_of = |bytes| record(1, &vec![b' '; bytes]);
    let (head, proof) = (head_of(2), record(2, &[0; 64]));
    assert_eq!(status(&[&head_of(256 << 10), &proof]), 200);
    assert_eq!(status(&[&head_of((256 << 10) + 1), &proof]), 400);
    assert_eq!(status(&[&head, &head, &proof]), 400);
    assert_eq!(status(&[&head, &record(3, &[0; 64])]), 400);
}

#[test]
fn a_damaged_copy_of_a_task_that_ran_is_a_duplicate_and_never_unstarted() {
    let agent = Agent::new();
    let damages: [fn(&mut Vec<u8>); 4] = [
        |_| (),
        |request| request[20_000] ^= 1,
        |request| request.truncate(20_000),
        |request| request.push(0),
    ];
    for (index, damage) in damages.into_iter().enumerate() {
        let (call, mut request) = agent.prepare(long_task());
        agent.serve(&request, Vec::new());
        damage(&mut request);
        let outcome = judge(call, &agent.serve(&request, Vec::new()));
        assert_denied(outcome, "REQUEST_REPLAYED", Stage::Duplicate);
        assert_eq!(agent.runs(), index + 1);
    }
}

#[test]
fn a_task_that_was_told_it_never_started_never_does() {
    let agent = Agent::new();
    let damages: [fn(&mut Vec<u8>); 5] = [
        |request| request[20_000] ^= 1,
        |request| request.truncate(20_000),
        |request| request.truncate(request.len() - 17),
        |request| *request.last_mut().unwrap() ^= 1,
        |request| request.push(0),
    ];
    for damage in damages {
        let (call, request) = agent.prepare(long_task());
        let mut damaged = request.clone();
        damage(&mut damaged);
        let outcome = judge(call, &agent.serve(&damaged, Vec::new()));
        assert_denied(outcome, "SEALED_CHANNEL_ERROR", Stage::Admission);
        agent.serve(&request, Vec::new());
    }
    assert_eq!(agent.runs(), 0);
}

#[test]
fn one_payload_at_most_follows_the_proof() {
    let agent = Agent::new();
    let payload = record(3, b"a");
    for tail in [Vec::new(), payload.clone(), record(3, b"")] {
        assert_eq!(agent.serve_by_hand(|_| (), &tail), "accepted");
    }
    let payloads = agent.started.take().into_iter().map(|task| task.payload);
    let payloads: Vec<_> = payloads.map(|bytes| bytes.as_deref().cloned()).collect();
    assert_eq!(payloads, [None, Some(b"a".into()), Some(Vec::new())]);
    for tail in [
        record(1, b"{}"),
        record(2, &[0; 64]),
        record(5, b"a"),
        payload.repeat(2),
        [payload.clone(), record(4, b"{}")].concat(),
        payload[..5].into(),
    ] {
        let ending = agent.serve_by_hand(|_| (), &tail);
        assert_eq!(ending, "SEALED_CHANNEL_ERROR at admission");
    }
    assert_eq!(agent.runs(), 0);
}

#[test]
fn a_payload_and_a_body_each_have_a_limit() {
    let agent = Agent::with(|options| options.sealed.max_payload_bytes = 1 << 20);
    let ending = |tail: &[u8]| agent.serve_by_hand(|_| (), tail);
    assert_eq!(ending(&record(3, &vec![1; 1 << 20])), "accepted");
    // The header alone is refused.
    let over = &record(3, &vec![1; (1 << 20) + 1])[..5];
    assert_eq!(ending(over), "PAYLOAD_TOO_LARGE at admission");

    let body_limit = (2 << 20) + (1 << 14);
    assert_eq!(ending(&vec![0; body_limit - 5000]), "accepted");
    assert_eq!(
        ending(&vec![0; body_limit]),
        "PAYLOAD_TOO_LARGE at admission"
    );
}

#[test]
fn each_chunk_has_the_read_timeout_and_the_body_the_upload_timeout() {
    let outcome_at_pace = |seconds_a_chunk: i64, upload_timeout| {
        let agent = Agent::with(|options| {
            options.sealed.upload_timeout = Duration::from_secs(upload_timeout);
        });
        let (call, request) = agent.prepare_stream(long_task());
        let (preamble, chunks) = request.split_at(PREAMBLE_BYTES);
        let chunks = wire::split_chunks(chunks);
        let (mut delivery, mut step) = agent.upload(&[preamble, chunks[0]]);
        for (number, chunk) in (1..).zip(&chunks[1..]) {
            agent
                .clock
                .set(number * seconds_a_chunk, number * seconds_a_chunk);
            if matches!(step, callee::Step::Read(_)) {
                step = delivery.advance(callee::Answer::Bytes(chunk.to_vec()));
            }
        }
        judge(call, &agent.finish((delivery, step), Vec::new()))
    };
    assert!(outcome_at_pace(9, 28).is_ok());
    assert_denied(
        outcome_at_pace(10, 300),
        "SEALED_CHANNEL_ERROR",
        Stage::Admission,
    );
    assert_denied(
        outcome_at_pace(9, 27),
        "SEALED_CHANNEL_ERROR",
        Stage::Admission,
    );
}

#[test]
fn a_credential_that_expires_during_the_upload_starts_nothing() {
    let agent = Agent::new();
    let mut grant = base::grant(1);
    grant.not_after = Some(START + 5);
    let identity = Identity::new(Chain::issue(&base::key(0), grant).unwrap(), base::key(1));
    let (call, request) = agent.prepare_as(&agent.caller_as(identity.unwrap()), long_task());
    let delivering = agent.upload(&[&request]);
    agent.clock.set(6, 6);
    let outcome = judge(call, &agent.finish(delivering, Vec::new()));
    assert_denied(outcome, "CREDENTIAL_EXPIRED", Stage::Admission);
}

#[test]
fn subjects_share_the_payload_budget_and_each_has_room_for_one() {
    let agent = Agent::with(|options| {
        options.sealed.max_payload_bytes = 100;
        options.payload_budget = 250;
    });
    let prepare = |path: &[u8]| {
        agent.prepare_as(
            &agent.caller_as(base::identity(path)),
            with_payload([1; 100]),
        )
    };
    let hold = |path| agent.upload(&[&prepare(path).1]);
    let outcome = |path| {
        let (call, request) = prepare(path);
        judge(call, &agent.serve(&request, Vec::new()))
    };

    let first = hold(&[1, 2, 3]);
    assert_denied(outcome(&[1]), "CALLEE_BUSY", Stage::Admission);
    assert_denied(outcome(&[1, 4]), "CALLEE_BUSY", Stage::Admission);
    assert!(outcome(&[5]).is_ok());

    let second = hold(&[5]);
    assert_denied(outcome(&[6]), "CALLEE_BUSY", Stage::Admission);
    agent.finish(first, Vec::new());
    assert!(outcome(&[1]).is_ok());
    drop(second);
    assert!(outcome(&[5]).is_ok());
}

#[test]
fn a_long_head_takes_room_too() {
    let agent = Agent::with(|options| {
        options.sealed.max_payload_bytes = 100;
        options.payload_budget = 32 << 20;
    });
    // The third subject's share is an eighth of that, which has room for twenty such heads.
    let caller = agent.caller_as(base::identity(&[1, 2, 3]));
    let prepare = |bytes| agent.prepare_as(&caller, base::named(&"r".repeat(bytes)));
    let outcome = |bytes| {
        let (call, request) = prepare(bytes);
        judge(call, &agent.serve(&request, Vec::new()))
    };
    let _held = [(); 20].map(|()| agent.upload(&[&prepare(200_000).1]));
    assert_denied(outcome(200_000), "CALLEE_BUSY", Stage::Admission);
    outcome(1).unwrap();
}

#[test]
fn and_so_does_a_request_that_stalls_before_its_payload() {
    let agent = Agent::with(|options| options.payload_budget = 32 << 20);
    let caller = agent.caller_as(base::identity(&[1, 2, 3]));
    let prepare = || agent.prepare_as(&caller, base::named(&"r".repeat(200_000)));
    let _held = [(); 20].map(|()| {
        let (_, request) = prepare();
        agent.upload(&[&request[..request.len() - 17]])
    });
    let (call, request) = prepare();
    let outcome = judge(call, &agent.serve(&request, Vec::new()));
    assert_denied(outcome, "CALLEE_BUSY", Stage::Admission);
}

#[test]
fn a_handler_that_outlives_its_caller_keeps_its_room() {
    let agent = Agent::with(|options| {
        (options.sealed.max_payload_bytes, options.payload_budget) = (1, 1);
    });
    let (mut delivery, _) = agent.upload(&[&agent.prepare(with_payload("a")).1]);
    for answer in [callee::Answer::End, callee::Answer::Done] {
        delivery.advance(answer);
    }
    assert!(matches!(
        delivery.advance(callee::Answer::CallerLeft),
        callee::Step::Abort
    ));
    assert_denied(
        agent.call(with_payload("b"), Vec::new()),
        "CALLEE_BUSY",
        Stage::Admission,
    );
    drop(delivery);
    assert!(agent.call(with_payload("b"), Vec::new()).is_ok());
}

#[test]
fn a_denial_waits_for_the_bodys_end_or_closes_the_connection() {
    let agent = Agent::new();
    let refused = || {
        let mut task = long_task();
        task.capability = "write".into();
        let (call, request) = agent.prepare(task);
        let (delivery, step) = agent.upload(&[&request[..20_000]]);
        assert!(matches!(step, callee::Step::Read(_)));
        (call, delivery)
    };
    for (last_read, closes) in [(callee::Answer::End, false), (failed(), true)] {
        let (call, mut delivery) = refused();
        let step = delivery.advance(last_read);
        let reply = agent.finish((delivery, step), Vec::new());
        assert_eq!(
            reply.headers.contains(&("connection", "close".into())),
            closes
        );
        assert_denied(judge(call, &reply), "SCOPE_NOT_PERMITTED", Stage::Admission);
    }
}

#[test]
fn the_path_is_served_only_by_opting_in() {
    let agent = Agent::with(|options| options.sealed.calls = SealedCalls::Off);
    for method in ["GET", "POST", "OPTIONS"] {
        let delivering = agent.receive(method, wire::PATH);
        assert_eq!(agent.finish(delivering, Vec::new()).status, 404);
    }
}

#[test]
fn a_payload_with_spare_room_is_encrypted_in_place() {
    let agent = Agent::new();
    for length in [0, 1, 15_000, 16_384, 100_000, 1 << 20] {
        let content = Vec::from_iter((0..length).map(|index| (index % 251) as u8));
        let mut payload = Vec::with_capacity(length + length / 64 + (1 << 20));
        payload.extend(&content);
        let place = payload.as_ptr();
        let (call, request) = agent.prepare(with_payload(payload));
        assert_eq!(request.as_ptr(), place);
        judge(call, &agent.serve(&request, Vec::new())).unwrap();
        let task = agent.started.borrow_mut().pop().unwrap();
        assert!(task.payload.as_deref() == Some(&content));
    }
}
