//! HTTP requests inside sealed calls.

use ca2a_response::callee::{Callee, GatewayOptions, SealedCalls, Users};
use ca2a_response::sealed::{InnerRequest, InnerResponse};
use ca2a_response::{Answer, Stage, Step, Task};

use crate::app::{Headers, gateway, owned, request, response};
use crate::base::{self, TestClock};
use crate::host::{Agent, assert_denied, failed, finished, item, start_reading};

fn get(headers: Headers<'_>) -> Task {
    request("GET", "/tasks/7?full=1", headers, "")
}

#[test]
fn no_header_from_outside_says_who_is_calling_or_moves_the_path() {
    let agent = gateway(|_| ());
    let task = get(&[
        ("Accept", "caf\u{e9}"),
        ("Host", "elsewhere"),
        ("forwarded", "for=a"),
        ("x_forwarded_for", "a"),
        ("SCRIPT_NAME", "/tasks"),
        ("x-original-url", "/admin"),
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

#[test]
fn the_apps_own_length_is_passed_on_and_a_body_of_another_length_fails() {
    let agent = gateway(|_| ());
    let call = |method, status, lengths: &[&str], body: &str| {
        let headers = Vec::from_iter(lengths.iter().map(|length| ("Content-Length", *length)));
        let yields = vec![response(status, &headers), item(body)];
        agent.call(request(method, "/", &[], ""), yields)
    };
    for reply in [
        call("GET", 200, &["2"], "ab"),
        call("GET", 200, &["2", " 2"], "ab"),
        call("HEAD", 200, &["2"], ""),
        call("GET", 304, &["2"], ""),
    ] {
        let headers = reply.unwrap().response.unwrap().headers;
        assert_eq!(headers, owned(&[("content-length", "2")]));
    }
    for lengths in [&["1"][..], &["3"], &["+2"], &["two"], &["2", "3"]] {
        assert_denied(
            call("GET", 200, lengths, "ab"),
            "HANDLER_FAILED",
            Stage::Handler,
        );
    }
}

#[test]
fn a_body_looks_whole_only_once_the_verdict_has_accepted() {
    let agent = gateway(|_| ());
    let released = |length, pieces: &[&str], last| {
        let (mut call, request) = agent.prepare_stream(get(&[]));
        let head = response(200, &[("content-length", length)]);
        let yields = [head].into_iter().chain(pieces.iter().copied().map(item));
        let reply = agent.serve(&request, yields.chain([last]).collect()).body;
        start_reading(&mut call, 200).unwrap();
        let (mut step, mut released) = (call.advance(Answer::Bytes(reply)), Vec::new());
        loop {
            match step {
                Ok(Step::Response(..)) => released.push(b"head ".to_vec()),
                Ok(Step::Items(items)) => released.extend(items),
                _ => return String::from_utf8(released.concat()).unwrap(),
            }
            step = call.advance(Answer::Taken);
        }
    };
    assert_eq!(released("2", &["a", "b"], finished()), "head ab");
    assert_eq!(released("2", &["a", "b"], failed()), "head a");
    assert_eq!(released("2", &["a", "b", "c"], finished()), "head a");
    assert_eq!(released("0", &[], finished()), "head ");
    assert_eq!(released("0", &[], failed()), "");
}
