//! Carries out the steps of both ends of a sealed call in memory.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use ca2a_response::callee::{self, Callee, CalleeOptions, MemoryStore, RequestHead, Store};
use ca2a_response::sealed;
use ca2a_response::{
    Answer, Call, CallError, Caller, CallerOptions, ChannelKey, Completion, HttpRequest, Identity,
    SealedAccepted, Stage, Step, Task, Trust,
};

use crate::base::{self, TestClock};
use crate::wire;

pub const CALLEE_SECRET: [u8; 32] = [9; 32];

/// One result of a handler.
pub type Yield = callee::Answer;

pub fn item(bytes: impl Into<Vec<u8>>) -> Yield {
    callee::Answer::Item(bytes.into())
}

pub fn finished() -> Yield {
    callee::Answer::Handled(None)
}

pub fn failed() -> Yield {
    callee::Answer::Failed
}

pub fn with_payload(payload: impl Into<Vec<u8>>) -> Task {
    let mut task = Task::new("read");
    task.payload = Some(payload.into());
    task
}

/// A callee that allows sealed calls, its clock, and the tasks that it has started.
pub struct Agent {
    pub clock: Arc<TestClock>,
    pub callee: Callee,
    pub started: RefCell<Vec<callee::Task>>,
}

/// An HTTP response, as it was written.
#[derive(Debug, Default)]
pub struct Served {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

/// A delivery, and the step that it is at.
pub type Delivering = (callee::Delivery, callee::Step);

impl Agent {
    pub fn new() -> Self {
        Self::with(|_| ())
    }

    pub fn with(configure: impl FnOnce(&mut CalleeOptions)) -> Self {
        Self::on(TestClock::new(), configure)
    }

    pub fn on(clock: Arc<TestClock>, configure: impl FnOnce(&mut CalleeOptions)) -> Self {
        let mut options = base::options(&clock);
        options.channel_key = ChannelKey::from_bytes(&CALLEE_SECRET).ok();
        options.store = Some(Store::Memory(MemoryStore::new(clock.clone())));
        configure(&mut options);
        Self {
            callee: Callee::new(options).unwrap(),
            clock,
            started: RefCell::default(),
        }
    }

    pub fn runs(&self) -> usize {
        self.started.borrow().len()
    }

    pub fn caller(&self) -> Caller {
        self.caller_as(base::identity(&[1]))
    }

    pub fn caller_as(&self, identity: Identity) -> Caller {
        let trust = Trust::pinned_keys([self.callee.public_key()]).unwrap();
        let options = CallerOptions::new(self.clock.clone());
        Caller::new("http://agent", identity, trust, options).unwrap()
    }

    pub fn receive(&self, method: &str, url: &str) -> Delivering {
        let target = url.trim_start_matches("http://agent");
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        self.callee.receive(&RequestHead {
            method,
            path,
            query,
            ..RequestHead::default()
        })
    }

    /// A delivery that has been given these pieces of its body, as far as it reads.
    pub fn upload(&self, pieces: &[&[u8]]) -> Delivering {
        let (mut delivery, mut step) = self.receive("POST", wire::PATH);
        for piece in pieces {
            if matches!(step, callee::Step::Read(_)) {
                step = delivery.advance(callee::Answer::Bytes(piece.to_vec()));
            }
        }
        (delivery, step)
    }

    /// Ends the body, and takes a delivery to its end with a handler that gives `yields`.
    pub fn finish(&self, (mut delivery, step): Delivering, yields: Vec<Yield>) -> Served {
        self.drive(&mut delivery, step, yields)
    }

    pub fn drive(
        &self,
        delivery: &mut callee::Delivery,
        mut step: callee::Step,
        yields: Vec<Yield>,
    ) -> Served {
        let (mut served, mut yields) = (Served::default(), yields.into_iter());
        loop {
            let answer = match step {
                callee::Step::Read(_) => callee::Answer::End,
                callee::Step::Respond(response) => return response.into(),
                callee::Step::Begin(response, _) => {
                    served = response.into();
                    callee::Answer::Done
                }
                callee::Step::Start(task, _) => {
                    self.started.borrow_mut().push(task);
                    yields.next().unwrap_or_else(finished)
                }
                callee::Step::Attest(..) => {
                    callee::Answer::Evidence(ca2a_response::Evidence::new("tpm", "claimed"))
                }
                callee::Step::Wait(_, Duration::ZERO) => callee::Answer::Done,
                callee::Step::Poll(_) => yields.next().unwrap_or_else(finished),
                callee::Step::Write(bytes, _) => {
                    served.body.extend(bytes);
                    callee::Answer::Done
                }
                callee::Step::Finish => return served,
                step => panic!("{step:?}"),
            };
            step = delivery.advance(answer);
        }
    }

    pub fn serve(&self, request: &[u8], yields: Vec<Yield>) -> Served {
        self.finish(self.upload(&[request]), yields)
    }

    /// Answers a call's handshake or renewal, and returns the body that it then posts.
    pub fn try_prepare(
        &self,
        (mut call, mut step): (Call, Step),
    ) -> Result<(Call, Vec<u8>), CallError> {
        loop {
            step = match step {
                Step::Http(
                    post @ HttpRequest {
                        is_streamed: true, ..
                    },
                ) => return Ok((call, post.body.unwrap())),
                Step::Http(get) => {
                    let offer = self.finish(self.receive("GET", &get.url), Vec::new());
                    let (status, body) = (offer.status, offer.body);
                    call.advance(Answer::Reply { status, body })?
                }
                Step::Attest(_) => {
                    call.advance(Answer::Evidence(ca2a_response::Evidence::software_only()))?
                }
                step => panic!("{step:?}"),
            };
        }
    }

    pub fn prepare(&self, task: Task) -> (Call, Vec<u8>) {
        self.prepare_as(&self.caller(), task)
    }

    pub fn prepare_as(&self, caller: &Caller, task: Task) -> (Call, Vec<u8>) {
        let started = caller.send_sealed_task(task);
        self.try_prepare(started.unwrap()).unwrap()
    }

    pub fn prepare_stream(&self, task: Task) -> (Call, Vec<u8>) {
        let started = self.caller().stream_sealed_task(task);
        self.try_prepare(started.unwrap()).unwrap()
    }

    pub fn call(&self, task: Task, yields: Vec<Yield>) -> Result<SealedAccepted, CallError> {
        let (call, request) = self.prepare(task);
        judge(call, &self.serve(&request, yields))
    }
}

impl From<callee::HttpResponse> for Served {
    fn from(response: callee::HttpResponse) -> Self {
        Self {
            status: response.status,
            headers: response.headers,
            body: response.body,
        }
    }
}

/// What a call released, and how it ended.
#[derive(Debug, PartialEq)]
pub struct Seen {
    pub streamed: Vec<Vec<u8>>,
    pub end: Result<SealedAccepted, CallError>,
}

pub fn start_reading(call: &mut Call, status: u16) -> Result<Step, CallError> {
    let content_type = Some(sealed::CONTENT_TYPE.into());
    call.advance(Answer::Head {
        content_encoding: None,
        status,
        content_type,
    })
}

/// Gives a call the pieces of a reply's body, and then its end.
pub fn read(mut call: Call, status: u16, pieces: &[&[u8]]) -> Seen {
    let (mut streamed, mut pieces) = (Vec::new(), pieces.iter());
    let mut step = start_reading(&mut call, status);
    let end = loop {
        step = match step {
            Ok(Step::Read) => call.advance(
                pieces
                    .next()
                    .map_or(Answer::End, |p| Answer::Bytes(p.to_vec())),
            ),
            Ok(Step::Items(items)) => {
                streamed.extend(items);
                call.advance(Answer::Taken)
            }
            Ok(Step::Done(Completion::Sealed(accepted))) => break Ok(accepted),
            Ok(step) => panic!("{step:?}"),
            Err(error) => break Err(error),
        };
    };
    Seen { streamed, end }
}

pub fn judge(call: Call, served: &Served) -> Result<SealedAccepted, CallError> {
    read(call, served.status, &[&served.body]).end
}

#[track_caller]
pub fn assert_denied(outcome: Result<SealedAccepted, CallError>, code: &str, stage: Stage) {
    base::assert_denied(outcome.map(|reply| reply.accepted), code, Some(stage));
}
