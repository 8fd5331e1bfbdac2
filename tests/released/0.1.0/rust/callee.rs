//! The `callee` feature: a `Caller` against a `Callee`, in one process.

use std::error::Error;
use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::str::FromStr;
use std::time::Duration;

use ca2a_response::callee::*;
use ca2a_response::{
    Assurance, CallError, Caller, CallerOptions, ChannelKey, Completion, Evidence, Execution,
    HttpRequest, Identity, LegacyReply, MAX_TIMEOUT, NotSent, Role, Stage, Trust,
};
use zeroize::Zeroizing;

use crate::caller::{chain, drive, key};
use crate::exchange::clock;
use crate::{Result, implements};

implements!(Callee, CalleeOptions, Delivery, MemoryStore, Store => Debug + Send + Sync + Unpin + 'static);
implements!(
    Answer<'static>, AttestationRequirement, CallerAttestation, HttpResponse, InvalidConfiguration,
    Policy, Request, RequestHead<'static>, Step, Task
    => Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe
);
implements!(Callee, MemoryStore, Policy, Request, Store => Clone);
implements!(CallerAttestation, HttpResponse => Clone + Eq);
implements!(AttestationRequirement => Copy + Eq + FromStr<Err = InvalidConfiguration>);
implements!(RequestHead<'static> => Copy + Default);
implements!(InvalidConfiguration => Error + Clone + Eq + From<NotSent>);

/// A whole host, which keeps what it was asked.
struct Host {
    callee: Callee,
    store: MemoryStore,
    requests: Vec<Request>,
    tasks: Vec<Task>,
    sleeps: u32,
}

impl Host {
    fn new(options: CalleeOptions) -> Result<Self> {
        Ok(Self {
            callee: Callee::new(options)?,
            store: MemoryStore::new(clock()),
            requests: Vec::new(),
            tasks: Vec::new(),
            sleeps: 0,
        })
    }

    fn serve(&mut self, request: &HttpRequest) -> (u16, Vec<u8>) {
        let target = request.url.trim_start_matches("http://agent");
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let body = request.body.as_deref().unwrap_or_default();
        let head = RequestHead {
            method: request.method,
            path,
            query,
            origin: None,
            content_length: Some(&body.len().to_string()),
        };
        let (mut delivery, mut step): (Delivery, Step) = self.callee.receive(&head);
        loop {
            let answer = match step {
                Step::ReadBody(limit) => {
                    assert!(limit > Duration::ZERO);
                    Answer::Body(body)
                }
                Step::Store(command) => Answer::Stored(self.store.execute(&command)),
                Step::Sleep(pause) => {
                    assert!(pause > Duration::ZERO);
                    self.sleeps += 1;
                    Answer::Slept
                }
                Step::Attest(binding) => {
                    Answer::Evidence(Evidence::new("tpm", binding.role.as_str()))
                }
                Step::Appraise(offer) => {
                    assert_eq!(offer.binding.role, Role::Caller);
                    Answer::Measurement(offer.evidence.claimed_measurement)
                }
                Step::Authorize(request) => {
                    self.requests.push(request);
                    Answer::Capabilities(vec!["read".to_owned()])
                }
                Step::Handle(task) => self.handle(task, request),
                Step::Respond(HttpResponse { status, body, .. }) => return (status, body),
            };
            step = match answer {
                Answer::Body(_)
                | Answer::Stored(_)
                | Answer::Slept
                | Answer::Evidence(_)
                | Answer::Measurement(_)
                | Answer::Capabilities(_)
                | Answer::Handled { readable_data: _ }
                | Answer::ReadableDenial {
                    status: _,
                    code: _,
                    message: _,
                    detail: _,
                }
                | Answer::Failed => delivery.advance(answer),
            };
        }
    }

    fn handle(&mut self, task: Task, request: &HttpRequest) -> Answer<'static> {
        let record_id = task.request.record_id.clone();
        self.tasks.push(task);
        match record_id.as_str() {
            "deny" => Answer::ReadableDenial {
                status: 418,
                code: "NO_COFFEE".to_owned(),
                message: "a teapot".to_owned(),
                detail: Some(b"[1]"),
            },
            "fail" => Answer::Failed,
            "resend" => {
                assert_eq!(self.serve(request).0, 409);
                Answer::Handled {
                    readable_data: None,
                }
            }
            _ => Answer::Handled {
                readable_data: Some(b"7"),
            },
        }
    }

    fn call(
        &mut self,
        caller: &Caller,
        task: ca2a_response::Task,
    ) -> std::result::Result<Completion, CallError> {
        drive(caller.send_task(task, MAX_TIMEOUT)?, |request| {
            self.serve(&request)
        })
    }
}

fn options() -> CalleeOptions {
    let policy = Policy::Capabilities(vec!["read".to_owned()]);
    CalleeOptions::new(vec![key(0).public_key()], policy, clock())
}

fn caller(trust: Trust) -> Result<Caller> {
    let identity = Identity::with_host_signer(chain(), key(1).public_key())?;
    Ok(Caller::new(
        "http://agent",
        identity,
        trust,
        CallerOptions::new(clock()),
    )?)
}

fn task(capability: &str, record_id: &str) -> ca2a_response::Task {
    let mut task = ca2a_response::Task::new(capability);
    task.record_id = Some(record_id.to_owned());
    task
}

#[test]
fn every_option_and_all_that_a_handler_sees() -> Result {
    let channel = ChannelKey::generate()?;
    let mut options = options();
    options.trusted_issuers.push(key(9).public_key());
    options.policy = Policy::Host;
    options.clock = clock();
    options.max_depth = 0_u64;
    options.attest = true;
    options.require_caller_attestation = AttestationRequirement::Hardware;
    options.caller_trust = Some(Trust::verifier());
    options.channel_key = Some(channel.clone());
    options.previous_channel_keys = vec![ChannelKey::generate()?];
    options.challenge_secret = Some(Zeroizing::new(vec![7; 32]));
    options.challenge_lifetime = MAX_TIMEOUT;
    options.store = Some(Store::Host);
    options.store_capacity = 1_u64 << 20;
    options.duplicate_wait = Duration::from_secs(1);
    options.read_timeout = Duration::from_secs(1);
    options.legacy = true;
    options.cors_origins = vec!["*".to_owned()];
    let mut host = Host::new(options)?;

    let mut sent = task("read", "r-1");
    sent.payload = Some(b"secret".to_vec());
    sent.parent_record_hash = Some("ab".repeat(32));
    sent.attest_caller = true;
    let Completion::Accepted(accepted) = host.call(&caller(Trust::verifier())?, sent)? else {
        panic!("not accepted")
    };
    let proof = accepted.authentication();
    assert_eq!(
        (proof.assurance, proof.measurement.as_deref()),
        (Assurance::Hardware, Some("callee"))
    );
    assert_eq!(proof.peer_key, channel.public_key());
    assert!(accepted.body().contains(r#""readable_data":7"#));

    let task = host.tasks.remove(0);
    for request in [&host.requests[0], &task.request] {
        assert_eq!(
            (request.chain.leaf().subject, &*request.capability),
            (key(1).public_key(), "read")
        );
        assert_eq!(
            (&*request.record_id, &request.parent_record_hash),
            ("r-1", &Some("ab".repeat(32)))
        );
        assert_eq!(
            request.caller_attestation,
            CallerAttestation::Hardware("caller".to_owned())
        );
    }
    assert_eq!(task.payload, Some(Zeroizing::new(b"secret".to_vec())));
    assert_eq!(task.effective_scope, ["read"]);
    assert!(
        accepted
            .body()
            .contains(&format!(r#""record_hash":"{}""#, task.record_hash))
    );
    assert!(task.unverified_message.contains(r#""metadata""#));
    Ok(())
}

#[test]
fn denials() -> Result {
    let (mut host, caller) = (Host::new(options())?, caller(Trust::unattested())?);
    for (task, status, code, stage, execution) in [
        (
            task("write", "r"),
            403,
            "SCOPE_NOT_PERMITTED",
            Stage::Admission,
            Execution::NotStarted,
        ),
        (
            task("read", "deny"),
            418,
            "NO_COFFEE",
            Stage::Handler,
            Execution::Unknown,
        ),
        (
            task("read", "fail"),
            500,
            "HANDLER_FAILED",
            Stage::Handler,
            Execution::Unknown,
        ),
    ] {
        let Err(CallError::Denied(denied)) = host.call(&caller, task) else {
            panic!("not denied")
        };
        assert_eq!(
            (denied.status, denied.code.as_deref()),
            (status, Some(code))
        );
        assert_eq!((denied.stage, denied.execution()), (Some(stage), execution));
    }
    Ok(())
}

#[test]
fn a_copy_waits_and_does_not_run() -> Result {
    let mut options = options();
    options.store = Some(Store::Memory(MemoryStore::new(clock())));
    options.duplicate_wait = Duration::from_millis(20);
    let mut host = Host::new(options)?;
    host.call(&caller(Trust::unattested())?, task("read", "resend"))?;
    assert_eq!(host.tasks.len(), 1);
    assert!(host.sleeps > 0);
    Ok(())
}

#[test]
fn a_legacy_call_under_a_rotated_key() -> Result {
    let mut options = options();
    options.legacy = true;
    let (mut host, channel) = (Host::new(options)?, ChannelKey::generate()?);
    host.callee.rotate_key(channel.clone());
    assert_eq!(host.callee.public_key(), channel.public_key());

    let caller = caller(Trust::pinned_keys([channel.public_key()])?)?;
    let started = caller.send_legacy_task(task("read", "r"), MAX_TIMEOUT)?;
    let Completion::Legacy(LegacyReply {
        unverified_status,
        unverified_body,
        ..
    }) = drive(started, |request| host.serve(&request))?
    else {
        panic!("not a legacy reply")
    };
    assert_eq!(unverified_status, 200_u16);
    assert!(unverified_body.contains(r#""accepted":true"#));
    Ok(())
}

#[test]
fn a_preflight() -> Result {
    let mut options = options();
    options.cors_origins = vec!["*".to_owned()];
    let head = RequestHead {
        method: "OPTIONS",
        path: "/ca2a/task/authenticated",
        ..RequestHead::default()
    };
    let (_, Step::Respond(response)) = Callee::new(options)?.receive(&head) else {
        panic!("not a response")
    };
    let headers: Vec<(&'static str, String)> = response.headers;
    assert_eq!(response.status, 204);
    assert!(headers.contains(&("access-control-allow-origin", "*".to_owned())));
    Ok(())
}

#[test]
fn defaults_and_constants() {
    let mut options = options();
    let store = options.store.as_ref().map(|store| match store {
        Store::Memory(_) => "memory",
        Store::Host => "host",
    });
    assert_eq!((store, options.max_depth, options.legacy), (None, 8, false));
    let times = [
        options.challenge_lifetime,
        options.duplicate_wait,
        options.read_timeout,
        STORE_TIMEOUT,
        ATTESTER_TIMEOUT,
    ];
    assert_eq!(times.map(|time| time.as_secs()), [60, 10, 10, 5, 10]);
    assert_eq!(
        [options.store_capacity, DEFAULT_STORE_CAPACITY],
        [256 << 20; 2]
    );
    let keys: [String; 2] = redis_keys("a");
    assert_eq!(
        keys,
        [
            "ca2a-response:v1:{a}:records",
            "ca2a-response:v1:{a}:expiries"
        ]
    );
    assert!(REDIS_SCRIPT.contains("redis.call"));

    match &mut options.policy {
        Policy::Capabilities(served) => served.clear(),
        Policy::Host => panic!("not the policy that was given"),
    }
    let error: InvalidConfiguration = Callee::new(options).unwrap_err();
    assert!(!error.to_string().is_empty());
}

#[test]
fn attestation_names() -> Result {
    for name in ["none", "any", "hardware"] {
        let parsed = match name.parse()? {
            AttestationRequirement::None => "none",
            AttestationRequirement::Any => "any",
            AttestationRequirement::Hardware => "hardware",
        };
        assert_eq!(parsed, name);
    }
    for shown in [
        CallerAttestation::NotOffered,
        CallerAttestation::SoftwareOnly,
        CallerAttestation::Hardware("m".to_owned()),
    ] {
        let expected = match &shown {
            CallerAttestation::NotOffered => ("not_offered", None),
            CallerAttestation::SoftwareOnly => ("software-only", None),
            CallerAttestation::Hardware(measurement) => ("hardware", Some(measurement.as_str())),
        };
        assert_eq!((shown.as_str(), shown.measurement()), expected);
    }
    Ok(())
}
