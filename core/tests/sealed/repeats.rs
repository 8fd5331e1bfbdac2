//! A caller does not send a request again that may have run.

use ca2a_response::{
    Answer, CallError, Caller, Execution, Fault, Interruption, Reason, Step, Task,
};

use crate::app::{Headers, gateway, request, response};
use crate::base::{self, assert_fails};
use crate::grants::under;
use crate::host::{Agent, Yield, failed, item, judge, start_reading};

const FIRST_TRY: Headers<'_> = &[("x-stainless-retry-count", "0")];
const RETRY: Headers<'_> = &[("x-stainless-retry-count", "1")];

const BROKEN: Interruption = Interruption::MaybeSent(Fault::Connect);
const UNSENT: Interruption = Interruption::BeforeSending(Fault::Connect);

struct Client {
    agent: Agent,
    caller: Caller,
}

impl Client {
    fn new() -> Self {
        let agent = gateway(|_| ());
        let caller = agent.caller();
        Self { agent, caller }
    }

    fn send(&self, task: Task, yields: Vec<Yield>) -> Result<u16, CallError> {
        let started = self.caller.send_sealed_task(task)?;
        let (call, body) = self.agent.try_prepare(started)?;
        let reply = judge(call, &self.agent.serve(&body, yields))?;
        Ok(reply.response.unwrap().status)
    }

    /// Whether the task reached the app.
    fn runs(&self, task: Task) -> bool {
        let before = self.agent.runs();
        let outcome = self.send(task, vec![response(200, &[])]);
        assert_eq!(outcome.is_ok(), self.agent.runs() > before);
        outcome.is_ok()
    }

    fn interrupt(&self, task: Task, interruption: Interruption) {
        let (mut call, _) = self.agent.prepare_as(&self.caller, task);
        assert!(call.advance(Answer::Interrupted(interruption)).is_err());
    }
}

fn post(headers: Headers<'_>, body: &str) -> Task {
    request("POST", "/pay", headers, body)
}

#[test]
fn a_repeat_gets_the_first_failure_for_two_minutes() {
    let client = Client::new();
    client.interrupt(post(&[], "a"), BROKEN);
    client.agent.clock.set(119, 119);
    let repeat = client.send(post(&[], "a"), Vec::new()).unwrap_err();
    assert_fails(repeat, "lost", Reason::ConnectionLost);

    assert!(client.runs(post(&[], "b")));
    assert!(client.runs(request("PUT", "/pay", &[], "a")));
    assert!(client.runs(request("POST", "/pay?2", &[], "a")));
    client.agent.clock.set(120, 120);
    assert!(client.runs(post(&[], "a")));
}

#[test]
fn so_does_one_after_the_app_raised_or_the_call_was_dropped() {
    let client = Client::new();
    let first = client.send(post(&[], "a"), vec![failed()]).unwrap_err();
    let repeat = client.send(post(&[], "a"), Vec::new()).unwrap_err();
    assert_eq!(
        (repeat.outcome(), repeat.execution()),
        ("denied", first.execution())
    );
    assert_eq!(client.agent.runs(), 1);

    drop(client.agent.prepare_as(&client.caller, post(&[], "b")));
    assert!(!client.runs(post(&[], "b")));
}

#[test]
fn a_retry_is_known_by_its_number_though_its_body_differs() {
    let client = Client::new();
    client.interrupt(post(FIRST_TRY, "boundary 1"), BROKEN);
    assert!(!client.runs(post(RETRY, "boundary 2")));
    assert!(client.runs(post(FIRST_TRY, "boundary 3")));
}

#[test]
fn a_caller_can_mean_to_repeat_but_its_sdk_cannot() {
    let client = Client::new();
    let meant = ("CA2A-Repeat", "allow");
    client.interrupt(post(&[meant], "a"), BROKEN);
    assert!(!client.runs(post(&[meant, RETRY[0]], "a")));
    assert!(client.runs(post(&[meant], "a")));
    assert!(client.runs(post(&[], "a")));
}

#[test]
fn what_is_safe_or_never_started_or_was_answered_is_sent_again() {
    let client = Client::new();
    client.interrupt(request("GET", "/", &[], ""), BROKEN);
    assert!(client.runs(request("GET", "/", &[], "")));

    // Another request on the same route has failed, and must not be taken for these.
    client.interrupt(post(FIRST_TRY, "other"), BROKEN);
    client.interrupt(post(FIRST_TRY, "a"), UNSENT);
    assert!(client.runs(post(RETRY, "a")));
    let status = client.send(post(FIRST_TRY, "b"), vec![response(503, &[])]);
    assert_eq!(status, Ok(503));
    assert!(client.runs(post(RETRY, "b")));
}

#[test]
fn a_redirect_that_cannot_be_followed_has_still_run() {
    let client = Client::new();
    let (call, body) = client.agent.prepare_as(&client.caller, post(&[], "a"));
    let reply = judge(call, &client.agent.serve(&body, vec![response(303, &[])])).unwrap();

    let mut next = request("GET", "/done", &[], "");
    next.redirected_from = Some(reply.accepted.authentication().request_sha256);
    let (mut call, step) = (client.caller.send_sealed_task(next)).unwrap();
    assert!(matches!(step, Step::Http(_)));
    let error = call.advance(Answer::Interrupted(UNSENT)).unwrap_err();
    assert_eq!(error.execution(), Execution::Unknown);
    assert_fails(error, "lost", Reason::RedirectFailed);
    assert!(!client.runs(post(&[], "a")));
}

#[test]
fn a_retry_is_not_sent_after_a_redirect_to_its_result() {
    for (status, is_sent) in [(303, false), (307, true)] {
        let client = Client::new();
        let first = client.send(post(FIRST_TRY, "a"), vec![response(status, &[])]);
        assert_eq!(first, Ok(status));
        assert_eq!(client.runs(post(RETRY, "a")), is_sent);
        assert!(client.runs(post(FIRST_TRY, "a")));
    }
}

#[test]
fn leaving_a_good_response_stops_its_retries_alone() {
    let client = Client::new();
    let started = (client.caller).stream_sealed_task(post(FIRST_TRY, "a"));
    let (mut call, body) = client.agent.try_prepare(started.unwrap()).unwrap();
    let served = client
        .agent
        .serve(&body, vec![response(200, &[]), item("1")]);
    start_reading(&mut call, 200).unwrap();
    let step = call.advance(Answer::Bytes(served.body[..served.body.len() - 1].to_vec()));
    assert!(matches!(step, Ok(Step::Response(..))));
    drop(call);

    assert!(!client.runs(post(RETRY, "a")));
    assert!(!client.runs(post(RETRY, "a, with a new boundary")));
    assert!(client.runs(post(FIRST_TRY, "a")));
}

#[test]
fn one_users_failure_is_not_anothers_and_no_user_can_push_it_out() {
    let client = Client::new();
    let by = |user, body: &str| under(&base::identity(&[user]), post(&[], body));
    client.interrupt(by(1, "a"), BROKEN);
    assert!(client.runs(by(2, "a")));

    let busy = base::identity(&[2]);
    for number in 0..8192 {
        drop(
            client
                .caller
                .send_sealed_task(under(&busy, post(FIRST_TRY, &number.to_string()))),
        );
    }
    assert!(!client.runs(by(1, "a")));
}
