//! A gateway gives each user its own A2A conversations.

use std::io::Read;

use ca2a_response::callee::Users;
use ca2a_response::{Stage, Task};
use flate2::Compression;
use flate2::bufread::{GzEncoder, ZlibEncoder};
use serde_json::{Value, json};

use crate::app::{Headers, gateway, request, response};
use crate::base;
use crate::host::{Agent, assert_denied, item};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const UUID: &str = "0e7d2c1a-5b3f-4c8d-9a6e-1f2b3c4d5e6f";
const CARD: &str =
    r#"{"supportedInterfaces": [{"url": "http://a", "protocolBinding": "JSONRPC"}]}"#;

fn send_message(fields: &str) -> String {
    let message = format!(r#"{{"messageId": "m"{fields}}}"#);
    format!(r#"{{"method": "SendMessage", "id": 0.10, "params": {{"message": {message}}}}}"#)
}

fn in_context(id: &str) -> String {
    send_message(&format!(r#", "contextId": {}"#, json!(id)))
}

/// The body that the app gets.
fn passed_on(agent: &Agent, user: u8, target: &str, body: &str) -> String {
    let task = request("POST", target, &[], body);
    agent.call_as(user, task, vec![response(200, &[])]).unwrap();
    agent.last_request().1
}

/// The context that the app gets a message in.
fn context_seen(agent: &Agent, user: u8, body: &str) -> String {
    let seen: Value = serde_json::from_str(&passed_on(agent, user, "/", body)).unwrap();
    (seen["params"]["message"]["contextId"].as_str().unwrap()).into()
}

/// What user 1 reads if the app answers with these pieces.
fn read_back(agent: &Agent, content_type: &str, pieces: &[&[u8]]) -> String {
    let mut yields = vec![response(200, &[("content-type", content_type)])];
    yields.extend(pieces.iter().map(|piece| item(*piece)));
    let task = request("POST", "/", &[], send_message(""));
    String::from_utf8(agent.call_as(1, task, yields).unwrap().output()).unwrap()
}

#[test]
fn no_name_reaches_another_users_context() {
    let agent = gateway(|_| ());
    for name in ["chat-1", UUID, "\"é\\"] {
        let own = context_seen(&agent, 1, &in_context(name));
        assert_ne!(context_seen(&agent, 2, &in_context(name)), own);
        assert_ne!(context_seen(&agent, 2, &in_context(&own)), own);
        assert_eq!(context_seen(&agent, 1, &in_context(&own)), own);
        let after_a_restart = context_seen(&gateway(|_| ()), 1, &in_context(name));
        assert_eq!(after_a_restart, own);
    }
    assert_eq!(context_seen(&agent, 1, &in_context(UUID)).len(), UUID.len());
}

#[test]
fn every_place_that_an_sdk_reads_is_scoped_and_nothing_else_changes() {
    let agent = gateway(|_| ());
    let own = context_seen(&agent, 1, &in_context("chat-1"));
    for (target, body) in [
        ("/", in_context("chat-1")),
        ("/", send_message(r#", "context_id": "chat-1""#)),
        ("/", send_message(r#", "\u0063ontextID": "chat-1""#)),
        (
            "/",
            in_context("chat-1").replace("Id\": \"m", "Id\": \"m\", \"contextId\": \"chat-1"),
        ),
        ("/", format!("\u{feff}[{0}, {0}]", in_context("chat-1"))),
        (
            "/",
            in_context("chat-1").replace("SendMessage", r"message\/stream"),
        ),
        (
            "/",
            r#"{"method": "ListTasks", "params": {"contextId": "chat-1"}}"#.into(),
        ),
        (
            "/v1/message:send",
            r#"{"request": {"contextId": "chat-1"}}"#.into(),
        ),
        (
            "/Message%3Astream",
            r#"{"message": {"contextId": "chat-1"}}"#.into(),
        ),
    ] {
        assert_eq!(
            passed_on(&agent, 1, target, &body),
            body.replace("chat-1", &own)
        );
    }
    let data = r#", "taskId": "t", "parts": [{"data": {"contextId": "chat-1"}}]"#;
    for body in [&send_message(data), r#"{"contextId": "no A2A request"}"#] {
        assert_eq!(passed_on(&agent, 1, "/", body), body);
    }

    let headers = [("A2A-Version", "1.0"), ("accept-encoding", "gzip")];
    let list = request("GET", "/tasks?a=%20&context_id=chat%2D1", &headers, "");
    agent.call_as(1, list, vec![response(200, &[])]).unwrap();
    let (seen, _) = agent.last_request();
    assert_eq!(seen.target, format!("/tasks?a=%20&context_id={own}"));
    assert_eq!(seen.headers[1].1, "identity");
}

#[test]
fn a_new_conversation_gets_a_name_under_which_it_can_go_on() {
    let agent = gateway(|_| ());
    for fields in ["", r#", "contextId": null"#, r#", "contextId": """#] {
        let seen = context_seen(&agent, 1, &send_message(fields));
        assert_ne!(context_seen(&agent, 1, &send_message(fields)), seen);
        let reply = json!({"contextId": seen}).to_string();
        let read = read_back(&agent, "application/json", &[reply.as_bytes()]);
        let read: Value = serde_json::from_str(&read).unwrap();
        let name = read["contextId"].as_str().unwrap();
        assert_eq!(name.split('-').count(), 5);
        assert_eq!(context_seen(&agent, 1, &in_context(name)), seen);
    }
}

#[test]
fn a_user_reads_its_own_names_however_the_response_is_split() {
    let agent = gateway(|_| ());
    let [chat, uuid] = ["chat-1", UUID].map(|id| context_seen(&agent, 1, &in_context(id)));
    let event = |first: &str, second: &str| {
        let data =
            format!(r#"{{"contextId":"{first}","text":"{chat}","context_id" : "{second}"}}"#);
        format!("data: {data}\n\n")
    };
    let written = event(&chat, &uuid);
    let bytes = written.as_bytes();
    for size in [1, 2, 7, 33, bytes.len()] {
        let pieces = Vec::from_iter(bytes.chunks(size));
        assert_eq!(
            read_back(&agent, "text/event-stream", &pieces),
            event("chat-1", UUID)
        );
    }
    assert_eq!(read_back(&agent, "image/png", &[bytes]), written);
}

#[test]
fn an_agent_takes_no_body_that_can_be_read_in_two_ways() {
    let agent = gateway(|gateway| gateway.public_card = Some(CARD.into()));
    let plain = in_context("chat-1");
    let utf16 = Vec::from_iter(plain.encode_utf16().flat_map(u16::to_le_bytes));
    let form = [("content-type", FORM)];
    let cases: [(Headers<'_>, Vec<u8>); 8] = [
        (&[], json!(plain).to_string().into()),
        (&[], utf16),
        (&[("content-encoding", "gzip")], vec![0x1f, 0x8b]),
        (
            &[("content-type", "application/json; charset=utf-7")],
            plain.clone().into(),
        ),
        (&[], plain.replace("0.10", "NaN").into()),
        (&[], plain.replace(r#""chat-1""#, r#"["chat-1"]"#).into()),
        (
            &[],
            [r#"{"params":"#.repeat(9), "{}".into(), "}".repeat(9)]
                .concat()
                .into(),
        ),
        (&form, b"params[message][contextId]=chat-1".into()),
    ];
    for (headers, body) in cases {
        let outcome = agent.call(request("POST", "/", headers, body), Vec::new());
        assert_denied(outcome, "AMBIGUOUS_REQUEST", Stage::Admission);
    }
    assert_eq!(agent.runs(), 0);
    assert_eq!(passed_on(&agent, 1, "/upload", "%PDF"), "%PDF");
}

#[test]
fn nor_does_a_gateway_with_no_card_if_that_body_may_name_a_context() {
    let agent = gateway(|_| ());
    let lenient = in_context("chat-1").replacen('{', r#"{"id": NaN, "#, 1);
    let utf16 = in_context("chat-1")
        .encode_utf16()
        .flat_map(u16::to_be_bytes)
        .collect();
    let push = r#"{"id": NaN, "method": "tasks/pushNotificationConfig/set"}"#;
    for body in [
        lenient.clone().into_bytes(),
        lenient.replace("contextId", "Context_id").into(),
        lenient.replace("contextId", r"\u0063ontextId").into(),
        utf16,
        push.into(),
    ] {
        let outcome = agent.call(request("POST", "/", &[], body), Vec::new());
        assert_denied(outcome, "AMBIGUOUS_REQUEST", Stage::Admission);
    }
    for body in [
        r#"{"method": NaN, "context": {"id": 7}}"#,
        r#"{"contextId": NaN}"#,
        "{\"to\": \"a\\u0040b\"}\n{\"method\": \"GET\"}",
    ] {
        assert_eq!(passed_on(&agent, 1, "/", body), body);
    }
}

#[test]
fn no_form_or_charset_hides_a_context() {
    let agent = gateway(|_| ());
    let call = |kind, body: &str| {
        let task = request("POST", "/", &[("content-type", kind)], body);
        agent.call(task, vec![response(200, &[])])
    };
    let utf7 = in_context("chat-1").replace("method", "+AG0-ethod");
    for outcome in [
        call("application/json; charset=utf-7", &utf7),
        call(FORM, "%6Dethod=message/send&params[message][%63ontextId]=a"),
        call(FORM, "[method]a=message/send&params[message][contextId]=a"),
        call(FORM, "[a]=1&%6Dethod=message/send&params[%63ontextId]=a"),
        call(FORM, "method=tasks/pushNotificationConfig/set&params[id]=a"),
    ] {
        assert_denied(outcome, "AMBIGUOUS_REQUEST", Stage::Admission);
    }
    call(FORM, "_method=patch&message[body]=push_notifications").unwrap();
    call(FORM, "order[method]=post&order[context_id]=7").unwrap();
    call("text/plain; charset=utf-7", "+AG0-").unwrap();
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder = GzEncoder::new(text.as_bytes(), Compression::fast());
    encoder.read_to_end(&mut packed).unwrap();
    packed
}

fn deflate(text: &str) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder = ZlibEncoder::new(text.as_bytes(), Compression::fast());
    encoder.read_to_end(&mut packed).unwrap();
    packed
}

fn compressed(kind: &str, coding: &str, body: Vec<u8>) -> Task {
    let headers = [("content-type", kind), ("content-encoding", coding)];
    request("POST", "/", &headers, body)
}

#[test]
fn no_compression_hides_a_context() {
    let (agent, call) = (gateway(|_| ()), in_context("chat-1"));
    let (start, end) = call.split_at(5);
    let not_compressed = call.replacen('{', r#"{"id": NaN, "#, 1);
    let form = "method=message/send&params[message][contextId]=a";
    for task in [
        compressed(JSON, "gzip", gzip(&call)),
        compressed(JSON, "X-Gzip", [gzip(start), gzip(end)].concat()),
        compressed(JSON, "gzip", [gzip(&call), vec![1]].concat()),
        compressed(JSON, "gzip", gzip(&call.replace("0.10", "NaN"))),
        compressed(JSON, "gzip", gzip(&(" ".repeat(16 << 20) + "1"))),
        compressed(JSON, "deflate", deflate(&call)),
        compressed(JSON, "br", vec![1]),
        compressed(FORM, "gzip", gzip(form)),
        compressed("text/plain", "gzip", not_compressed.into()),
    ] {
        let outcome = agent.call(task, Vec::new());
        assert_denied(outcome, "AMBIGUOUS_REQUEST", Stage::Admission);
    }
    assert_eq!(agent.runs(), 0);
}

#[test]
fn nor_does_it_hide_an_only_users_push_notifications() {
    let agent = gateway(|gateway| gateway.users = Users::One(base::key(1).public_key()));
    let push = gzip(r#"{"method": "tasks/pushNotificationConfig/set"}"#);
    let outcome = agent.call_as(1, compressed(JSON, "gzip", push), Vec::new());
    assert_denied(outcome, "PUSH_NOTIFICATIONS_REFUSED", Stage::Admission);
}

#[test]
fn other_compressed_bodies_reach_the_app() {
    let many = gateway(|_| ());
    let one = gateway(|gateway| {
        gateway.users = Users::One(base::key(1).public_key());
        gateway.allow_push_notifications = true;
    });
    let event = r#"{"method": "GET", "contextId": 7}"#;
    for (agent, task) in [
        (&many, compressed(JSON, "gzip", gzip(event))),
        (&many, compressed(JSON, "deflate", deflate(event))),
        (&many, compressed(JSON, "br", Vec::new())),
        (&many, compressed("image/png", "br", br"\u0061".into())),
        (&one, compressed(JSON, "br", vec![1])),
    ] {
        agent.call_as(1, task, vec![response(200, &[])]).unwrap();
    }
}

#[test]
fn a_task_that_is_fetched_has_the_name_that_its_user_knows() {
    let agent = gateway(|_| ());
    let scoped = json!({"contextId": context_seen(&agent, 1, &in_context("chat-1"))});
    let json = response(200, &[("content-type", "application/json")]);
    let task = request("POST", "/", &[], r#"{"method": "tasks/get"}"#);
    let reply = agent.call_as(1, task, vec![json, item(scoped.to_string())]);
    assert_eq!(reply.unwrap().output(), br#"{"contextId":"chat-1"}"#);
}

#[test]
fn an_only_user_keeps_its_names() {
    let agent = gateway(|gateway| gateway.users = Users::One(base::key(1).public_key()));
    assert_eq!(context_seen(&agent, 1, &in_context("chat-1")), "chat-1");
}
