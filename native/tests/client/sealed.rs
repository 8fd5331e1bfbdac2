//! Sealed calls and streams.

use std::time::Duration;

use ca2a_response::Reason;
use futures_util::FutureExt;
use serde_json::{Value, json};

use crate::agent::{Agent, ending, task};

const FIVE_BYTES: &str = r#"{"bytes": 5, "item_bytes": 2}"#;

#[tokio::test]
async fn a_large_document_goes_in_and_floats_come_back() {
    let agent = Agent::callee();
    let reply = agent
        .client()
        .send_sealed_task(task("echo", vec![7; 50_000_000]));
    let result: Value = serde_json::from_slice(&reply.await.unwrap().output()).unwrap();
    assert_eq!(result["bytes"], 50_000_000);
    assert_eq!(result["scores"], json!([0.25, -1.5, 1e-9]));
}

#[tokio::test]
async fn a_stream_is_whole_only_if_it_is_read_to_its_end() {
    let agent = Agent::callee();
    let client = agent.client();
    let mut wanted = task("stream", FIVE_BYTES);
    wanted.receipt = true;

    let (mut stream, mut items) = (client.stream_sealed_task(wanted.clone()), Vec::new());
    while let Some(batch) = stream.next_items().await.unwrap() {
        assert!(stream.accepted().is_none() && stream.receipt().is_none());
        items.extend(batch);
    }
    assert_eq!(items, [vec![0, 0], vec![1, 1], vec![2]]);
    let proof = stream.accepted().unwrap().accepted.authentication();
    assert_eq!(
        stream.receipt().unwrap().request_sha256(),
        proof.request_sha256
    );

    let mut stream = client.stream_sealed_task(wanted);
    assert_eq!(stream.next().await, Some(Ok(vec![0, 0])));
    let outcome = stream.cancel();
    assert_eq!(ending(&outcome), ("lost", Some(Reason::Cancelled)));
    assert_eq!(stream.next().await, Some(Err(outcome.clone())));
    assert_eq!(stream.next().await, None);
    assert_eq!(stream.next_items().await, Err(outcome));
    assert!(stream.accepted().is_none());
}

#[tokio::test]
async fn reads_that_are_dropped_lose_nothing() {
    let agent = Agent::callee();
    let mut stream = agent.client().stream_sealed_task(task("pause", "0.05"));
    let (mut output, mut dropped) = (Vec::new(), 0);
    loop {
        match stream.next_items().now_or_never().transpose().unwrap() {
            Some(Some(items)) => output.extend(items.concat()),
            Some(None) => break,
            None => dropped += 1,
        }
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    assert_eq!(output, b"beforeafter");
    assert!(dropped > 0);
}

#[tokio::test]
async fn a_denial_by_the_handler_has_its_receipt() {
    let agent = Agent::callee();
    let mut wanted = task("stream", "not JSON");
    wanted.receipt = true;
    let mut stream = agent.client().stream_sealed_task(wanted);
    assert_eq!(
        ending(&stream.next_items().await.unwrap_err()),
        ("denied", None)
    );
    assert!(stream.receipt().is_some());
}

#[tokio::test]
async fn a_silent_callee_is_lost_after_the_idle_timeout() {
    let agent = Agent::callee();
    let mut pause = task("pause", "3600");
    pause.idle_timeout = Some(Duration::from_millis(200));
    let error = agent.client().send_sealed_task(pause).await.unwrap_err();
    assert_eq!(ending(&error), ("lost", Some(Reason::Timeout)));
}

#[tokio::test]
async fn a_stream_that_was_never_read_was_never_sent() {
    let agent = Agent::callee();
    let stream = || {
        agent
            .client()
            .stream_sealed_task(task("stream", FIVE_BYTES))
    };
    assert_eq!(
        ending(&stream().cancel()),
        ("not_sent", Some(Reason::Cancelled))
    );
    let misuse = stream().response().await.unwrap_err();
    assert_eq!(ending(&misuse), ("not_sent", Some(Reason::InvalidInput)));
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_start_together_each_get_their_own_reply() {
    let agent = Agent::callee();
    let client = agent.client();
    let start = |size| tokio::spawn(client.send_sealed_task(task("echo", vec![0; size])));
    for (size, call) in Vec::from_iter((0..32).map(start)).into_iter().enumerate() {
        let result: Value = serde_json::from_slice(&call.await.unwrap().unwrap().output()).unwrap();
        assert_eq!(result["bytes"], size);
    }
}
