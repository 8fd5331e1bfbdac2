//! A gateway in front of an axum app.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::routing::{any, get};
use axum::{Extension, Router};
use bytes::Bytes;
use ca2a_response::{CallError, Stage, Task};
use ca2a_response_tokio::callee::{self, Gateway, GatewayOptions, Rule, Settings, Users};
use ca2a_response_tokio::{Body, BoxError, SealedClient};
use futures_util::stream;
use http_body_util::BodyExt;
use tower_service::Service;

use crate::parties::{assert_denied, client_at, key, serve, settings};

fn app() -> Router {
    let user = async |Extension(task): Extension<Arc<callee::Task>>| task.request.user.to_string();
    let echo = async |request: Request| {
        let (head, body) = request.into_parts();
        let claims_a_user = head.headers.contains_key("ca2a-user");
        let line = format!("{} {} {claims_a_user}", head.method, head.uri);
        ([("x-seen", line)], body)
    };
    let cut = async || {
        let pieces = stream::iter([Ok::<_, BoxError>("first"), Err("it broke".into())]);
        axum::body::Body::from_stream(pieces)
    };
    Router::new()
        .route("/user", get(user))
        .route("/cut", get(cut))
        .fallback(any(echo))
}

fn gateway(settings: Settings, configure: impl FnOnce(&mut GatewayOptions)) -> Gateway {
    let mut options = GatewayOptions::new("read", Users::Many);
    configure(&mut options);
    Gateway::new(settings, options, app()).unwrap()
}

async fn http(gateway: &Gateway, user: u8) -> SealedClient {
    let url = serve(Router::new().fallback_service(gateway.clone())).await;
    SealedClient::new(client_at(&url, gateway.callee(), user), Task::new("read"))
}

async fn send(
    http: &SealedClient,
    method: &str,
    target: &str,
    body: &str,
) -> Result<(String, Bytes), CallError> {
    let request = http::Request::builder()
        .method(method)
        .uri(target)
        .header("ca2a-user", "forged");
    let (head, body) = http
        .send(request.body(body.to_owned()).unwrap())
        .await?
        .into_parts();
    let seen = head
        .headers
        .get("x-seen")
        .map(|line| line.to_str().unwrap().into());
    Ok((seen.unwrap_or_default(), body.collect().await?.to_bytes()))
}

#[tokio::test]
async fn the_app_gets_the_request_and_learns_its_user() {
    let http = http(&gateway(settings(), |_| ()), 2).await;
    let (seen, body) = send(&http, "PUT", "//a%2Fb?c=%20", &"d".repeat(1 << 20))
        .await
        .unwrap();
    assert_eq!((&*seen, body.len()), ("PUT //a%2Fb?c=%20 false", 1 << 20));
    assert_eq!(
        send(&http, "GET", "/user", "").await.unwrap().1,
        key(2).public_key().to_string()
    );
    assert_eq!(send(&http, "HEAD", "/user", "").await.unwrap().1, "");
}

#[tokio::test]
async fn a_body_that_breaks_is_no_success() {
    let http = http(&gateway(settings(), |_| ()), 1).await;
    assert_denied(
        send(&http, "GET", "/cut", "").await,
        "HANDLER_FAILED",
        Stage::Handler,
    );
}

#[tokio::test]
async fn rules_and_a_function_guard_together() {
    let settings = settings().further_capability(async |request| Ok(request.mcp_tool));
    let mut rule = Rule::new("write");
    rule.path = Some("/admin".into());
    let http = http(&gateway(settings, |options| options.rules.push(rule)), 1).await;
    let tool = |name| format!(r#"{{"method": "tools/call", "params": {{"name": "{name}"}}}}"#);
    send(&http, "POST", "/", &tool("read")).await.unwrap();
    for (target, name) in [("/", "write"), ("/Admin", "read")] {
        let outcome = send(&http, "POST", target, &tool(name)).await;
        assert_denied(outcome, "SCOPE_NOT_PERMITTED", Stage::Admission);
    }
}

#[tokio::test]
async fn only_a_public_path_is_served_in_the_clear_and_as_nobody() {
    let mut gateway = gateway(settings(), |options| {
        options.public_paths = vec!["/open".into(), "/user".into()]
    });
    let mut get = async |target| {
        let request = http::Request::get(target).header("ca2a-user", "forged");
        gateway
            .call(request.body(Body::default()).unwrap())
            .await
            .unwrap()
    };
    assert_eq!(
        get("/%6fpen?a").await.headers()["x-seen"],
        "GET /open?a false"
    );
    assert_eq!(get("/open/").await.status(), 404);
    assert_eq!(get("/user").await.status(), 500);
}

#[tokio::test]
async fn a_public_requests_body_has_a_time_limit() {
    let mut settings = settings();
    settings.options.read_timeout = Duration::from_millis(1);
    let mut gateway = gateway(settings, |options| {
        options.public_paths = vec!["/open".into()]
    });
    let never = axum::body::Body::from_stream(stream::pending::<Result<Bytes, BoxError>>());
    let echoed = gateway
        .call(http::Request::post("/open").body(never).unwrap())
        .await;
    assert!(echoed.unwrap().into_body().collect().await.is_err());
}
