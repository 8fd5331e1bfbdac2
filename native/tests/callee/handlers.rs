//! A callee whose tasks go to a function.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use ca2a_response::callee::DeliveryOutcome;
use ca2a_response::{Stage, Task};
use ca2a_response_tokio::BoxError;
use ca2a_response_tokio::callee::{self, Callee, Denial, Reply};
use futures_util::{StreamExt, stream};
use tokio::sync::{Semaphore, mpsc};

use crate::parties::{assert_denied, client_at, client_of, key, serve, settings};

fn task(payload: &str) -> Task {
    let mut task = Task::new("read");
    (task.payload, task.timeout) = (Some(payload.into()), Some(Duration::from_secs(120)));
    task
}

async fn obey(task: callee::Task) -> Result<Reply, BoxError> {
    match &task.payload.unwrap()[..] {
        b"user" => Ok(Reply::readable(format!(r#""{}""#, task.request.user))),
        b"deny" => Err(Denial::new(402, "UNPAID", "pay first").into()),
        b"fail" => Err("a private error".into()),
        b"panic" => panic!("a private panic"),
        b"panic midway" => {
            let items =
                stream::iter([Some("first"), None]).map(|item| Ok::<_, Infallible>(item.unwrap()));
            Ok(Reply::stream(items))
        }
        other => Ok(Reply::sealed(other)),
    }
}

#[tokio::test]
async fn it_serves_both_profiles_below_a_prefix() {
    let callee = Callee::new(settings(), obey).unwrap();
    let url = serve(Router::new().nest_service("/agent", callee.clone())).await;
    let client = client_at(&format!("{url}/agent"), &callee, 1);
    let accepted = client.send_task(task("user")).await.unwrap();
    assert!(
        accepted
            .body()
            .contains(&format!(r#""readable_data":"{}""#, key(1).public_key()))
    );
    assert_eq!(
        client
            .send_sealed_task(task("secret"))
            .await
            .unwrap()
            .output(),
        b"secret"
    );
    assert_denied(
        client.send_task(task("secret")).await,
        "HANDLER_FAILED",
        Stage::Handler,
    );
}

#[tokio::test]
async fn only_a_denial_tells_the_caller_anything() {
    let (errors, mut reported) = mpsc::unbounded_channel();
    let settings = settings().on_error(move |error| errors.send(error.to_string()).unwrap());
    let client = client_of(&Callee::new(settings, obey).unwrap()).await;
    assert_denied(
        client.send_sealed_task(task("deny")).await,
        "UNPAID",
        Stage::Handler,
    );
    for payload in ["fail", "panic", "panic midway"] {
        let outcome = client.send_sealed_task(task(payload)).await;
        assert!(!format!("{outcome:?}").contains("private"));
        assert_denied(outcome, "HANDLER_FAILED", Stage::Handler);
    }
    assert_eq!(reported.len(), 3);
    assert_eq!(reported.recv().await.unwrap(), "a private error");
}

#[tokio::test]
async fn a_handler_may_panic_before_it_has_a_future() {
    let handler = |task: callee::Task| {
        let parent = task.request.parent_record_hash.unwrap();
        async move { Ok(Reply::sealed(parent)) }
    };
    let client = client_of(&Callee::new(settings(), handler).unwrap()).await;
    let outcome = client.send_sealed_task(task("a")).await;
    assert_denied(outcome, "HANDLER_FAILED", Stage::Handler);
}

#[tokio::test]
async fn a_policy_decides_before_the_handler() {
    let settings = settings().policy(async |request| match request.record_id.as_str() {
        "allowed" => Ok(vec!["read".into()]),
        "refused" => Ok(Vec::new()),
        _ => Err("the database is down".into()),
    });
    let client = client_of(&Callee::new(settings, obey).unwrap()).await;
    let call = |record_id: &str| {
        let mut task = task("a");
        task.record_id = Some(record_id.into());
        client.send_sealed_task(task)
    };
    call("allowed").await.unwrap();
    assert_denied(
        call("refused").await,
        "SCOPE_NOT_PERMITTED",
        Stage::Admission,
    );
    assert_denied(call("other").await, "POLICY_FAILED", Stage::Admission);
}

#[tokio::test]
async fn a_handler_outlives_its_caller_and_keeps_its_turn() {
    let (events, mut seen) = mpsc::unbounded_channel();
    let (outcomes, mut records) = mpsc::unbounded_channel();
    let go_on = Arc::new(Semaphore::new(0));
    let mut settings = settings().on_outcome(move |record| _ = outcomes.send(record.outcome));
    (
        settings.options.max_concurrent_tasks,
        settings.options.queue_timeout,
    ) = (Some(1), Duration::from_secs(120));
    let gate = Arc::clone(&go_on);
    let handler = move |_| {
        let (events, gate) = (events.clone(), Arc::clone(&gate));
        async move {
            events.send("started")?;
            gate.acquire().await?.forget();
            events.send("ended")?;
            Ok(Reply::accepted())
        }
    };
    let callee = Callee::new(settings, handler).unwrap();
    let client = client_of(&callee).await;

    tokio::select! {
        outcome = client.send_sealed_task(task("left")) => panic!("it ended: {outcome:?}"),
        _started = seen.recv() => {}
    }
    assert_eq!(records.recv().await, Some(DeliveryOutcome::Lost));
    callee.stop_queueing();
    assert_denied(
        client.send_sealed_task(task("next")).await,
        "CALLEE_BUSY",
        Stage::Admission,
    );
    go_on.add_permits(1);
    callee.until_idle().await;
    assert_eq!(seen.try_recv(), Ok("ended"));
}

#[tokio::test]
async fn a_stream_is_dropped_when_its_caller_leaves() {
    let (guard, mut dropped) = mpsc::channel::<()>(1);
    let guard = std::sync::Mutex::new(Some(guard));
    let handler = move |_| {
        let guard = guard.lock().unwrap().take();
        let endless =
            stream::repeat_with(move || guard.as_ref().map(|_| [0; 4096]).ok_or("started twice"));
        async { Ok(Reply::stream(endless)) }
    };
    let client = client_of(&Callee::new(settings(), handler).unwrap()).await;
    let mut stream = client.stream_sealed_task(task(""));
    assert_eq!(stream.next().await.unwrap().unwrap().len(), 4096);
    drop(stream);
    assert_eq!(dropped.recv().await, None);
}

#[tokio::test]
async fn a_handler_calls_onward_for_its_user_and_both_ends_get_receipts() {
    let specialist = Callee::new(settings(), obey).unwrap();
    let onward = client_of(&specialist).await;
    let (receipts, mut kept) = mpsc::unbounded_channel();
    let settings = settings().on_receipt(move |receipt| receipts.send(receipt).unwrap());
    let orchestrator = Callee::new(settings, move |given: callee::Task| {
        let call = given
            .identity
            .map(|identity| onward.send_sealed_task(task("user").sent_by(identity)));
        async {
            Ok(Reply::sealed(
                call.ok_or("no grant")?.await?.accepted.body(),
            ))
        }
    });
    let orchestrator = orchestrator.unwrap();
    let url = serve(Router::new().fallback_service(orchestrator.clone())).await;

    let mut granting = task("");
    (granting.grant, granting.receipt) = (Some(vec!["read".into()]), true);
    let reply = client_at(&url, &orchestrator, 2)
        .send_sealed_task(granting)
        .await
        .unwrap();
    let expected = format!(r#""readable_data":"{}""#, key(2).public_key());
    assert!(
        String::from_utf8(reply.output())
            .unwrap()
            .contains(&expected)
    );
    assert_eq!(
        kept.recv().await.unwrap().request_sha256(),
        reply.receipt.unwrap().request_sha256()
    );
}
