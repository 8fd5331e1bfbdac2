//! The fault server's scenarios. It plans and judges, as tests/peer/README.md describes.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use ca2a_response::{
    Accepted, Authentication, Binding, CallError, Chain, DEFAULT_TIMEOUT, Evidence, Identity,
    SigningKey, Task, Trust,
};
use ca2a_response_tokio::{Client, PendingCall, Roots};
use futures_util::{StreamExt, stream};
use http::{Method, Request};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};

use crate::agent::Server;

const AT_ONCE: usize = 4;

#[tokio::test(flavor = "multi_thread")]
async fn every_base_and_sealed_scenario_passes() {
    let server = Server::start("tests/peer/launch.py", &[]);
    let mut urls = Vec::new();
    for suite in ["scenarios", "sealed-scenarios"] {
        let url = format!("{}/{suite}/rust", text(&server.details["control_url"]));
        let ids = ask(Method::GET, &url, &Value::Null).await;
        assert_ne!(ids, json!([]));
        urls.extend((ids.as_array().unwrap().iter()).map(|id| format!("{url}/{}", text(id))));
    }
    let runs = stream::iter(urls).map(|url| tokio::spawn(run(url)));
    let results: Vec<_> = runs.buffer_unordered(AT_ONCE).collect().await;
    server.stop();
    let failures = Vec::from_iter(results.into_iter().filter_map(|run| run.unwrap().err()));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

async fn run(url: String) -> Result<(), String> {
    let opened = ask(Method::POST, &url, &Value::Null).await;
    let plain = client(&opened["client"]);
    let attesting = plain.with_attester(Arc::new(|_: &Binding| Ok(Evidence::software_only())));
    let mut plan = opened.clone();
    while !plan["call"].is_null() {
        let client = match plan["call"]["attest_caller"] == true {
            true => &attesting,
            false => &plain,
        };
        let observed = observe(client, &plan["call"]).await;
        plan = ask(Method::POST, text(&opened["report_url"]), &observed).await;
    }
    match plan["failures"] == json!([]) {
        true => Ok(()),
        false => Err(format!("{url}: {}", plan["failures"])),
    }
}

fn client(settings: &Value) -> Client {
    let chain = Chain::from_json(settings["chain"].to_string().as_bytes()).unwrap();
    let key = SigningKey::from_bytes(&hex::decode(text(&settings["holder_seed"])).unwrap());
    let trust = Trust::from_policy(settings["trust"].to_string().as_bytes()).unwrap();
    let mut builder = Client::builder(text(&settings["url"]), trust)
        .identity(Identity::new(chain, key.unwrap()).unwrap());
    for (name, value) in settings["headers"].as_object().unwrap() {
        builder = builder.header(name, text(value));
    }
    if let Some(pem) = settings["ca_pem"].as_str() {
        builder = builder.roots(Roots::from_pem(pem.as_bytes()).unwrap());
    }
    if let Some(proxy) = settings["proxy"].as_str() {
        builder = builder.proxy(proxy);
    }
    builder.build().unwrap()
}

fn task(call: &Value) -> Task {
    let time = |name| call[name].as_u64().map(Duration::from_millis);
    let mut task = Task::new(text(&call["capability"]));
    task.payload = call["payload"].as_str().map(Into::into);
    task.record_id = call["record_id"].as_str().map(Into::into);
    (task.timeout, task.idle_timeout) = (time("timeout_ms"), time("idle_timeout_ms"));
    task.max_output_bytes = call["max_output_bytes"].as_u64();
    task
}

async fn observe(client: &Client, call: &Value) -> Value {
    let mut items = Vec::new();
    let observed = make(client, call, &mut items).await;
    let mut observed = observed.unwrap_or_else(|error| failed(&error));
    observed["items"] = items.iter().map(hex::encode).collect();
    observed
}

async fn make(client: &Client, call: &Value, items: &mut Vec<Vec<u8>>) -> Result<Value, CallError> {
    if call["connect"] == true {
        client
            .connect(task(call).timeout.unwrap_or(DEFAULT_TIMEOUT))
            .await?;
    }
    match call["stream"].as_bool() {
        Some(true) => read_stream(client, call, items).await,
        Some(false) => {
            let reply = finish(client.send_sealed_task(task(call)), call).await?;
            items.clone_from(&reply.items);
            Ok(accepted(&reply.accepted))
        }
        None if call["legacy"] == true => {
            let reply = finish(client.send_legacy_task(task(call)), call).await?;
            Ok(json!({"outcome": "legacy", "body": reply.unverified_body}))
        }
        None => Ok(accepted(&finish(client.send_task(task(call)), call).await?)),
    }
}

async fn finish<T>(mut pending: PendingCall<T>, call: &Value) -> Result<T, CallError> {
    tokio::select! {
        outcome = &mut pending => outcome,
        () = cancellation(call) => Err(pending.cancel()),
    }
}

async fn read_stream(
    client: &Client,
    call: &Value,
    items: &mut Vec<Vec<u8>>,
) -> Result<Value, CallError> {
    let mut stream = client.stream_sealed_task(task(call));
    let read = async {
        while let Some(item) = stream.next().await {
            items.push(item?);
            if let Some(url) = call["item_url"].as_str() {
                ask(Method::GET, url, &Value::Null).await;
            }
            if call["leave_after"] == items.len() {
                return Ok(json!({"outcome": "left"}));
            }
        }
        Ok(accepted(&stream.accepted().unwrap().accepted))
    };
    tokio::select! {
        outcome = read => outcome,
        () = cancellation(call) => Err(stream.cancel()),
    }
}

async fn cancellation(call: &Value) {
    match call["cancel_url"].as_str() {
        Some(url) => drop(ask(Method::GET, url, &Value::Null).await),
        None => std::future::pending().await,
    }
}

fn accepted(reply: &Accepted) -> Value {
    let observed =
        json!({"outcome": "accepted", "body": reply.body(), "text": format!("{reply:?}")});
    with_proof(observed, reply.authentication())
}

fn failed(error: &CallError) -> Value {
    let mut observed = json!({
        "outcome": error.outcome(),
        "reason": error.reason().map(|reason| reason.as_str()),
        "execution": error.execution().as_str(),
        "text": format!("{error} {error:?}"),
    });
    let CallError::Denied(denied) = error else {
        return observed;
    };
    observed["status"] = denied.status.into();
    observed["code"] = denied.code.clone().into();
    observed["stage"] = denied.stage.map(|stage| stage.as_str()).into();
    with_proof(observed, &denied.authentication)
}

fn with_proof(mut observed: Value, proof: &Authentication) -> Value {
    observed["assurance"] = proof.assurance.as_str().into();
    observed["request_sha256"] = hex::encode(proof.request_sha256).into();
    observed
}

async fn ask(method: Method, url: &str, body: &Value) -> Value {
    let body = match body {
        Value::Null => Bytes::new(),
        body => body.to_string().into(),
    };
    let request = Request::builder()
        .method(method)
        .uri(url)
        .body(Full::new(body));
    let client = legacy::Client::builder(TokioExecutor::new()).build_http();
    let (head, body) = client.request(request.unwrap()).await.unwrap().into_parts();
    let answer: Value = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap();
    assert_eq!(head.status, 200, "{answer}");
    answer
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
