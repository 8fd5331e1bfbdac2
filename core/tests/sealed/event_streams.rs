//! An event stream outlasts the default timeout, and nothing else does.

use std::time::Duration;

use ca2a_response::{Answer, Call, CallError, Reason, Step, Task};

use crate::app::{gateway, request, response};
use crate::base::assert_fails;
use crate::host::{Agent, item, start_reading};

const EVENTS: &str = "Text/Event-Stream; charset=utf-8";
const DAY: Duration = Duration::from_hours(24);

fn get() -> Task {
    request("GET", "/events", &[], "")
}

/// A call that has handed out its response, and the last byte of the reply, which it has not seen.
fn opened(agent: &Agent, task: Task, status: u16, content_type: &str) -> (Call, Vec<u8>) {
    let (mut call, request) = agent.prepare_stream(task);
    let head = response(status, &[("content-type", content_type)]);
    let mut reply = agent.serve(&request, vec![head, item("data: 1\n\n")]).body;
    let last = reply.split_off(reply.len() - 1);
    start_reading(&mut call, 200).unwrap();
    let step = call.advance(Answer::Bytes(reply));
    assert!(matches!(step, Ok(Step::Response(..))));
    assert!(matches!(call.advance(Answer::Taken), Ok(Step::Items(_))));
    (call, last)
}

fn after_a_week(task: Task, status: u16, content_type: &str) -> Result<Step, CallError> {
    let agent = gateway(|_| ());
    let (mut call, last) = opened(&agent, task, status, content_type);
    agent.clock.pass(7 * DAY);
    call.advance(Answer::Taken)?;
    call.advance(Answer::Bytes(last))?;
    call.advance(Answer::End)
}

#[test]
fn an_event_stream_has_no_default_deadline() {
    for task in [get(), request("POST", "/mcp", &[], "{}")] {
        assert!(matches!(after_a_week(task, 200, EVENTS), Ok(Step::Done(_))));
    }
}

#[test]
fn any_other_response_has_one() {
    for (status, content_type) in [(200, "application/json"), (500, EVENTS)] {
        let error = after_a_week(get(), status, content_type).unwrap_err();
        assert_fails(error, "lost", Reason::Timeout);
    }
}

#[test]
fn a_chosen_timeout_bounds_it_even_if_that_equals_the_default() {
    let mut task = get();
    task.timeout = Some(Duration::from_secs(600));
    let error = after_a_week(task, 200, EVENTS).unwrap_err();
    assert_fails(error, "lost", Reason::Timeout);
}

#[test]
fn a_silent_one_still_ends() {
    let agent = gateway(|_| ());
    let (mut call, last) = opened(&agent, get(), 200, EVENTS);
    assert!(matches!(call.advance(Answer::Taken), Ok(Step::Read)));
    assert_eq!(call.remaining(), Duration::from_secs(60));
    agent.clock.pass(Duration::from_secs(60));
    let error = call.advance(Answer::Bytes(last)).unwrap_err();
    assert_fails(error, "lost", Reason::Timeout);
}

#[test]
fn its_default_grant_still_ends_after_ten_minutes() {
    let agent = gateway(|_| ());
    let mut task = get();
    task.grant = Some(vec!["write".into()]);
    opened(&agent, task, 200, EVENTS);
    let identity = agent.latest_identity().unwrap();
    let not_after = identity.chain().not_after();
    assert_eq!(not_after, Some(crate::base::START + 600));
}
