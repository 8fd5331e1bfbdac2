//! HTTP requests inside sealed calls.

use ca2a_response::callee::{Callee, GatewayOptions, SealedCalls, Users};
use ca2a_response::sealed::{InnerRequest, InnerResponse};
use ca2a_response::{Stage, Task};

use crate::app::{Headers, gateway, owned, request, response};
use crate::base::{self, TestClock};
use crate::host::{Agent, assert_denied, finished, item};

fn get(headers: Headers<'_>) -> Task {
    request("GET", "/tasks/7?full=1", headers, "")
}

#[test]
fn no_header_from_outside_says_who_is_calling() {
    let agent = gateway(|_| ());
    let task = get(&[
        ("Accept", "caf\u{e9}"),
        ("Host", "elsewhere"),
        ("forwarded", "for=a"),
        ("x_forwarded_for", "a"),
        ("ca2a-subject", "root"),
        ("ca2a_subject", "root"),
        ("ca2a.subject", "root"),
        ("connection", "close, X_Hop"),
        ("x-hop", "a"),
        ("content_length", "1"),
    ]);
    agent.call(task, vec![response(200, &[])]).unwrap();
    let request = agent.started.borrow()[0].http.clone().unwrap();
    assert_eq!(
        (&*request.method, &*request.target),
        ("GET", "/tasks/7?full=1")
    );
    assert_eq!(request.headers, owned(&[("accept", "caf\u{e9}")]));
}

#[test]
fn an_inner_error_is_an_accepted_response() {
    let yields = vec![
        response(404, &[("ETag", "1"), ("transfer-encoding", "chunked")]),
        item("no"),
    ];
    let reply = gateway(|_| ()).call(get(&[]), yields).unwrap();
    assert_eq!(reply.output(), b"no");
    let response = reply.response.unwrap();
    assert_eq!(
        (response.status, response.headers),
        (404, owned(&[("etag", "1")]))
    );
}

#[test]
fn a_handler_gives_one_valid_response_first_or_has_failed() {
    let agent = gateway(|_| ());
    for yields in [
        vec![finished()],
        vec![item("a")],
        vec![response(199, &[])],
        vec![response(200, &[("a", "line\nbreak")])],
        vec![response(200, &[("a", &"a".repeat(256 << 10))])],
        vec![response(200, &[]), response(200, &[])],
    ] {
        assert_denied(
            agent.call(get(&[]), yields),
            "HANDLER_FAILED",
            Stage::Handler,
        );
    }
    let unasked = Agent::new().call(Task::new("read"), vec![response(200, &[])]);
    assert_denied(unasked, "HANDLER_FAILED", Stage::Handler);
}

#[test]
fn a_task_of_the_other_kind_never_starts() {
    for (agent, task) in [
        (Agent::new(), get(&[])),
        (gateway(|_| ()), Task::new("read")),
    ] {
        assert_denied(
            agent.call(task, Vec::new()),
            "WRONG_KIND_OF_TASK",
            Stage::Admission,
        );
        assert_eq!(agent.runs(), 0);
    }
}

#[test]
fn a_handler_of_http_requests_cannot_be_given_base_tasks() {
    let mut options = base::options(&TestClock::new());
    options.sealed.calls = SealedCalls::Allow;
    options.gateway = Some(GatewayOptions::new("read", Users::Many));
    assert!(
        Callee::new(options)
            .unwrap_err()
            .to_string()
            .contains("require")
    );
}

#[test]
fn debug_shows_no_target_and_no_header() {
    let mut request = InnerRequest::new("GET", "/private");
    let mut response = InnerResponse::new(200);
    request.headers = owned(&[("cookie", "private")]);
    response.headers = request.headers.clone();
    assert_eq!(format!("{request:?}"), "InnerRequest { .. }");
    assert_eq!(format!("{response:?}"), "InnerResponse(200)");
}
