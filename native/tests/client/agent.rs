//! The Python programs that the tests call.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use ca2a_response::{CallError, Chain, Delegation, Identity, Reason, SigningKey, Task, Trust};
use ca2a_response_tokio::{Client, ClientBuilder};
use serde_json::Value;

/// A program that prints one line of JSON, and then serves.
pub struct Server {
    process: Child,
    pub details: Value,
}

impl Server {
    pub fn start(script: &str, arguments: &[String]) -> Self {
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let mut process = Command::new(repository.join("build/venv/bin/python"))
            .arg(repository.join(script))
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next();
        let details = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
        Self { process, details }
    }

    /// For one that ends when its input does, and cleans up.
    pub fn stop(mut self) {
        self.process.wait().unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// An agent, and a caller that it admits.
pub struct Agent {
    server: Server,
    pub key: SigningKey,
    pub chain: Chain,
}

impl Agent {
    pub fn callee() -> Self {
        Self::start("tests/callee/sealed_agent.py")
    }

    pub fn gateway() -> Self {
        Self::start("native/tests/client/gateway.py")
    }

    fn start(script: &str) -> Self {
        let key = SigningKey::generate().unwrap();
        let server = Server::start(script, &[key.public_key().to_string()]);
        let scope = Delegation::new(key.public_key(), ["echo", "stream", "pause", "app"]);
        let chain = Chain::issue(&key, scope).unwrap();
        Self { server, key, chain }
    }

    pub fn url(&self) -> &str {
        self.server.details["url"].as_str().unwrap()
    }

    pub fn identity(&self) -> Identity {
        Identity::new(self.chain.clone(), self.key.clone()).unwrap()
    }

    pub fn trust(&self) -> Trust {
        let key = self.server.details["channel_key"].as_str().unwrap();
        Trust::pinned_keys([key.parse().unwrap()]).unwrap()
    }

    pub fn builder(&self) -> ClientBuilder {
        Client::builder(self.url(), self.trust())
    }

    pub fn client(&self) -> Client {
        self.builder().identity(self.identity()).build().unwrap()
    }
}

/// With all the time that a slow machine may need.
pub fn task(capability: &str, payload: impl Into<Vec<u8>>) -> Task {
    let mut task = Task::new(capability);
    task.payload = Some(payload.into());
    task.timeout = Some(Duration::from_secs(3600));
    task.idle_timeout = task.timeout;
    task
}

pub fn ending(error: &CallError) -> (&'static str, Option<Reason>) {
    (error.outcome(), error.reason())
}
