//! How a body is divided between reads changes nothing, at either end.

use ca2a_response::{CallError, Reason, Task};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::base::assert_fails;
use crate::host::{Agent, item, judge, read, with_payload};

/// Lengths near the edges of a padding unit and of a chunk.
fn content() -> impl Strategy<Value = Vec<u8>> {
    (prop_oneof![0..600_usize, 15_000..17_000_usize], any::<u8>())
        .prop_map(|(length, byte)| vec![byte; length])
}

fn split<'a>(bytes: &'a [u8], cuts: &[Index]) -> Vec<&'a [u8]> {
    let mut edges: Vec<_> = cuts.iter().map(|cut| cut.index(bytes.len() + 1)).collect();
    edges.extend([0, bytes.len()]);
    edges.sort_unstable();
    edges
        .windows(2)
        .map(|edge| &bytes[edge[0]..edge[1]])
        .collect()
}

/// A place in a body, and the bits to flip there.
type Damage = Option<(Index, u8)>;

fn damaged(mut body: Vec<u8>, damage: &Damage) -> Vec<u8> {
    if let Some((place, bits)) = damage {
        let place = place.index(body.len());
        body[place] ^= bits;
    }
    body
}

/// An outcome without the digest, which differs from call to call.
fn summary<T>(outcome: Result<T, CallError>) -> Option<String> {
    outcome.err().map(|error| error.to_string())
}

/// Two agents in the same state would still issue different challenges. So a test asks one agent
/// twice, for a task whose records have the same lengths each time.
fn named(mut task: Task) -> Task {
    task.record_id = Some("same".into());
    task
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn a_reply_reads_the_same_in_any_pieces(
        items in vec(content(), 0..4),
        cuts in vec(any::<Index>(), 0..40),
        damage: Damage,
    ) {
        let agent = Agent::new();
        let seen_with = |cuts: &[Index]| {
            let (call, request) = agent.prepare_stream(named(Task::new("read")));
            let reply = agent.serve(&request, items.iter().cloned().map(item).collect());
            let seen = read(call, reply.status, &split(&damaged(reply.body, &damage), cuts));
            (seen.streamed, summary(seen.end))
        };
        let whole = seen_with(&[]);
        prop_assert_eq!(&seen_with(&cuts), &whole);
        prop_assert!(items.starts_with(&whole.0));
        if damage.is_none() {
            prop_assert_eq!(whole, (items, None));
        }
    }

    #[test]
    fn a_request_reads_the_same_in_any_pieces(
        payload in content(),
        cuts in vec(any::<Index>(), 0..40),
        damage: Damage,
    ) {
        let agent = Agent::new();
        let seen_with = |cuts: &[Index]| {
            let (call, request) = agent.prepare(named(with_payload(payload.clone())));
            let delivering = agent.upload(&split(&damaged(request, &damage), cuts));
            let outcome = summary(judge(call, &agent.finish(delivering, Vec::new())));
            let received = agent.started.borrow_mut().pop().map(|task| task.payload.unwrap().to_vec());
            (received, outcome)
        };
        let whole = seen_with(&[]);
        prop_assert_eq!(&seen_with(&cuts), &whole);
        if damage.is_none() {
            prop_assert_eq!(whole, (Some(payload), None));
        }
    }
}

#[test]
fn a_reply_that_is_cut_at_any_byte_is_lost() {
    let agent = Agent::new();
    let exchange = || {
        let (call, request) = agent.prepare(named(Task::new("read")));
        (call, agent.serve(&request, vec![item("a")]).body)
    };
    for length in 0..exchange().1.len() {
        let (call, reply) = exchange();
        let seen = read(call, 200, &[&reply[..length]]);
        assert!(seen.streamed.is_empty());
        assert_fails(seen.end.unwrap_err(), "lost", Reason::ConnectionLost);
    }
}

#[test]
fn both_bodies_can_arrive_a_byte_at_a_time() {
    let agent = Agent::new();
    let (call, request) = agent.prepare(with_payload("question"));
    let delivering = agent.upload(&request.chunks(1).collect::<Vec<_>>());
    let reply = agent.finish(delivering, vec![item("answer")]).body;
    let seen = read(call, 200, &reply.chunks(1).collect::<Vec<_>>());
    assert_eq!(seen.end.unwrap().output(), b"answer");
}
