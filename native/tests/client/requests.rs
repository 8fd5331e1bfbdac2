//! HTTP requests to an app behind a gateway.

use bytes::Bytes;
use ca2a_response::{Assurance, Authentication, CallError, Reason};
use ca2a_response_tokio::{SealedBody, SealedClient};
use futures_util::stream;
use http::{Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use serde_json::Value;
use tower_service::Service;

use crate::agent::{Agent, ending, task};

fn http(agent: &Agent) -> SealedClient {
    SealedClient::new(agent.client(), task("app", ""))
}

async fn get(http: &SealedClient, url: &str) -> Result<Response<SealedBody>, CallError> {
    http.send(Request::get(url).body(String::new()).unwrap())
        .await
}

async fn json(body: &mut SealedBody) -> Value {
    serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap()
}

#[tokio::test]
async fn a_request_and_its_response_arrive_whole_through_the_service() {
    let agent = Agent::gateway();
    let request = Request::post(format!("{}/mirror?a=1", agent.url())).header("x-mine", "yes");
    let call = http(&agent).call(request.body("hello".to_owned()).unwrap());
    let mut response = tokio::spawn(call).await.unwrap().unwrap();

    assert_eq!(response.status(), 201);
    assert_eq!(response.headers()["x-place"].as_bytes(), b"caf\xe9");
    let proof: &Authentication = response.extensions().get().unwrap();
    assert_eq!(proof.assurance, Assurance::Pinned);
    let seen = json(response.body_mut()).await;
    assert_eq!([&seen["query"], &seen["body"]], ["a=1", "hello"]);
    assert_eq!(seen["headers"]["x-mine"], "yes");
    assert_eq!(seen["headers"]["accept-encoding"], "identity");
}

#[tokio::test]
async fn a_request_may_bring_its_own_options_and_ask_for_compression() {
    let agent = Agent::gateway();
    let mut own = task("app", "");
    own.receipt = true;
    let request = Request::get("/mirror")
        .header("accept-encoding", "gzip")
        .extension(own);
    let mut response = http(&agent)
        .send(request.body(String::new()).unwrap())
        .await
        .unwrap();
    assert_eq!(
        json(response.body_mut()).await["headers"]["accept-encoding"],
        "gzip"
    );
    assert!(response.body().receipt().is_some());
}

#[tokio::test]
async fn no_other_url_is_reached_and_no_redirect_is_followed() {
    let agent = Agent::gateway();
    let http = http(&agent);
    let error = get(&http, "http://127.0.0.1:1/mirror").await.unwrap_err();
    assert_eq!(ending(&error), ("not_sent", Some(Reason::InvalidUrl)));
    let response = get(&http, "/moved").await.unwrap();
    assert_eq!(response.status(), 307);
    assert_eq!(response.headers()["location"], "/mirror");
}

#[tokio::test]
async fn a_response_that_breaks_never_looks_whole() {
    let agent = Agent::gateway();
    let http = http(&agent);
    let mut body = get(&http, "/broken").await.unwrap().into_body();
    assert_eq!(
        body.frame().await.unwrap().unwrap().into_data().unwrap(),
        "some"
    );
    assert_eq!(body.collect().await.unwrap_err().outcome(), "denied");

    let error = get(&http, "/broken-without-body").await.unwrap_err();
    assert_eq!(error.outcome(), "denied");
    let head = Request::head("/broken").body(String::new()).unwrap();
    assert_eq!(http.send(head).await.unwrap_err().outcome(), "denied");
}

#[tokio::test]
async fn a_body_that_is_too_long_or_broken_is_not_sent() {
    let agent = Agent::gateway();
    let http = http(&agent).max_request_bytes(5);
    let post = |body: &str| Request::post("/mirror").body(body.to_owned()).unwrap();
    assert_eq!(http.send(post("12345")).await.unwrap().status(), 201);
    let error = http.send(post("123456")).await.unwrap_err();
    assert_eq!(ending(&error), ("not_sent", Some(Reason::TooLarge)));

    let piece = || Ok::<_, ()>(Frame::data(Bytes::from("1")));
    let endless = StreamBody::new(stream::repeat_with(piece));
    let error = http.send(post("").map(|_| endless)).await.unwrap_err();
    assert_eq!(ending(&error), ("not_sent", Some(Reason::TooLarge)));

    let broken = StreamBody::new(stream::iter([piece(), Err(())]));
    let error = http.send(post("").map(|_| broken)).await.unwrap_err();
    assert_eq!(ending(&error), ("not_sent", Some(Reason::InvalidInput)));
}
