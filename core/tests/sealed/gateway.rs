//! What a gateway lets through to its app.

use ca2a_response::callee::{
    self, A2A_BINDING, Callee, GatewayOptions, SealedCalls, Users, public_card,
};
use ca2a_response::sealed::InnerRequest;
use ca2a_response::{CallError, SealedAccepted, Stage, Task};
use serde_json::{Value, json};

use crate::app::{gateway, request, response};
use crate::base::{self, TestClock};
use crate::host::{Agent, Yield, assert_denied, failed, item, judge};

fn post(agent: &Agent, target: &str, body: &str) -> Result<SealedAccepted, CallError> {
    agent.call(request("POST", target, &[], body), vec![response(200, &[])])
}

/// Makes a call in which `screen` answers for each spelling of the request.
fn screened(
    agent: &Agent,
    task: Task,
    mut screen: impl FnMut(&InnerRequest, &[u8]) -> Yield,
) -> Result<SealedAccepted, CallError> {
    let (call, body) = agent.prepare(task);
    let (mut delivery, _) = agent.upload(&[&body]);
    let mut step = delivery.advance(callee::Answer::End);
    while let callee::Step::Screen(request) = step {
        step = delivery.advance(screen(&request.http, &request.body));
    }
    let served = agent.finish((delivery, step), vec![response(200, &[])]);
    judge(call, &served)
}

fn needs(capability: Option<&str>) -> Yield {
    callee::Answer::Capabilities(Vec::from_iter(capability.map(String::from)))
}

#[test]
fn a_gateway_for_one_user_serves_no_other() {
    let agent = gateway(|gateway| gateway.users = Users::One(base::key(1).public_key()));
    let get = |user| agent.call_as(user, request("GET", "/", &[], ""), vec![response(200, &[])]);
    assert_denied(get(2), "USER_NOT_SERVED", Stage::Admission);
    assert_eq!(agent.runs(), 0);
    assert!(get(1).is_ok());
}

#[test]
fn a_further_capability_does_not_open_the_app_by_itself() {
    let agent = gateway(|_| ());
    let mut task = request("GET", "/", &[], "");
    task.capability = "write".into();
    let outcome = agent.call(task, Vec::new());
    assert_denied(outcome, "SCOPE_NOT_PERMITTED", Stage::Admission);
    assert!(post(&agent, "/", "").is_ok());
}

#[test]
fn the_host_may_require_a_further_capability() {
    let agent = gateway(|gateway| gateway.screen = true);
    let screen = |answer: fn() -> Yield| {
        screened(&agent, request("PUT", "/%61?b", &[], "c"), |http, body| {
            assert_eq!((http.path().trim_end_matches('/'), body), ("/a", &b"c"[..]));
            answer()
        })
    };
    let outcome = screen(|| needs(Some("admin")));
    assert_denied(outcome, "SCOPE_NOT_PERMITTED", Stage::Admission);
    assert_denied(screen(failed), "POLICY_FAILED", Stage::Admission);
    assert_eq!(agent.runs(), 0);
    assert!(screen(|| needs(Some("write"))).is_ok());
}

#[test]
fn a_guard_holds_for_every_spelling_of_its_route() {
    let agent = gateway(|gateway| gateway.screen = true);
    let call = |method, target| {
        screened(&agent, request(method, target, &[], ""), |http, _| {
            let is_guarded = http.path().starts_with("/admin/") || http.path() == "/keys";
            needs((is_guarded && http.method == "GET").then_some("admin"))
        })
    };
    for (method, target) in [
        ("GET", "/admin/users"),
        ("GET", "/Admin/users"),
        ("GET", "/%41DMIN/users"),
        ("GET", "/admin"),
        ("GET", "/admin;a=b/users"),
        ("GET", "/keys/"),
        ("GET", "/keys//?a"),
        ("GET", "//keys"),
        ("GET", "//host/keys"),
        ("GET", "///a%5cb@host/keys"),
        ("GET", "//;a/admin/users"),
        ("HEAD", "/KEYS"),
        ("get", "/keys"),
    ] {
        let outcome = call(method, target);
        assert_denied(outcome, "SCOPE_NOT_PERMITTED", Stage::Admission);
    }
    assert_eq!(agent.runs(), 0);
    assert!(call("GET", "/Administrator/").is_ok());
    assert_eq!(agent.last_request().0.target, "/Administrator/");
}

#[test]
fn a_request_that_the_app_might_read_otherwise_is_not_screened() {
    let (screening, plain) = (gateway(|gateway| gateway.screen = true), gateway(|_| ()));
    let with = |target, name, value| request("POST", target, &[(name, value)], "");
    for task in [
        with("/public%2Fa", "a", "b"),
        with("/", "X-HTTP-Method-Override", "DELETE"),
        with("/", "Content-Encoding", "gzip"),
        with("/", "Content-Type", "text/json; Charset=\"UTF-16LE\""),
    ] {
        let outcome = screening.call(task.clone(), Vec::new());
        assert_denied(outcome, "AMBIGUOUS_REQUEST", Stage::Admission);
        assert!(plain.call(task, vec![response(200, &[])]).is_ok());
    }
    let usual = with("/?a=%2F", "content-type", "text/plain; charset=\"UTF-8\"");
    assert!(screened(&screening, usual, |_, _| needs(None)).is_ok());
}

#[test]
fn push_notifications_are_refused_unless_allowed() {
    let (refusing, allowing) = (
        gateway(|_| ()),
        gateway(|gateway| gateway.allow_push_notifications = true),
    );
    for (target, body) in [
        ("/", r#"{"method": "CreateTaskPushNotificationConfig"}"#),
        ("/tasks/7/pushNotificationConfigs%0A", "{}"),
        ("/", r#"{"method": "tasks\/pushNotificationConfig/set"}"#),
        (
            "/",
            "\u{feff} {\"method\": \"CreateTaskPushNotificationConfig\", \"id\": NaN}",
        ),
        (
            "/",
            r#"{"params": {"x": 0.5, "configuration": {"taskPushNotificationConfig": {}}}}"#,
        ),
        (
            "/",
            r#"{"params": {"configuration": {"push_notification_config": {}}}, "params": 1}"#,
        ),
        (
            "/message:send",
            r#"{"configuration": {"\u0070ushNotification": {}}}"#,
        ),
        (
            "/any",
            r#"{"configuration": {"pushNotificationConfig": {}}, "message": {}, "id": NaN}"#,
        ),
        ("/tasks/1/pushNotificationConfigs", ""),
        ("/v1/tasks/1/%70ushnotificationconfigs/?a", ""),
    ] {
        let outcome = post(&refusing, target, body);
        assert_denied(outcome, "PUSH_NOTIFICATIONS_REFUSED", Stage::Admission);
        assert!(post(&allowing, target, body).is_ok());
    }
    for body in [
        r#"{"method": "ListTaskPushNotificationConfigs"}"#,
        r#"{"params": {"configuration": {"taskPushNotificationConfig": null}}}"#,
        r#"{"params": {"message": {"configuration": {"pushNotificationConfig": {}}}}}"#,
        "pushNotificationConfig",
        &"[".repeat(100_000),
    ] {
        assert!(post(&refusing, "/", body).is_ok());
    }
}

#[test]
fn an_apps_own_settings_are_no_push_notifications() {
    let card = json!({"url": "https://a/rpc"}).to_string();
    let with_card = gateway(|gateway| gateway.public_card = Some(card.into()));
    for agent in [gateway(|_| ()), with_card] {
        for body in [
            r#"{"configuration": {"push_notifications": false}}"#,
            r#"{"configuration": {"pushNotifications": {"email": true}}, "message": "hi"}"#,
            r#"{"method": "set", "params": {"configuration": {"pushNotifications": true}}}"#,
        ] {
            assert!(post(&agent, "/settings", body).is_ok(), "{body}");
        }
        assert!(post(&agent, "/me/pushNotificationConfigs", "").is_ok());
    }
}

#[test]
fn a_card_is_read_as_the_sdks_read_it() {
    let (url, on_grpc) = ("https://a/rpc", "a:443");
    let public = json!({
        "supportedInterfaces": [{"protocolBinding": A2A_BINDING, "url": url}],
    });
    for card in [
        json!({"url": url}),
        json!({"url": url, "preferredTransport": "jsonrpc"}),
        json!({"supported_interfaces": [{"url": url, "protocol_binding": "http+json"}]}),
        json!({"supportedInterfaces": [
            {"url": on_grpc, "protocolBinding": "grpc"},
            {"url": url, "protocolBinding": "JSONRPC"},
        ]}),
        json!({
            "url": on_grpc, "preferred_transport": "GRPC",
            "additionalInterfaces": [{"url": url, "transport": "JSONRPC"}],
        }),
    ] {
        let read = public_card(card.to_string().as_bytes(), false).unwrap();
        assert_eq!(read, public.to_string(), "{card}");
    }
    let unusable = json!({"url": on_grpc, "preferredTransport": "GRPC"}).to_string();
    let error = public_card(unusable.as_bytes(), false).unwrap_err();
    assert!(error.to_string().ends_with(r#"but only "GRPC""#));
}

#[test]
fn only_the_listed_paths_are_public() {
    let agent = gateway(|gateway| gateway.public_paths = vec!["/health".into()]);
    assert!(matches!(
        agent.receive("GET", "/health?a").1,
        callee::Step::Public
    ));
    for path in [
        "/",
        "/health/",
        "/health/../a",
        "/HEALTH",
        "/.well-known/agent-card.json",
    ] {
        assert_eq!(
            agent.finish(agent.receive("GET", path), Vec::new()).status,
            404
        );
    }
    for path in ["health", "/static/*", "/a?b", "/ca2a/task/authenticated"] {
        let mut options = base::options(&TestClock::new());
        options.sealed.calls = SealedCalls::Require;
        options
            .gateway
            .insert(GatewayOptions::new("read", Users::Many))
            .public_paths = vec![path.into()];
        assert!(Callee::new(options).is_err(), "{path}");
    }
}

#[test]
fn the_public_card_lists_our_binding_alone() {
    let interface = |binding, url| json!({"protocolBinding": binding, "url": url});
    let card = json!({
        "name": "a", "url": "https://a/rpc", "preferredTransport": "JSONRPC",
        "additionalInterfaces": [{"transport": "HTTP+JSON", "url": "https://a/rpc"}],
        "supportedInterfaces": [
            interface("GRPC", "a:443"),
            interface("JSONRPC", "https://a/rpc"),
            interface("HTTP+JSON", "https://a/rpc"),
        ],
        "capabilities": {"pushNotifications": true}, "signatures": [{}],
    });
    let agent = gateway(|gateway| gateway.public_card = Some(card.to_string().into()));
    let served = agent.finish(
        agent.receive("GET", "/.well-known/agent-card.json"),
        Vec::new(),
    );
    let mut public = json!({
        "name": "a",
        "supportedInterfaces": [interface(A2A_BINDING, "https://a/rpc")],
        "capabilities": {"pushNotifications": false},
    });
    assert_eq!(
        serde_json::from_slice::<Value>(&served.body).unwrap(),
        public
    );

    public["signatures"] = json!([{}]);
    let signed = public.to_string();
    assert_eq!(public_card(signed.as_bytes(), false).unwrap(), signed);
    for bad in ["[]", "{}", r#"{"supportedInterfaces": [1, {"url": 2}]}"#] {
        assert!(public_card(bad.as_bytes(), false).is_err());
    }
}

#[test]
fn a_body_of_another_length_than_the_app_stated_is_no_success() {
    let agent = gateway(|_| ());
    let call = |method, status, body: &str| {
        let yields = vec![response(status, &[("Content-Length", "3")]), item(body)];
        agent.call(request(method, "/", &[], ""), yields)
    };
    for body in ["ab", "abcd"] {
        assert_denied(call("GET", 200, body), "HANDLER_FAILED", Stage::Handler);
    }
    assert_eq!(call("GET", 200, "abc").unwrap().output(), b"abc");
    assert!(call("HEAD", 200, "").is_ok());
    assert!(call("GET", 304, "").is_ok());
}

#[test]
fn a_long_body_goes_out_in_items_that_any_caller_takes() {
    let body = vec![7; 600 << 10];
    let yields = vec![response(200, &[]), item(body.clone())];
    let reply = gateway(|_| ())
        .call(request("GET", "/", &[], ""), yields)
        .unwrap();
    assert_eq!((reply.items.len(), reply.output()), (3, body));
}

#[test]
fn a_request_that_never_reached_the_app_never_started() {
    let agent = Agent::with(|options| {
        (options.sealed.calls, options.sealed.receipts) = (SealedCalls::Require, true);
        options.gateway = Some(GatewayOptions::new("read", Users::Many));
    });
    let call = |yields| {
        let mut task = request("POST", "/", &[], "");
        task.receipt = true;
        agent.call(task, yields)
    };
    let unreachable = || callee::Answer::AppUnreachable;
    assert_denied(
        call(vec![unreachable()]),
        "UPSTREAM_FAILED",
        Stage::Admission,
    );
    let too_late = vec![response(200, &[]), unreachable()];
    assert_denied(call(too_late), "HANDLER_FAILED", Stage::Handler);

    let of_a_handler = Agent::new().call(Task::new("read"), vec![unreachable()]);
    assert_denied(of_a_handler, "HANDLER_FAILED", Stage::Handler);
}
