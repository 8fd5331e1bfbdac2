//! A delivery for a host that can read and write bodies piece by piece, as sealed calls need.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::delivery::Need;
use super::gate::Pause;
use super::gateway::Public;
use super::sealed::SealedDelivery;
use super::{
    Answer, Callee, Delivery, DeliveryRecord, HttpResponse, Notice, RequestHead, ScreenedRequest,
    SealedCalls, Step, Task, Ticket,
};
use crate::message::SEALED_PATH;
use crate::sealed::InnerResponse;

/// How long the host has to get its snapshot of revocations.
const REVOCATIONS_TIMEOUT: Duration = Duration::from_secs(5);

/// What the host does next. If it cannot, or not in time, it answers [`Answer::Failed`].
#[non_exhaustive]
pub enum StreamingStep {
    /// A step that [`Delivery`] has too. [`Step::Respond`] ends the delivery.
    Common(Step),
    /// Read the next bytes of the request's body within this time, and answer with
    /// [`StreamingAnswer::Bytes`] or [`StreamingAnswer::End`].
    Read(Duration),
    /// Say which further capabilities this HTTP request needs, if any, with
    /// [`Answer::Capabilities`]. Or refuse it with [`Answer::ReadableDenial`]. This step comes
    /// once for each spelling that a router may take for the same route.
    Screen(Box<ScreenedRequest>),
    /// Send this status, these headers and these first bytes of the body now, within this time
    /// and with no `Content-Length`. Answer with [`StreamingAnswer::Done`].
    Begin(HttpResponse, Duration),
    /// Wait until [`Callee::due_tickets`] has this ticket or the time is over, and answer with
    /// [`StreamingAnswer::Done`]. Answer with [`StreamingAnswer::CallerLeft`] as soon as the
    /// connection is closed, and look for that even if the time is zero.
    Wait(Ticket, Duration),
    /// Get the current snapshot within this time, pass it to [`Callee::update_revocations`] if it
    /// has changed, and answer with [`StreamingAnswer::Done`].
    RefreshRevocations(Duration),
    /// Start the handler on this sealed task without waiting for it, and answer with
    /// [`StreamingAnswer::Done`].
    Start(Task),
    /// Wait this long for the handler's next result, which is [`StreamingAnswer::Response`],
    /// [`StreamingAnswer::Item`], [`Answer::Handled`] or [`Answer::ReadableDenial`]. If it has none
    /// by then, leave it running and answer with [`StreamingAnswer::Quiet`].
    Poll(Duration),
    /// Send these bytes of the body now. Answer with [`StreamingAnswer::Done`] once the connection
    /// has room for more, which must be within this time.
    Write(Vec<u8>, Duration),
    /// End the body, and close a handler that is still streaming. The delivery is over, but keep it
    /// while a handler or a gateway's app works on, as for `Abort`.
    Finish,
    /// The caller has left. Drop the connection, and close a handler that streams. Let any other
    /// handler run to its end, since the network can choose this moment. Keep the delivery until
    /// then, because it holds the task's turn and its room in the budget.
    Abort,
    /// The request is for one of a gateway's public paths. Give it to the app as nobody's, without
    /// the headers that [`is_identity_header`](crate::sealed::is_identity_header) names. The
    /// delivery is over.
    Public,
}

/// The result of a [`StreamingStep`].
#[non_exhaustive]
pub enum StreamingAnswer<'a> {
    /// An answer that [`Delivery`] takes too. In a sealed call, only the caller can read what
    /// [`Answer::Handled`] and [`Answer::ReadableDenial`] hold.
    Common(Answer<'a>),
    /// The next bytes of the request's body, however many or few.
    Bytes(&'a [u8]),
    /// The request's body has ended.
    End,
    /// The step was carried out.
    Done,
    /// The handler's response to an HTTP request. It comes before any item.
    Response(InnerResponse),
    /// One item of the handler's output, which only the caller can read. For a task that is not
    /// sealed, it counts as [`Answer::Failed`].
    Item(Vec<u8>),
    /// The handler is still running, and has nothing yet.
    Quiet,
    /// The caller's connection has closed.
    CallerLeft,
}

impl<'a> StreamingAnswer<'a> {
    /// Any answer of the wrong kind is a failure.
    pub(super) fn into_common(self) -> Answer<'a> {
        match self {
            Self::Common(answer) => answer,
            _ => Answer::Failed,
        }
    }
}

impl<'a> From<Answer<'a>> for StreamingAnswer<'a> {
    fn from(answer: Answer<'a>) -> Self {
        Self::Common(answer)
    }
}

/// One request on its way to a response, on any route. Dropping it midway is safe: its task is
/// then never run again, and its copies are told so.
pub struct StreamingDelivery {
    profile: Profile,
    /// A task's first step, while the host refreshes its revocations.
    deferred: Option<StreamingStep>,
}

enum Profile {
    Base(Box<Delivery>),
    Sealed(Box<SealedDelivery>),
    Public,
}

impl Callee {
    /// As [`receive`](Self::receive), but it also offers and serves [sealed](crate::sealed) calls,
    /// if the options say so.
    pub fn receive_streaming(&self, head: &RequestHead<'_>) -> (StreamingDelivery, StreamingStep) {
        let (settings, sealed) = (Arc::clone(&self.0), &self.0.options.sealed);
        let is_served = sealed.calls != SealedCalls::Off;
        let (profile, step) = if is_served && (head.method, head.path) == ("POST", SEALED_PATH) {
            let (delivery, step) = SealedDelivery::start(settings, head);
            (Profile::Sealed(Box::new(delivery)), step)
        } else if let Some(step) = self.public_step(head) {
            (Profile::Public, step)
        } else {
            let max_sealed_payload = is_served.then_some(sealed.max_payload_bytes);
            let (delivery, need) = Delivery::start(settings, head, max_sealed_payload);
            (Profile::Base(Box::new(delivery)), need.into())
        };
        let is_task = matches!(
            step,
            StreamingStep::Read(_) | StreamingStep::Common(Step::ReadBody(_))
        );
        let (deferred, step) = if is_task && self.0.options.ask_for_revocations {
            (Some(step), Pause::RefreshRevocations.into())
        } else {
            (None, step)
        };
        (StreamingDelivery { profile, deferred }, step)
    }

    fn public_step(&self, head: &RequestHead<'_>) -> Option<StreamingStep> {
        let options = &self.0.options;
        Some(match options.gateway.as_ref()?.public(head)? {
            Public::Card(card) => {
                let response = head.response_headers(options).respond(card);
                StreamingStep::Common(Step::Respond(response))
            }
            Public::Path => StreamingStep::Public,
        })
    }
}

impl StreamingDelivery {
    /// Takes the result of the current step, and returns the next. An answer of the wrong kind
    /// counts as [`Answer::Failed`].
    pub fn advance(&mut self, answer: StreamingAnswer<'_>) -> StreamingStep {
        // If that refresh failed, the one before the task starts decides.
        if let Some(step) = self.deferred.take() {
            return step;
        }
        match (&mut self.profile, answer) {
            (Profile::Base(delivery), StreamingAnswer::Done) => {
                delivery.take_answer(Answer::Slept).into()
            }
            (Profile::Base(delivery), answer) => delivery.take_answer(answer.into_common()).into(),
            (Profile::Sealed(delivery), answer) => delivery.advance(answer),
            (Profile::Public, _) => StreamingStep::Abort,
        }
    }

    /// As [`Delivery::record`].
    pub fn record(&self) -> Option<DeliveryRecord> {
        match &self.profile {
            Profile::Base(delivery) => delivery.record(),
            Profile::Sealed(delivery) => Some(delivery.journal.record(&delivery.settings)),
            Profile::Public => None,
        }
    }

    /// As [`Delivery::take_notice`].
    pub fn take_notice(&mut self) -> Option<Notice> {
        match &mut self.profile {
            Profile::Base(delivery) => delivery.take_notice(),
            Profile::Sealed(delivery) => delivery.journal.take_notice(&delivery.settings),
            Profile::Public => None,
        }
    }

    /// Lets another task start while this one's handler goes on. It is for a host whose limit
    /// stands for its threads, once the handler has given its thread back.
    pub(crate) fn end_turn(&mut self) {
        match &mut self.profile {
            Profile::Base(delivery) => delivery.end_turn(),
            Profile::Sealed(delivery) => delivery.end_turn(),
            Profile::Public => {}
        }
    }
}

impl From<Need> for StreamingStep {
    fn from(need: Need) -> Self {
        match need {
            Need::Step(step) => Self::Common(step),
            Need::Pause(pause) => pause.into(),
        }
    }
}

impl From<Pause> for StreamingStep {
    fn from(pause: Pause) -> Self {
        match pause {
            Pause::Wait(ticket, time) => Self::Wait(ticket, time),
            Pause::RefreshRevocations => Self::RefreshRevocations(REVOCATIONS_TIMEOUT),
        }
    }
}

impl fmt::Debug for StreamingDelivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamingDelivery").finish_non_exhaustive()
    }
}

// A sealed task is private, and a body's bytes are unverified.
impl fmt::Debug for StreamingStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Common(_) => "Common",
            Self::Read(_) => "Read",
            Self::Screen(_) => "Screen",
            Self::Begin(..) => "Begin",
            Self::Wait(..) => "Wait",
            Self::RefreshRevocations(_) => "RefreshRevocations",
            Self::Start(_) => "Start",
            Self::Poll(_) => "Poll",
            Self::Write(..) => "Write",
            Self::Finish => "Finish",
            Self::Abort => "Abort",
            Self::Public => "Public",
        })
    }
}

impl fmt::Debug for StreamingAnswer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamingAnswer").finish_non_exhaustive()
    }
}
