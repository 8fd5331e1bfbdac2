//! The loop that carries out a delivery's steps on its connection.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use ca2a_response::callee::{Answer, Delivery, HttpResponse, Notice, Step, Task};
use futures_util::{FutureExt, StreamExt, stream};
use http::Response;
use http_body_util::BodyExt;
use tokio::time::{sleep, timeout};

use super::handler::Answers;
use super::{Host, Turn};
use crate::outlet::Outlet;
use crate::{Body, BoxError};

const HANDLER: &str = "the handler";

pub(super) struct Driver {
    host: Arc<Host>,
    turn: Turn,
    request: Body,
    outlet: Outlet,
    /// The handler's. It has none until it starts.
    answers: Answers,
    has_reported: bool,
}

impl Driver {
    pub(super) fn new(host: Arc<Host>, delivery: Delivery, request: Body, outlet: Outlet) -> Self {
        Self {
            turn: host.activity.hold(delivery),
            host,
            request,
            outlet,
            answers: stream::empty().boxed(),
            has_reported: false,
        }
    }

    pub(super) async fn drive(mut self, mut step: Step) {
        while !matches!(step, Step::Respond(_) | Step::Finish | Step::Abort) {
            let answer = self.answer(step).await;
            step = self.turn.with(|delivery| delivery.advance(answer));
        }
        // First, so that a caller who has its whole reply can count on the record.
        self.report();
        match step {
            Step::Respond(response) => {
                if let Ok(head) = head_of(&response) {
                    self.outlet
                        .respond(head.map(|()| Body::whole(response.body)));
                }
            }
            Step::Finish => self.outlet.finish(),
            _ => {}
        }
    }

    async fn answer(&mut self, step: Step) -> Answer {
        match step {
            Step::Read(time) => timeout(time, self.read()).await.unwrap_or(Answer::Failed),
            Step::Begin(response, time) => {
                if let Ok(head) = head_of(&response) {
                    self.outlet.begin(head);
                }
                self.write(response.body, time).await
            }
            Step::Write(bytes, time) => self.write(bytes, time).await,
            Step::Wait(ticket, time) => self.wait(ticket, time).await,
            Step::Start(task, time) => self.start(task, time).await,
            Step::Poll(time) => self.poll(time).await,
            Step::Sleep(time) => sleep(time).map(|()| Answer::Done).await,
            step => self.host.functions.answer(step, &self.host.core).await,
        }
    }

    async fn read(&mut self) -> Answer {
        match self.request.frame().await {
            // Trailers count as no bytes.
            Some(Ok(frame)) => Answer::Bytes(frame.into_data().unwrap_or_default().into()),
            Some(Err(_)) => Answer::Failed,
            None => Answer::End,
        }
    }

    async fn write(&mut self, bytes: Vec<u8>, time: Duration) -> Answer {
        match timeout(time, self.outlet.write(bytes)).await {
            Ok(true) => Answer::Done,
            _ => Answer::CallerLeft,
        }
    }

    async fn wait(&mut self, ticket: u64, time: Duration) -> Answer {
        if !time.is_zero() {
            let stop = timeout(time, self.outlet.closed());
            self.host.activity.wait(ticket, stop).await;
        }
        match self.outlet.closed().now_or_never() {
            Some(()) => Answer::CallerLeft,
            None => Answer::Done,
        }
    }

    async fn start(&mut self, task: Task, time: Option<Duration>) -> Answer {
        self.answers = self.host.runner.start(task, self.turn.clone());
        match time {
            Some(time) => self.poll(time).await,
            None => self
                .host
                .functions
                .judge(HANDLER, next_answer(&mut self.answers).await),
        }
    }

    async fn poll(&mut self, time: Duration) -> Answer {
        tokio::select! {
            biased;
            result = next_answer(&mut self.answers) => self.host.functions.judge(HANDLER, result),
            () = self.outlet.closed() => Answer::CallerLeft,
            () = sleep(time) => Answer::Quiet,
        }
    }

    fn report(&mut self) {
        if std::mem::replace(&mut self.has_reported, true) {
            return;
        }
        let (record, receipt, notice) = (self.turn).with(|delivery| {
            (
                delivery.record(),
                delivery.take_receipt(),
                delivery.take_notice(),
            )
        });
        match notice {
            Some(Notice::Advice(advice) | Notice::Overload(advice)) => tracing::warn!("{advice}"),
            Some(Notice::UnusableResult(why)) => tracing::error!("a result cannot be used: {why}"),
            _ => {}
        }
        let functions = &self.host.functions;
        if let Some((on_outcome, record)) = functions.on_outcome.as_ref().zip(record) {
            on_outcome(record);
        }
        if let Some((on_receipt, receipt)) = functions.on_receipt.as_ref().zip(receipt) {
            on_receipt(receipt);
        }
    }
}

fn head_of(response: &HttpResponse) -> http::Result<Response<()>> {
    let head = Response::builder().status(response.status);
    (response
        .headers
        .iter()
        .fold(head, |head, (name, value)| head.header(*name, value)))
    .body(())
}

async fn next_answer(answers: &mut Answers) -> Result<Answer, BoxError> {
    // The stream is not read again after a panic, which denies the task.
    let next = AssertUnwindSafe(answers.next()).catch_unwind().await;
    next.map_err(|_| "it panicked")?
        .unwrap_or(Ok(Answer::Failed))
}

/// A runtime that shuts down drops its tasks, and their records must not go with them.
impl Drop for Driver {
    fn drop(&mut self) {
        self.report();
    }
}
