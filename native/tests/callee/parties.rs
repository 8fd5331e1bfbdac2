//! A root, its users, and a server for their agent.

use axum::Router;
use ca2a_response::{CallError, Chain, Delegation, Identity, SigningKey, Stage, Trust};
use ca2a_response_tokio::Client;
use ca2a_response_tokio::callee::{Callee, Settings};
use tokio::net::TcpListener;

pub fn key(seed: u8) -> SigningKey {
    SigningKey::from_bytes(&[seed; 32]).unwrap()
}

pub fn settings() -> Settings {
    Settings::new([key(0).public_key()], ["read", "write"])
}

/// Returns its URL.
pub async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

/// Its chain grants `read` alone.
pub fn client_at(url: &str, callee: &Callee, user: u8) -> Client {
    let chain = Chain::issue(&key(0), Delegation::new(key(user).public_key(), ["read"])).unwrap();
    let trust = Trust::pinned_keys([callee.public_key()]).unwrap();
    Client::new(url, Identity::new(chain, key(user)).unwrap(), trust).unwrap()
}

pub async fn client_of(callee: &Callee) -> Client {
    let url = serve(Router::new().fallback_service(callee.clone())).await;
    client_at(&url, callee, 1)
}

#[track_caller]
pub fn assert_denied<T>(outcome: Result<T, CallError>, code: &str, stage: Stage) {
    let Err(CallError::Denied(denied)) = outcome else {
        panic!("it was not denied: {:?}", outcome.err());
    };
    assert_eq!(
        (denied.code.as_deref(), denied.stage),
        (Some(code), Some(stage))
    );
}
