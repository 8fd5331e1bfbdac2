//! Users who are refused, and how often the others may call.

use std::time::Duration;

use ca2a_response::callee::{Callee, Rate};
use ca2a_response::{CallError, SealedAccepted, Stage, Task};

use crate::base::{self, TestClock};
use crate::host::{Agent, assert_denied, judge};

const MINUTE: Duration = Duration::from_secs(60);

fn call_as(agent: &Agent, path: &[u8]) -> Result<SealedAccepted, CallError> {
    let caller = agent.caller_as(base::identity(path));
    let (call, request) = agent.prepare_as(&caller, Task::new("read"));
    judge(call, &agent.serve(&request, Vec::new()))
}

#[track_caller]
fn assert_limited(agent: &Agent, path: &[u8]) {
    assert_denied(call_as(agent, path), "RATE_LIMITED", Stage::Admission);
}

#[test]
fn a_refused_user_cannot_come_back_under_another_key() {
    let agent = Agent::with(|options| options.refused_users = vec![base::key(2).public_key()]);
    for path in [&[2][..], &[2, 3], &[1, 2]] {
        assert_denied(call_as(&agent, path), "USER_NOT_SERVED", Stage::Admission);
    }
    assert_eq!(agent.runs(), 0);
    call_as(&agent, &[1, 3]).unwrap();
}

#[test]
fn each_user_gets_its_calls_back_one_by_one() {
    let agent = Agent::with(|options| options.rate = Some(Rate::new(2, MINUTE)));
    for _ in 0..2 {
        call_as(&agent, &[1]).unwrap();
    }
    assert_limited(&agent, &[1]);
    call_as(&agent, &[2]).unwrap();

    agent.clock.pass(MINUTE / 2 - Duration::from_secs(1));
    let refusal = call_as(&agent, &[1]).unwrap_err().to_string();
    assert!(refusal.contains("try again in 1 s"), "{refusal}");
    agent.clock.pass(Duration::from_secs(1));
    call_as(&agent, &[1]).unwrap();
    assert_limited(&agent, &[1]);

    agent.clock.pass(10 * MINUTE);
    let served = (0..5).filter(|_| call_as(&agent, &[1]).is_ok());
    assert_eq!(served.count(), 2);
}

#[test]
fn the_keys_below_a_user_share_its_rate() {
    let mut rate = Rate::new(1, MINUTE);
    let agent = Agent::with(|options| options.rate = Some(rate));
    call_as(&agent, &[1, 2]).unwrap();
    assert_limited(&agent, &[1, 3]);

    rate.user_depth = 2;
    let agent = Agent::with(|options| options.rate = Some(rate));
    for path in [&[1][..], &[1, 2], &[1, 3]] {
        call_as(&agent, path).unwrap();
    }
    assert_limited(&agent, &[1, 2, 4]);
}

#[test]
fn a_rate_that_allows_nothing_is_refused() {
    for rate in [
        Rate::new(0, MINUTE),
        Rate::new(1, Duration::ZERO),
        Rate::new(1, Duration::MAX),
    ] {
        let mut options = base::options(&TestClock::new());
        options.rate = Some(rate);
        assert!(
            Callee::new(options)
                .unwrap_err()
                .to_string()
                .contains("a rate")
        );
    }
}
