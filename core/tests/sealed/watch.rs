//! A running task's chain is judged again each second.

use std::time::Duration;

use ca2a_response::callee;
use ca2a_response::revocation::{Snapshot, Statement};
use ca2a_response::{Chain, Identity, Stage, Task};

use crate::base::{START, grant, key};
use crate::host::{Agent, Seen, Yield, assert_denied, item, read};

/// A stream whose handler gives `first`, and `second` after a second in which `meanwhile` happens.
fn stream(chain: Chain, second: Yield, meanwhile: impl FnOnce(&Agent)) -> Seen {
    let agent = Agent::new();
    let caller = agent.caller_as(Identity::new(chain, key(1)).unwrap());
    let started = caller.stream_sealed_task(Task::new("read"));
    let (call, request) = agent.try_prepare(started.unwrap()).unwrap();

    let (mut delivery, _) = agent.upload(&[&request]);
    let callee::Step::Begin(head, _) = delivery.advance(callee::Answer::End) else {
        panic!("the task was not admitted")
    };
    delivery.advance(callee::Answer::Done);
    let callee::Step::Write(first, _) = delivery.advance(item("first")) else {
        panic!("the item was not written")
    };
    let step = delivery.advance(callee::Answer::Done);
    assert!(matches!(step, callee::Step::Poll(time) if time <= Duration::from_secs(1)));

    meanwhile(&agent);
    agent.clock.set(1, 1);
    let rest = agent.finish((delivery, step), vec![second]);
    read(call, 200, &[&head.body, &first, &rest.body])
}

fn valid_until(not_after: u64) -> Chain {
    let mut delegation = grant(1);
    delegation.not_after = Some(not_after);
    Chain::issue(&key(0), delegation).unwrap()
}

#[test]
fn a_stream_goes_on_while_its_chain_holds() {
    let seen = stream(valid_until(START + 1), item("second"), |_| ());
    assert_eq!(seen.streamed.concat(), b"firstsecond");
    assert!(seen.end.is_ok());
}

#[test]
fn no_item_leaves_once_a_credential_has_expired() {
    for second in [item("second"), callee::Answer::Quiet] {
        let seen = stream(valid_until(START), second, |_| ());
        assert_eq!(seen.streamed, [b"first"]);
        assert_denied(seen.end, "CREDENTIAL_EXPIRED", Stage::Handler);
    }
}

#[test]
fn nor_once_it_has_been_revoked() {
    let chain = valid_until(START + 60);
    let statement = Statement::sign(&chain, 0, &key(0), START).unwrap();
    let seen = stream(chain, item("second"), |agent| {
        let snapshot = Snapshot::new(START, vec![statement]).unwrap();
        agent
            .callee
            .update_revocations(snapshot.to_json().as_bytes())
            .unwrap();
    });
    assert_eq!(seen.streamed, [b"first"]);
    assert_denied(seen.end, "CREDENTIAL_REVOKED", Stage::Handler);
}

#[test]
fn a_long_item_is_cut_off_too() {
    let agent = Agent::new();
    let caller = agent.caller_as(Identity::new(valid_until(START + 1), key(1)).unwrap());
    let (_, request) = agent.prepare_as(&caller, Task::new("read"));
    let (mut delivery, _) = agent.upload(&[&request]);
    for answer in [
        callee::Answer::End,
        callee::Answer::Done,
        item(vec![1; 1 << 20]),
    ] {
        delivery.advance(answer);
    }
    agent.clock.set(1, 1);
    let step = delivery.advance(callee::Answer::Done);
    assert!(matches!(step, callee::Step::Write(..)));
    agent.clock.set(2, 2);
    let step = delivery.advance(callee::Answer::Done);
    assert!(matches!(step, callee::Step::Abort));
    assert_eq!(
        delivery.record().unwrap().code.unwrap(),
        "CREDENTIAL_EXPIRED"
    );
}
