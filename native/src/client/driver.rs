//! The one loop that carries out a call's steps.
//!
//! All of its state is in the driver and none in a future, so a wait can be dropped and taken up
//! again, and a call that is cancelled can still say how far it got.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use ca2a_response::{Answer, Call, CallError, Caller, Fault, Interruption, Step, Task};
use futures_util::FutureExt;
use tokio::time::{self, Instant, Sleep};

use super::Client;
use super::functions::Question;
use super::transport::Exchange;

pub(super) type Started = Result<(Call, Step), CallError>;

/// What a call is for.
pub(super) enum Errand {
    Connect(Duration),
    Send(fn(&Caller, Task) -> Started, Box<Task>),
}

pub(super) enum Driver {
    /// Until the first poll. A call that had started would hold up those that share its handshake.
    Unstarted(Client, Errand),
    Running(Box<Running>),
    Failed(CallError),
}

impl Driver {
    /// Carries out steps up to the next one that has output, or `Done`, and returns that step.
    pub fn poll_output(&mut self, cx: &mut Context<'_>) -> Poll<Result<Step, CallError>> {
        let step = ready!(self.running()?.poll_output(cx));
        Poll::Ready(step.map_err(|error| self.fail(error)))
    }

    /// Ends the call, and returns what is known of it.
    pub fn cancel(&mut self) -> CallError {
        let outcome = self.running().map_or_else(|error| error, Running::cancel);
        self.fail(outcome)
    }

    /// Ends the call with this outcome, which every later poll gives too.
    pub fn fail(&mut self, error: CallError) -> CallError {
        *self = Self::Failed(error.clone());
        error
    }

    fn running(&mut self) -> Result<&mut Running, CallError> {
        match self {
            Self::Running(running) => Ok(running),
            Self::Failed(error) => Err(error.clone()),
            Self::Unstarted(client, errand) => {
                let started = match errand {
                    Errand::Connect(timeout) => client.0.caller.connect(*timeout),
                    Errand::Send(send, task) => send(&client.0.caller, mem::take(task)),
                };
                *self = match started {
                    Ok((call, step)) => Self::Running(Running::new(client.clone(), call, step)),
                    Err(error) => Self::Failed(error),
                };
                self.running()
            }
        }
    }
}

pub(super) struct Running {
    client: Client,
    call: Call,
    activity: Activity,
    /// The latest request, and its reply.
    exchange: Option<Exchange>,
    /// One timer serves every step, since moving it costs less than making one.
    timer: Option<Pin<Box<Sleep>>>,
}

#[expect(
    clippy::large_enum_variant,
    reason = "a box would cost each step an allocation"
)]
enum Activity {
    /// The step has yet to begin.
    Due(Step),
    Exchanging,
    Asking(Question),
    /// The application has output, and has not asked for more.
    HandedOver,
    Over,
}

impl Running {
    fn new(client: Client, call: Call, step: Step) -> Box<Self> {
        Box::new(Self {
            client,
            call,
            activity: Activity::Due(step),
            exchange: None,
            timer: None,
        })
    }

    fn poll_output(&mut self, cx: &mut Context<'_>) -> Poll<Result<Step, CallError>> {
        loop {
            let answer = match self.poll_answer(cx) {
                Poll::Ready(answer) => answer,
                Poll::Pending => {
                    ready!(self.poll_timeout(cx));
                    Err(Fault::Timeout)
                }
            };
            let answer = answer.unwrap_or_else(|fault| Answer::Interrupted(self.interrupt(fault)));
            self.activity = Activity::Over;
            match self.call.advance(answer)? {
                step @ (Step::Response(..) | Step::Items(_)) => {
                    self.activity = Activity::HandedOver;
                    return Poll::Ready(Ok(step));
                }
                step @ Step::Done(_) => {
                    self.exchange = None;
                    return Poll::Ready(Ok(step));
                }
                step => self.activity = Activity::Due(step),
            }
        }
    }

    fn poll_answer(&mut self, cx: &mut Context<'_>) -> Poll<Result<Answer, Fault>> {
        self.activity = match mem::replace(&mut self.activity, Activity::Over) {
            Activity::Due(step) => self.begin(step)?,
            begun => begun,
        };
        match (&mut self.activity, &mut self.exchange) {
            (Activity::Exchanging, Some(exchange)) => {
                exchange.poll_answer(&self.client.0.transport, cx)
            }
            (Activity::Asking(question), _) => {
                (question.poll_unpin(cx)).map(|answer| answer.ok_or(Fault::Other))
            }
            (Activity::HandedOver, _) => Poll::Ready(Ok(Answer::Taken)),
            _ => Poll::Ready(Err(Fault::Other)),
        }
    }

    fn begin(&mut self, step: Step) -> Result<Activity, Fault> {
        Ok(match step {
            Step::Read => Activity::Exchanging,
            Step::Http(request) => {
                self.exchange = Some(Exchange::new(request));
                Activity::Exchanging
            }
            Step::Sleep(time) => {
                Activity::Asking(time::sleep(time).map(|()| Some(Answer::Slept)).boxed())
            }
            step => Activity::Asking(self.client.0.functions.ask(step).ok_or(Fault::Other)?),
        })
    }

    /// The core's deadlines are fixed points in time, so no byte from the peer moves this one.
    fn poll_timeout(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let remaining = self.call.remaining();
        if remaining.is_zero() {
            return Poll::Ready(());
        }
        let deadline = Instant::now() + remaining;
        let timer = (self.timer).get_or_insert_with(|| Box::pin(time::sleep_until(deadline)));
        timer.as_mut().reset(deadline);
        timer.poll_unpin(cx)
    }

    /// Gives the current request up. After this, no more of a task can leave.
    fn interrupt(&mut self, fault: Fault) -> Interruption {
        match self.exchange.take().is_some_and(Exchange::abandon) {
            true => Interruption::MaybeSent(fault),
            false => Interruption::BeforeSending(fault),
        }
    }

    fn cancel(&mut self) -> CallError {
        self.activity = Activity::Over;
        let interruption = self.interrupt(Fault::Cancelled);
        self.call.abandon(interruption)
    }
}

impl Drop for Running {
    // The core remembers an HTTP request that may have run, so it must learn if this one never left.
    fn drop(&mut self) {
        if !matches!(self.activity, Activity::Over) {
            self.cancel();
        }
    }
}
