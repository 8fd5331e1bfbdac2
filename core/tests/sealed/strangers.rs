//! What callers with no credential can make a callee hold.

use std::time::Duration;

use ca2a_response::callee::{Answer, Notice, Step};
use ca2a_response::{Evidence, Task};

use crate::host::{Agent, Delivering};
use crate::wire::record;

const MIB: usize = 1 << 20;
const ATTESTER_TURNS: usize = 8;

/// A base request of which `bytes` have arrived.
fn unfinished(agent: &Agent, bytes: usize) -> Delivering {
    let (mut delivery, _) = agent.receive("POST", "/ca2a/task/authenticated");
    let step = delivery.advance(Answer::Bytes(vec![b' '; bytes]));
    (delivery, step)
}

/// The status with which a request is refused when its body ends.
fn status(agent: &Agent, request: Delivering) -> u16 {
    agent.finish(request, Vec::new()).status
}

fn attesting() -> Agent {
    Agent::with(|options| options.attest = true)
}

fn handshakes(agent: &Agent, count: usize) -> Vec<Delivering> {
    let start = |_| agent.receive("GET", "/.well-known/ca2a/channel?nonce=n");
    (0..count).map(start).collect()
}

fn is_due(agent: &Agent, (_, step): &Delivering) -> bool {
    matches!(step, Step::Wait(ticket, _) if agent.callee.due_tickets().contains(ticket))
}

fn is_busy(step: &Step) -> bool {
    matches!(step, Step::Respond(response) if response.status == 503)
}

#[test]
fn unfinished_bodies_share_64_mib_and_a_newcomer_displaces_the_oldest() {
    let agent = Agent::new();
    let (_, request) = agent.prepare(Task::new("read"));
    let flood = Vec::from_iter((0..66).map(|_| unfinished(&agent, MIB)));

    let bystander = agent.upload(&[&request[..50], &request[50..]]);
    agent.finish(bystander, Vec::new());
    assert_eq!(agent.runs(), 1);

    let statuses = Vec::from_iter(flood.into_iter().map(|each| status(&agent, each)));
    assert_eq!(statuses, [vec![503; 3], vec![400; 63]].concat());
}

#[test]
fn unfinished_sealed_heads_count_too_and_a_small_budget_leaves_16_mib() {
    let agent = Agent::with(|options| options.payload_budget = 1);
    let request = agent.seal(&record(1, &vec![b' '; 200 << 10]));
    let part = &request[..128 << 10];
    let mut flood = Vec::from_iter((0..129).map(|_| agent.upload(&[part]))).into_iter();
    assert_eq!(status(&agent, flood.next().unwrap()), 503);
    assert_eq!(status(&agent, flood.next().unwrap()), 400);
}

#[test]
fn a_request_that_has_ended_or_was_dropped_takes_no_room() {
    let agent = Agent::with(|options| options.payload_budget = 1);
    let slow = unfinished(&agent, 1);
    let mut refused = Vec::new();
    for _ in 0..17 {
        drop(unfinished(&agent, MIB));
        let (mut delivery, _) = unfinished(&agent, MIB);
        delivery.advance(Answer::Failed);
        refused.push(delivery);
    }
    assert_eq!(status(&agent, slow), 400);
}

#[test]
fn a_task_whose_sender_is_known_is_never_displaced() {
    let agent = Agent::with(|options| options.payload_budget = 1);
    let (_, request) = agent.prepare(crate::host::with_payload(vec![0; 100_000]));
    let (mut delivery, _) = agent.upload(&[&request[..50_000]]);
    let _flood = Vec::from_iter((0..17).map(|_| unfinished(&agent, MIB)));
    let step = delivery.advance(Answer::Bytes(request[50_000..].to_vec()));
    agent.finish((delivery, step), Vec::new());
    assert_eq!(agent.runs(), 1);
}

#[test]
fn the_attester_may_stall_for_25_seconds() {
    let agent = attesting();
    let (mut delivery, step) = handshakes(&agent, 1).remove(0);
    assert!(matches!(step, Step::Attest(_, time) if time == Duration::from_secs(25)));
    agent.clock.set(24, 24);
    let step = delivery.advance(Answer::Evidence(Evidence::new("tpm", "claimed")));
    assert!(matches!(step, Step::Respond(response) if response.status == 200));
}

#[test]
fn the_attester_takes_the_oldest_and_the_newest_handshake_by_turns_and_none_whose_sender_left() {
    let agent = attesting();
    let mut running = handshakes(&agent, ATTESTER_TURNS);
    assert!(
        running
            .iter()
            .all(|(_, step)| matches!(step, Step::Attest(..)))
    );
    let [mut gone, mut oldest, middle, newest] = handshakes(&agent, 4).try_into().unwrap();
    assert!(agent.callee.due_tickets().is_empty());

    assert!(is_busy(&gone.0.advance(Answer::CallerLeft)));
    assert_eq!(gone.0.take_notice(), None);
    assert_eq!(status(&agent, running.remove(0)), 200);
    assert!(is_due(&agent, &oldest) && !is_due(&agent, &newest));
    assert!(matches!(oldest.0.advance(Answer::Done), Step::Attest(..)));

    drop(oldest);
    assert!(is_due(&agent, &newest) && !is_due(&agent, &middle));
}

#[test]
fn at_most_1024_handshakes_wait_for_at_most_25_seconds_and_the_log_hears_once_a_minute() {
    let agent = attesting();
    let _running = handshakes(&agent, ATTESTER_TURNS);
    let mut waiting = handshakes(&agent, 1025);
    assert!(is_due(&agent, &waiting[0]));
    assert_eq!(agent.callee.due_tickets().len(), 1);

    let mut look_at = |index: usize, seconds| {
        agent.clock.set(seconds, seconds);
        let (delivery, _) = &mut waiting[index];
        let was_refused = is_busy(&delivery.advance(Answer::Done));
        let was_logged = matches!(delivery.take_notice(), Some(Notice::Overload(_)));
        (was_refused, was_logged)
    };
    assert_eq!(look_at(0, 0), (true, true));
    assert_eq!(look_at(1, 24), (false, false));
    assert_eq!(look_at(1, 25), (true, false));
    assert_eq!(look_at(2, 60), (true, true));
}
