//! A gateway keeps each MCP session to the user who opened it.

use ca2a_response::{Stage, Task};

use crate::app::{gateway, request, response};
use crate::host::{Agent, assert_denied, item};

const CALL: &str = r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call"}"#;

fn status(agent: &Agent, user: u8, task: Task) -> u16 {
    let reply = agent.call_as(user, task, vec![response(200, &[])]).unwrap();
    reply.response.unwrap().status
}

/// What user 1 reads of a stream that the app writes in pieces of that size.
fn events(agent: &Agent, written: &str, size: usize) -> String {
    let mut yields = vec![response(200, &[("content-type", "text/event-stream")])];
    yields.extend(written.as_bytes().chunks(size).map(item));
    let reply = agent.call_as(1, request("GET", "/sse", &[], ""), yields);
    String::from_utf8(reply.unwrap().output()).unwrap()
}

#[test]
fn a_session_in_a_header() {
    let agent = gateway(|_| ());
    let opened = vec![response(200, &[("Mcp-Session-Id", "s.1")])];
    let reply = agent.call_as(1, request("POST", "/mcp", &[], ""), opened);
    let id = reply.unwrap().response.unwrap().headers.remove(0).1;
    let with = |name, id| request("DELETE", "/mcp", &[(name, id)], "");

    for name in ["Mcp-Session-Id", "mcp_session_id"] {
        assert_eq!(status(&agent, 2, with(name, &id)), 404);
        assert_eq!(status(&agent, 2, with(name, "s.1")), 404);
    }
    assert_eq!(agent.runs(), 1);
    assert_eq!(status(&agent, 1, with("Mcp-Session-Id", &id)), 200);
    assert_eq!(agent.last_request().0.headers[0].1, "s.1");
}

#[test]
fn a_session_in_the_url_that_a_stream_names() {
    let agent = gateway(|_| ());
    for name in ["session_id", "sessionId"] {
        let own = format!("/messages/?{name}=s1");
        let written = format!(": hello\r\n\r\nevent: endpoint\r\ndata: {own}\r\n\r\n");
        let read = events(&agent, &written, written.len());
        assert_eq!(events(&agent, &written, 1), read);
        let target = read.split("data: ").nth(1).unwrap().trim();
        let post = |user, target| status(&agent, user, request("POST", target, &[], CALL));

        assert_eq!((post(2, target), post(2, &own)), (404, 404));
        assert_eq!(post(1, target), 200);
        assert_eq!(agent.last_request().0.target, own);
    }
}

#[test]
fn no_body_that_a_server_could_read_reaches_a_session_without_its_mac() {
    let agent = gateway(|_| ());
    let post = |headers, body| request("POST", "/messages/?session_id=s1", headers, body);
    for body in [
        r#"{"jsonrpc": "2.0", "id": 1, "method": "x"}"#,
        r#"[{"JSONRPC": "2.0", "id": 1, "Method": "x", "result": {}}]"#,
        r#"{"jsonrpc": "2.0", "id": 1, "result": {}} and more"#,
    ] {
        assert_eq!(status(&agent, 2, post(&[], body)), 404);
    }
    let json = [("content-type", "application/json")];
    let not_utf8 = b"{\"jsonrpc\": \"2.0\", \"method\": \"x\", \"a\": \"\xff\"}";
    for task in [
        post(&json, r#"{"a": NaN, "jsonrpc": "2.0"}"#),
        request("POST", "/messages/?session_id=s1", &[], not_utf8),
    ] {
        let outcome = agent.call(task, Vec::new());
        assert_denied(outcome, "AMBIGUOUS_REQUEST", Stage::Admission);
    }
    assert_eq!(agent.runs(), 0);
}

#[test]
fn other_apps_keep_their_parameters_and_events() {
    let agent = gateway(|_| ());
    for (kind, body) in [
        ("application/json", r#"{"question": 1}"#),
        ("application/x-ndjson", "{}\n{}\n"),
        ("text/plain", "[INFO] hello"),
    ] {
        let task = request(
            "POST",
            "/run?session_id=s1",
            &[("content-type", kind)],
            body,
        );
        assert_eq!(status(&agent, 2, task), 200);
        assert_eq!(agent.last_request().0.target, "/run?session_id=s1");
    }

    let named = "event: link\ndata: /?session_id=s1\n\n";
    for written in [named, "data: /?session_id=s1\n\n", "event: cut"] {
        assert_eq!(events(&agent, written, 3), written);
    }
}
