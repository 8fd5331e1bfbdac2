//! A gateway's rules, and the view of a request that they share with a host's screen.

use std::collections::BTreeSet;

use ca2a_response::callee::{self, Callee, GatewayOptions, Rule, SealedCalls, Users};
use ca2a_response::{CallError, SealedAccepted, Stage, Task};

use crate::app::{gateway, request, response};
use crate::base::{self, TestClock};
use crate::host::{Agent, assert_denied};

/// No chain grants `admin`.
fn guarded(configure: impl FnOnce(&mut Rule)) -> Agent {
    let mut rule = Rule::new("admin");
    configure(&mut rule);
    gateway(|gateway| gateway.rules = vec![rule])
}

fn call(agent: &Agent, task: Task) -> Result<SealedAccepted, CallError> {
    agent.call(task, vec![response(200, &[])])
}

fn post(body: &str) -> Task {
    request("POST", "/", &[("content-type", "application/json")], body)
}

#[track_caller]
fn assert_guards<const N: usize, const M: usize>(
    agent: &Agent,
    denied: [Task; N],
    served: [Task; M],
) {
    for task in denied {
        assert_denied(call(agent, task), "SCOPE_NOT_PERMITTED", Stage::Admission);
    }
    assert_eq!(agent.runs(), 0);
    for task in served {
        call(agent, task).unwrap();
    }
}

#[test]
fn a_path_covers_all_below_it_in_every_spelling() {
    let get = |target| request("GET", target, &[], "");
    for path in ["/admin", "/Admin/", "/%61dmin"] {
        assert_guards(
            &guarded(|rule| rule.path = Some(path.into())),
            [
                "/admin",
                "/ADMIN/users?a",
                "//admin/",
                "/admin;a/b",
                "//host/admin",
                "/admin.json",
            ]
            .map(get),
            ["/", "/administrator", "/a/admin", "/a?/admin"].map(get),
        );
    }
}

#[test]
fn a_request_must_meet_every_condition() {
    let agent = guarded(|rule| (rule.method, rule.path) = (Some("get".into()), Some("/a".into())));
    let task = |(method, target)| request(method, target, &[], "");
    let (denied, served) = (
        [("GET", "/a"), ("HEAD", "/a"), ("get", "/A")],
        [("PUT", "/a"), ("GET", "/b")],
    );
    assert_guards(&agent, denied.map(task), served.map(task));
}

#[test]
fn no_field_overrides_a_method() {
    let agent = guarded(|rule| rule.method = Some("DELETE".into()));
    let typed = |kind, body: &str| request("POST", "/", &[("content-type", kind)], body);
    let part = |header, content| {
        let body = format!("--b\r\n{header}\r\n\r\n{content}\r\n--b--\r\n");
        typed("multipart/form-data; boundary=b", &body)
    };
    for task in [
        request("POST", "/?.method=DELETE", &[], ""),
        request("POST", "/", &[], "a=1&_method=DELETE"),
        typed("application/x-www-form-urlencoded", "%5FMETHOD=DELETE"),
        post(r#"{"a": 1, "\u005fmethod": "DELETE"}"#),
        part("Content-Disposition: form-data; name=\"_method\"", "DELETE"),
        part(
            "content-disposition: form-data;\r\n NAME = \"_m\\ethod\"",
            "DELETE",
        ),
        part(
            "Content-Disposition: form-data; name*=utf-8''%5Fmethod",
            "DELETE",
        ),
        part("Content-ID: _method", "DELETE"),
        part("Content-Disposition: form-data; name=\"_method\" a", ""),
        part("A: b\n--c\n\nContent-Disposition: a; name=_method", ""),
        request("POST", "/?_method%00a=DELETE", &[], ""),
    ] {
        assert_denied(call(&agent, task), "AMBIGUOUS_REQUEST", Stage::Admission);
    }
    let upload = "Content-Disposition: form-data; name=\"page\"; filename*=utf-8''_method";
    for task in [
        typed("text/plain", "_method=DELETE"),
        post(r#"{"method": "DELETE", "payment_method": {"_method": 1}}"#),
        part(upload, "<input type=hidden; name=\"_method\";>"),
    ] {
        call(&agent, task).unwrap();
    }
}

#[test]
fn a_caller_with_the_capability_is_served_and_cannot_use_it_alone() {
    let agent = guarded(|rule| (rule.capability, rule.path) = ("write".into(), Some("/".into())));
    let mut alone = post("{}");
    alone.capability = "write".into();
    assert_guards(&agent, [alone], [post("{}")]);
}

#[test]
fn an_a2a_method_is_covered_in_every_version_and_binding() {
    for name in ["CancelTask", "tasks/cancel"] {
        assert_guards(
            &guarded(|rule| rule.a2a_method = Some(name.into())),
            [
                post(r#"{"method": "CancelTask"}"#),
                post(r#"{"Method": "tasks\/cancel"}"#),
                post(r#"{"method": "CancelTask", "method": "GetTask"}"#),
                post(r#"[{"method": "GetTask"}, {"method": "CancelTask"}]"#),
                post(r#"{"__proto__": {"method": "CancelTask"}}"#),
                request("POST", "/tenant/v1/tasks/7:cancel", &[], ""),
                request("post", "/Tasks//7%3Acancel/", &[], ""),
            ],
            [
                post(r#"{"method": "GetTask", "params": {"method": "CancelTask"}}"#),
                request("GET", "/tasks/7:cancel", &[], ""),
                request("POST", "/tasks/7:subscribe", &[], ""),
                request("POST", "/7:cancel", &[], ""),
            ],
        );
    }
}

#[test]
fn an_mcp_tool_is_covered_wherever_a_parser_could_find_it() {
    let agent = guarded(|rule| rule.mcp_tool = Some("erase".into()));
    let denied = [
        r#"{"method": "tools/call", "params": {"name": "erase"}}"#,
        r#"{"params": {"name": "\u0065rase", "name": "list"}, "method": "tools/call"}"#,
        r#"[1, {"method": "tools/call", "params": {"NAME": "Erase"}}]"#,
    ];
    let served = [
        r#"{"method": "tools/call", "params": {"name": "list", "arguments": {"name": "erase"}}}"#,
        r#"{"method": "prompts/get", "params": {"name": "erase"}}"#,
        "{\\rtf1 a method of writing}",
        "{}\n{}\n",
    ];
    assert_guards(&agent, denied.map(post), served.map(post));
}

#[test]
fn a_call_that_only_a_lenient_parser_would_find_is_refused() {
    let tools =
        (0..17).map(|n| format!(r#"{{"method": "tools/call", "params": {{"name": "{n}"}}}}"#));
    let bodies = [
        r#"{"a": NaN, "method": "tools/call", "params": {"name": "erase"}}"#,
        r#"{"a": NaN, "m\u0065thod": "tools/call"}"#,
        r#"{} {"method": "tools/call"}"#,
        r#""{\"method\": \"tools/call\"}""#,
        r#"{"method": "tools/call", "params": {"name": ["erase"]}}"#,
        r#"{"method": "tools/call", "params": ["erase"]}"#,
        &format!("[{}]", Vec::from_iter(tools).join(",")),
    ];
    let form = [("content-type", "application/x-www-form-urlencoded")];
    let form = request("POST", "/", &form, "%6dethod=tools/call&params[name]=erase");
    let for_tool = guarded(|rule| rule.mcp_tool = Some("erase".into()));
    // It has nothing else to look for in a body.
    let for_path = gateway(|gateway| {
        gateway.rules = vec![Rule::new("admin")];
        gateway.rules[0].path = Some("/admin".into());
        gateway.users = Users::One(base::key(1).public_key());
        gateway.allow_push_notifications = true;
    });
    for task in bodies.map(post).into_iter().chain([form]) {
        assert_denied(
            call(&for_tool, task.clone()),
            "AMBIGUOUS_REQUEST",
            Stage::Admission,
        );
        call(&for_path, task).unwrap();
    }
}

#[test]
fn a_screen_is_shown_each_call() {
    let agent = gateway(|gateway| gateway.screen = true);
    let body = r#"[{"method": "tasks/get"}, {"method": "tools/call", "params": {"name": "a"}}]"#;
    let (mut delivery, _) = agent.upload(&[&agent.prepare(post(body)).1]);
    let (mut step, mut seen) = (delivery.advance(callee::Answer::End), BTreeSet::new());
    while let callee::Step::Screen(request) = step {
        seen.insert((request.a2a_method, request.mcp_tool));
        step = delivery.advance(callee::Answer::Capabilities(Vec::new()));
    }
    assert_eq!(
        seen,
        [(Some("GetTask".into()), None), (None, Some("a".into()))].into()
    );
}

#[test]
fn a_screen_is_shown_the_query_and_the_headers_in_each_spelling() {
    let agent = gateway(|gateway| gateway.screen = true);
    let task = request("GET", "/A?B=1", &[("accept", "c")], "");
    let (mut delivery, _) = agent.upload(&[&agent.prepare(task).1]);
    let (mut step, mut targets) = (delivery.advance(callee::Answer::End), Vec::new());
    while let callee::Step::Screen(request) = step {
        assert_eq!(request.http.headers, [("accept".into(), "c".into())]);
        targets.push(request.http.target);
        step = delivery.advance(callee::Answer::Capabilities(Vec::new()));
    }
    assert_eq!(targets, ["/A?B=1", "/A/?B=1", "/a/?B=1", "/a?B=1"]);
}

#[test]
fn a_rule_that_would_guard_nothing_is_refused() {
    let flaw = |configure: fn(&mut Rule)| {
        let mut rule = Rule::new("admin");
        configure(&mut rule);
        rule.check().unwrap_err().to_string()
    };
    assert!(flaw(|_| ()).contains("needs a method, a path"));
    assert!(flaw(|rule| rule.capability.clear()).contains("needs a capability"));
    assert!(flaw(|rule| rule.path = Some("/admin/*".into())).contains("no `*`"));
    assert!(flaw(|rule| rule.path = Some("admin".into())).contains("starts with a slash"));
    assert!(flaw(|rule| rule.path = Some("/users/{id}".into())).contains("placeholder"));
    assert!(flaw(|rule| rule.method = Some("DELTE".into())).contains("one HTTP method"));
    assert!(flaw(|rule| rule.a2a_method = Some("Cancel".into())).contains("A2A defines"));
    let both: fn(&mut Rule) =
        |rule| (rule.a2a_method, rule.mcp_tool) = (Some("GetTask".into()), Some("a".into()));
    assert!(flaw(both).contains("a rule for each"));
}

#[test]
fn a_rule_that_other_options_would_make_idle_is_refused() {
    let refusal = |capability: &str, path: &str| {
        let (mut gateway, mut rule) = (
            GatewayOptions::new("read", Users::Many),
            Rule::new(capability),
        );
        rule.path = Some(path.into());
        (gateway.rules, gateway.public_paths) = (vec![rule], vec!["/Admin/health".into()]);
        let mut options = base::options(&TestClock::new());
        (options.sealed.calls, options.gateway) = (SealedCalls::Require, Some(gateway));
        Callee::new(options).err().map(|error| error.to_string())
    };
    assert!(refusal("read", "/a").unwrap().contains("own capability"));
    assert!(
        refusal("admin", "/admin")
            .unwrap()
            .contains("a public path")
    );
    assert_eq!(refusal("admin", "/admin/users"), None);
}
