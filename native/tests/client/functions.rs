//! The application's own functions: for identities, signatures and evidence.

use std::future::{pending, ready};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use ca2a_response::{Binding, Identity, Reason, Trust};
use ca2a_response_tokio::{Client, ClientBuilder};

use crate::agent::{Agent, ending, task};

async fn refusal(builder: ClientBuilder) -> Option<Reason> {
    let call = builder.build().unwrap().send_sealed_task(task("echo", ""));
    let error = call.await.unwrap_err();
    assert_eq!(error.outcome(), "not_sent");
    error.reason()
}

#[tokio::test]
async fn an_identity_that_renews_is_asked_for_at_each_call() {
    let agent = Agent::callee();
    let (identity, asked) = (agent.identity(), Arc::new(AtomicUsize::new(0)));
    let count = Arc::clone(&asked);
    let current = move || {
        count.fetch_add(1, Ordering::Relaxed);
        ready(Ok(identity.clone()))
    };
    let client = agent.builder().identity_with(current).build().unwrap();
    for _ in 0..2 {
        client.send_sealed_task(task("echo", "")).await.unwrap();
    }
    assert_eq!(asked.load(Ordering::Relaxed), 2);
}

#[tokio::test]
async fn without_an_identity_each_task_needs_its_own() {
    let agent = Agent::callee();
    assert_eq!(refusal(agent.builder()).await, Some(Reason::IdentityFailed));
    let own = task("echo", "").sent_by(agent.identity());
    agent
        .builder()
        .build()
        .unwrap()
        .send_sealed_task(own)
        .await
        .unwrap();
}

#[tokio::test]
async fn a_key_may_stay_with_its_signer() {
    let agent = Agent::callee();
    let identity = Identity::with_host_signer(agent.chain.clone(), agent.key.public_key()).unwrap();
    let builder = || agent.builder().identity(identity.clone());
    assert_eq!(refusal(builder()).await, Some(Reason::SignerFailed));
    let wrong = builder().signer(|_| ready(Ok(vec![0; 64])));
    assert_eq!(refusal(wrong).await, Some(Reason::SignerFailed));

    let key = agent.key.clone();
    let right = builder().signer(move |bytes| ready(Ok(key.sign(&bytes).into())));
    right
        .build()
        .unwrap()
        .send_sealed_task(task("echo", ""))
        .await
        .unwrap();
}

#[tokio::test]
async fn a_function_that_fails_or_hangs_sends_nothing() {
    let agent = Agent::callee();
    let failing = Arc::new(|_: &Binding| Err("no device".into()));
    let builder = agent.builder().identity(agent.identity()).attester(failing);
    assert_eq!(refusal(builder).await, Some(Reason::AttesterFailed));

    let client = agent.builder().identity_with(pending).build().unwrap();
    let mut hurried = task("echo", "");
    hurried.timeout = Some(Duration::from_millis(50));
    let error = client.send_sealed_task(hurried).await.unwrap_err();
    assert_eq!(ending(&error), ("not_sent", Some(Reason::Timeout)));
}

#[test]
fn a_verifier_goes_with_the_policy_that_asks_it_and_no_other() {
    let builder = |trust| Client::builder("http://127.0.0.1:1", trust);
    let verify = |_| ready(Ok("a measurement".into()));
    assert!(builder(Trust::verifier()).verifier(verify).build().is_ok());
    for wrong in [
        builder(Trust::verifier()),
        builder(Trust::unattested()).verifier(verify),
    ] {
        assert_eq!(wrong.build().unwrap_err().reason(), Reason::InvalidPolicy);
    }
}
