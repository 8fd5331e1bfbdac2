//! What a delivery asks of its host, and what the host answers.

use std::time::Duration;

use super::denial::Denial;
use super::gateway::{ScreenFields, ScreenedRequest};
use super::http::{HttpResponse, ResponseFields};
use super::queue::Ticket;
use super::task::{AdmittedTaskFields, Request, Task, TaskRequestFields};
use crate::offer::{Binding, BindingFields, Evidence, EvidenceFields, Offer, OfferFields};
use crate::response::Reply;
use crate::sealed::http::{InnerResponse, InnerResponseFields};
use crate::shape::values::{Bytes, LongBytes, Status, StoreWords, Timespan};

shape! {
    /// What the host does next. If it cannot, or not in time, it answers [`Answer::Failed`].
    #[non_exhaustive]
    pub enum Step as DeliveryStep [output] {
        /// Read the next bytes of the request's body within this time, and answer with
        /// [`Answer::Bytes`] or [`Answer::End`].
        Read(timeout: Duration as Timespan),
        /// Run this command on the store, atomically and within this time, and answer with
        /// [`Answer::Stored`].
        Store(command: Vec<String> as StoreWords, timeout: Duration as Timespan),
        /// Sleep this long, and answer with [`Answer::Done`].
        Sleep(time: Duration as Timespan),
        /// Get the current snapshot within this time, pass it to
        /// [`update_revocations`](super::Callee::update_revocations) if it has changed, and answer
        /// with [`Answer::Done`].
        RefreshRevocations(timeout: Duration as Timespan),
        /// Get the agent's evidence for this binding within this time, and answer with
        /// [`Answer::Evidence`].
        Attest(binding: Binding as BindingFields, timeout: Duration as Timespan),
        /// Verify the caller's evidence and its binding, and answer with [`Answer::Measurement`].
        Appraise(offer: Offer as OfferFields),
        /// Apply the host's policy, and answer with [`Answer::Capabilities`] or [`Answer::Denied`].
        Authorize(request: Request as TaskRequestFields),
        /// Say which further capabilities this HTTP request needs, if any, with
        /// [`Answer::Capabilities`], or refuse it with [`Answer::Denied`]. This step comes once for
        /// each way in which the app may read the request.
        Screen(screened: ScreenedRequest as ScreenFields),
        /// Wait until [`due_tickets`](super::Callee::due_tickets) has this ticket or the time is
        /// over, and answer with [`Answer::Done`]. Answer with [`Answer::CallerLeft`] as soon as
        /// the connection is closed, and look for that even if the time is zero.
        Wait(ticket: Ticket as u64, timeout: Duration as Timespan),
        /// Start the handler on this task, and then do as for [`Step::Poll`]. If there is no time,
        /// nothing is to be sent meanwhile: wait for the handler's result, even if the caller
        /// leaves, since it is kept for a resend.
        Start(task: Task as AdmittedTaskFields, timeout: Option<Duration> as Option<Timespan>),
        /// Wait this long for the handler's next result, which is [`Answer::Response`],
        /// [`Answer::Item`], [`Answer::Handled`] or [`Answer::Denied`]. If it has none by then,
        /// leave it running and answer with [`Answer::Quiet`].
        Poll(timeout: Duration as Timespan),
        /// Send this status, these headers and these first bytes of the body now, within this time
        /// and with no `Content-Length`. Answer with [`Answer::Done`].
        Begin(response: HttpResponse as ResponseFields, timeout: Duration as Timespan),
        /// Send these bytes of the body now. Answer with [`Answer::Done`] once the connection has
        /// room for more, which must be within this time.
        Write(bytes: Bytes, timeout: Duration as Timespan),

        /// Send this whole response. The delivery is over.
        Respond(response: HttpResponse as ResponseFields),
        /// End the body, and close a handler that is still streaming. The delivery is over, but
        /// keep it while a handler or a gateway's app works on, as for `Abort`.
        Finish,
        /// The caller has left. Drop the connection, and close a handler that streams. Let any
        /// other handler run to its end, since the network can choose this moment. Keep the
        /// delivery until then, because it holds the task's turn and its room in the budget.
        Abort,
        /// The request is for one of a gateway's public paths. Give it to the app as nobody's,
        /// without the headers that [`is_identity_header`](crate::sealed::is_identity_header)
        /// names. The delivery is over.
        Public,
    }
}

shape! {
    /// The result of a [`Step`]. Anyone on the path can read what `Handled` and `Denied` hold,
    /// unless the task is sealed.
    #[non_exhaustive]
    pub enum Answer as DeliveryAnswer [input] {
        /// The next bytes of the request's body, however many or few.
        Bytes(bytes: Bytes as LongBytes),
        /// The request's body has ended.
        End,
        /// The store's reply.
        Stored(reply: Vec<String> as StoreWords),
        /// The agent's evidence.
        Evidence(evidence: Evidence as EvidenceFields),
        /// The measurement that the host's verifier took from the evidence itself.
        Measurement(measurement: String),
        /// What the policy allows this caller, or what else an HTTP request needs.
        Capabilities(names: Vec<String>),
        /// The handler's response to an HTTP request. It comes before any item.
        Response(response: InnerResponse as InnerResponseFields),
        /// One item of the handler's output, which only the caller can read. For a task that is not
        /// sealed, it counts as [`Answer::Failed`].
        Item(bytes: Bytes as LongBytes),
        /// The handler is still running, and has nothing yet.
        Quiet,
        /// The handler accepted the task, perhaps with JSON for the reply's `readable_data`.
        Handled(readable_data: Option<Bytes>),
        /// The policy or the handler refused.
        Denied {
            /// From 400 to 599.
            status: u16 as Status,
            /// A stable code, such as `CREDENTIAL_REVOKED`.
            code: String,
            /// A sentence.
            message: String,
            /// Any JSON.
            detail: Option<Bytes>,
        },
        /// A gateway's app could not be reached, and **no byte of the request left for it**. The
        /// caller is told that its task never started.
        AppUnreachable,
        /// The step was carried out.
        Done,
        /// The caller's connection has closed.
        CallerLeft,
        /// The step failed or timed out. The caller is told nothing of why.
        Failed,
    }
}

impl Step {
    pub(super) const REFRESH_REVOCATIONS: Self = Self::RefreshRevocations(Duration::from_secs(5));

    pub(super) fn store(command: Vec<String>) -> Self {
        Self::Store(command, Duration::from_secs(5))
    }

    /// Anyone can ask for a handshake, so none may wait forever. But a host that limits its
    /// guests' reports, as Google's do for SEV-SNP, stalls one for over 10 seconds.
    pub(super) fn attest(binding: Binding) -> Self {
        Self::Attest(binding, Duration::from_secs(25))
    }
}

impl Answer {
    /// The store's reply. Any other answer gives an empty one, which no command takes for success.
    pub(super) fn into_store_reply(self) -> Vec<String> {
        match self {
            Self::Stored(reply) => reply,
            _ => Vec::new(),
        }
    }
}

/// Where a route's state machine stands after a transition.
#[allow(
    clippy::large_enum_variant,
    reason = "it is only returned, never stored"
)]
pub(super) enum Next<State> {
    /// The host must carry out this step.
    Ask(State, Step),
    Respond(Reply),
    /// Respond with this denial, unsigned, and close the connection.
    Refuse(Denial),
}

impl<State> Next<State> {
    pub(super) fn map<Outer>(self, wrap: impl FnOnce(State) -> Outer) -> Next<Outer> {
        match self {
            Self::Ask(state, step) => Next::Ask(wrap(state), step),
            Self::Respond(reply) => Next::Respond(reply),
            Self::Refuse(denial) => Next::Refuse(denial),
        }
    }
}
