//! The example's sealed calls, against our Python callee.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

use std::io::{BufRead as _, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use ca2a_response::{
    CallError, Caller, CallerOptions, Chain, Completion, Delegation, Identity, Reason,
    SealedAccepted, SigningKey, SystemClock, Task, Trust,
};
use ca2a_response_example::drive;
use serde_json::{Value, json};

struct Agent {
    process: Child,
    caller: Caller,
}

impl Agent {
    fn start() -> Self {
        let key = SigningKey::generate().unwrap();
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let mut process = Command::new(repository.join("build/venv/bin/python"))
            .arg(repository.join("tests/callee/sealed_agent.py"))
            .arg(key.public_key().to_string())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next();
        let agent: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
        let text = |name: &str| agent[name].as_str().unwrap();

        let grant = Delegation::new(key.public_key(), ["echo", "stream", "pause"]);
        let identity = Identity::new(Chain::issue(&key, grant).unwrap(), key).unwrap();
        let trust = Trust::pinned_keys([text("channel_key").parse().unwrap()]).unwrap();
        let options = CallerOptions::new(SystemClock::shared());
        let caller = Caller::new(text("url"), identity, trust, options).unwrap();
        Self { process, caller }
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn send_sealed_task(caller: &Caller, task: Task) -> Result<SealedAccepted, CallError> {
    match drive(caller.send_sealed_task(task)?, |_| true)? {
        Completion::Sealed(reply) => Ok(reply),
        other => panic!("{other:?}"),
    }
}

fn task(capability: &str, payload: impl Into<Vec<u8>>) -> Task {
    let mut task = Task::new(capability);
    task.payload = Some(payload.into());
    task
}

#[test]
fn a_large_document_goes_in_and_floats_come_back() {
    let mut document = task("echo", vec![7; 50_000_000]);
    document.timeout = Some(Duration::from_secs(300));
    let reply = send_sealed_task(&Agent::start().caller, document).unwrap();
    let result: Value = serde_json::from_slice(&reply.output()).unwrap();
    assert_eq!(result["bytes"], 50_000_000);
    assert_eq!(result["scores"], json!([0.25, -1.5, 1e-9]));
}

#[test]
fn a_stream_is_whole_only_if_it_is_read_to_its_end() {
    let agent = Agent::start();
    let read = |wanted: usize| {
        let (task, mut items) = (
            task("stream", r#"{"bytes": 5, "item_bytes": 2}"#),
            Vec::new(),
        );
        let end = drive(agent.caller.stream_sealed_task(task).unwrap(), |item| {
            items.push(item);
            items.len() < wanted
        });
        (items, end.err().and_then(|error| error.reason()))
    };
    assert_eq!(
        read(usize::MAX),
        (vec![vec![0, 0], vec![1, 1], vec![2]], None)
    );
    assert_eq!(read(1), (vec![vec![0, 0]], Some(Reason::Cancelled)));
}

#[test]
fn a_silent_callee_is_lost_after_the_idle_timeout() {
    let mut pause = task("pause", "60");
    pause.idle_timeout = Some(Duration::from_millis(200));
    let error = send_sealed_task(&Agent::start().caller, pause).unwrap_err();
    assert_eq!(
        (error.outcome(), error.reason()),
        ("lost", Some(Reason::Timeout))
    );
}
