//! Carries out the steps of a caller and a callee in memory, under a clock that tests set.

use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ca2a_response::callee::{self, Callee, CalleeOptions, HttpResponse, Policy, RequestHead};
use ca2a_response::*;

#[derive(Debug)]
pub struct TestClock(Mutex<Option<Timestamp>>);

pub const START: u64 = 1_800_000_000;

impl TestClock {
    pub fn new() -> Arc<Self> {
        let clock = Self(Mutex::default());
        clock.set(0, 0);
        Arc::new(clock)
    }

    /// Seconds since the start, on each clock.
    pub fn set(&self, monotonic: i64, wall: i64) {
        let at = |offset| Duration::from_secs(START.saturating_add_signed(offset));
        *self.0.lock().unwrap() = Some(Timestamp {
            monotonic: at(monotonic),
            unix: at(wall),
        });
    }

    pub fn pass(&self, time: Duration) {
        let mut now = self.0.lock().unwrap();
        let now = now.as_mut().unwrap();
        (now.monotonic, now.unix) = (now.monotonic + time, now.unix + time);
    }

    pub fn fail(&self) {
        *self.0.lock().unwrap() = None;
    }
}

impl Clock for TestClock {
    fn now(&self) -> Option<Timestamp> {
        *self.0.lock().unwrap()
    }
}

pub fn key(seed: u8) -> SigningKey {
    SigningKey::from_bytes(&[seed; 32]).unwrap()
}

pub fn grant(subject: u8) -> Delegation {
    Delegation::new(key(subject).public_key(), ["read", "write"])
}

/// Key 0 is the root. It delegates to the first of `path`, and so on.
pub fn identity(path: &[u8]) -> Identity {
    let mut chain = Chain::issue(&key(0), grant(path[0])).unwrap();
    for hop in path.windows(2) {
        chain = chain.extend(&key(hop[0]), grant(hop[1])).unwrap();
    }
    Identity::new(chain, key(path[path.len() - 1])).unwrap()
}

/// A task for `read`, with this record ID.
pub fn named(record_id: &str) -> Task {
    let mut task = Task::new("read");
    task.record_id = Some(record_id.to_owned());
    task
}

/// The same task, with as much time as a base call can have.
pub fn patient(mut task: Task) -> Task {
    task.timeout = Some(MAX_TIMEOUT);
    task
}

/// One callee and its clock, with counts of the tasks that it has run, and of the handshakes and
/// renewals that it has answered.
pub struct World {
    pub clock: Arc<TestClock>,
    pub callee: Callee,
    pub handshakes: Cell<u32>,
    pub runs: Cell<u32>,
}

impl World {
    pub fn new() -> Self {
        Self::with(|_| ())
    }

    pub fn with(configure: impl FnOnce(&mut CalleeOptions)) -> Self {
        let clock = TestClock::new();
        let mut options = options(&clock);
        configure(&mut options);
        let callee = Callee::new(options).unwrap();
        Self {
            clock,
            callee,
            handshakes: Cell::new(0),
            runs: Cell::new(0),
        }
    }

    pub fn caller(&self) -> Caller {
        self.caller_as(identity(&[1]), Trust::unattested())
    }

    pub fn caller_as(&self, identity: Identity, trust: Trust) -> Caller {
        Caller::new(
            "http://agent",
            identity,
            trust,
            CallerOptions::new(self.clock.clone()),
        )
        .unwrap()
    }

    /// Takes a request as far as the first step that is not reading its body.
    pub fn deliver(&self, request: &HttpRequest) -> (callee::Delivery, callee::Step) {
        let target = request.url.trim_start_matches("http://agent");
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let head = RequestHead {
            method: request.method,
            path,
            query,
            ..RequestHead::default()
        };
        let (mut delivery, mut step) = self.callee.receive(&head);
        match &request.body {
            None => self.handshakes.set(self.handshakes.get() + 1),
            Some(body) if matches!(step, callee::Step::Read(_)) => {
                delivery.advance(callee::Answer::Bytes(body.clone()));
                step = delivery.advance(callee::Answer::End);
            }
            Some(_) => {}
        }
        (delivery, step)
    }

    pub fn serve(&self, request: &HttpRequest) -> HttpResponse {
        let (mut delivery, mut step) = self.deliver(request);
        loop {
            step = delivery.advance(match step {
                callee::Step::Respond(response) => return response,
                callee::Step::Sleep(_) => callee::Answer::Done,
                callee::Step::Attest(..) => {
                    callee::Answer::Evidence(Evidence::new("tpm", "claimed"))
                }
                callee::Step::Start(..) => {
                    self.runs.set(self.runs.get() + 1);
                    callee::Answer::Handled(None)
                }
                _ => callee::Answer::Failed,
            });
        }
    }

    /// Answers handshakes, and returns the first step that is something else.
    pub fn handshake(&self, (mut call, mut step): (Call, Step)) -> Result<(Call, Step), CallError> {
        while let Step::Http(request @ HttpRequest { body: None, .. }) = &step {
            step = answer(&mut call, &self.serve(request))?;
        }
        Ok((call, step))
    }

    /// A call whose task is ready to leave.
    pub fn prepare(&self, caller: &Caller, task: Task) -> (Call, HttpRequest) {
        post_of(self.handshake(caller.send_task(task).unwrap()).unwrap())
    }

    pub fn call(&self, caller: &Caller, task: Task) -> Result<Accepted, CallError> {
        let (mut call, post) = self.prepare(caller, task);
        outcome(&mut call, &self.serve(&post))
    }

    pub fn connect(&self, caller: &Caller) -> Peer {
        match self
            .handshake(caller.connect(DEFAULT_TIMEOUT).unwrap())
            .unwrap()
        {
            (_, Step::Done(Completion::Peer(peer))) => peer,
            (_, step) => panic!("{step:?}"),
        }
    }
}

pub fn options(clock: &Arc<TestClock>) -> CalleeOptions {
    let policy = Policy::Capabilities(vec!["read".into()]);
    CalleeOptions::new(vec![key(0).public_key()], policy, clock.clone())
}

pub fn post_of((call, step): (Call, Step)) -> (Call, HttpRequest) {
    match step {
        Step::Http(post) => (call, post),
        step => panic!("{step:?}"),
    }
}

pub fn response_of(step: callee::Step) -> HttpResponse {
    match step {
        callee::Step::Respond(response) => response,
        step => panic!("{step:?}"),
    }
}

pub fn answer(call: &mut Call, response: &HttpResponse) -> Result<Step, CallError> {
    call.advance(Answer::Reply {
        status: response.status,
        body: response.body.clone(),
    })
}

pub fn outcome(call: &mut Call, response: &HttpResponse) -> Result<Accepted, CallError> {
    match answer(call, response)? {
        Step::Done(Completion::Accepted(accepted)) => Ok(accepted),
        step => panic!("{step:?}"),
    }
}

#[track_caller]
pub fn assert_denied(outcome: Result<Accepted, CallError>, code: &str, stage: Option<Stage>) {
    let Err(CallError::Denied(denied)) = outcome else {
        panic!("{outcome:?}")
    };
    assert_eq!(denied.code.as_deref(), Some(code));
    assert_eq!(denied.stage, stage);
    let not_started = denied.execution() == Execution::NotStarted;
    assert_eq!(not_started, stage == Some(Stage::Admission));
}

#[track_caller]
pub fn assert_fails(error: impl Into<CallError>, outcome: &str, reason: Reason) {
    let error = error.into();
    assert_eq!(
        (error.outcome(), error.reason()),
        (outcome, Some(reason)),
        "{error}"
    );
}
