//! What a call asks of its host, and what the host answers.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::base::legacy::{LegacyFields, LegacyReply};
use super::http::{HttpRequest, RequestFields};
use super::identity::{Identity, IdentityHandle};
use crate::fault::{Interruption, InterruptionFields};
use crate::offer::{Binding, BindingFields, Evidence, EvidenceFields, Offer, OfferFields};
use crate::outcome::{Accepted, AcceptedFields, Authentication, AuthenticationFields};
use crate::peer::{Peer, PeerFields};
use crate::receipt::{Receipt, ReceiptFields};
use crate::sealed::http::{InnerResponse, InnerResponseFields};
use crate::shape::values::{Bytes, LongBytes, ReplyBytes, Status, Timespan};

shape! {
    /// What the host does next. If it cannot, or not in time, it answers [`Answer::Interrupted`].
    #[non_exhaustive]
    pub enum Step as CallStep [output] {
        /// Get the caller's current identity, and answer with [`Answer::Identity`].
        Identify,
        /// Sleep this long, and answer with [`Answer::Slept`]. Another call is making the handshake
        /// that this one needs.
        Sleep(time: Duration as Timespan),
        /// Close an earlier reply that has not ended, and make this request. Answer with
        /// [`Answer::Head`] as soon as the reply's headers arrive, and keep the connection for
        /// [`Step::Read`].
        Http(request: HttpRequest as RequestFields),
        /// Read the next bytes of that reply's body now, and answer with [`Answer::Bytes`] or
        /// [`Answer::End`].
        Read,
        /// Verify that this offer's evidence is genuine, acceptable and made for its binding, and
        /// answer with [`Answer::Measurement`]. A call for a receipt may get a second, for the signer.
        Appraise(offer: Offer as OfferFields),
        /// Get the caller's own evidence for this binding, and answer with [`Answer::Evidence`].
        Attest(binding: Binding as BindingFields),
        /// Sign these bytes with the holder's Ed25519 key, and answer with [`Answer::Signature`].
        /// A call with a grant asks twice.
        Sign(bytes: Bytes),
        /// In a stream, give the application this response to its HTTP request, and who made it.
        /// Then answer with [`Answer::Taken`].
        Response(
            response: InnerResponse as InnerResponseFields,
            authentication: Authentication as AuthenticationFields,
        ),
        /// In a stream, give the application these items, at its own pace. Then answer with
        /// [`Answer::Taken`]. They are the peer's own, but **only [`Step::Done`] says that the
        /// output is whole**.
        Items(items: Vec<Bytes>),
        /// Nothing: the call is over.
        Done(completion: Completion as CallCompletion),
    }
}

shape! {
    /// The result of a [`Step`].
    #[non_exhaustive]
    pub enum Answer as CallAnswer [input] {
        /// Who sends this task.
        Identity(identity: Identity as Arc<IdentityHandle>),
        /// The sleep is over.
        Slept,
        /// The start of the reply to a request.
        Head {
            /// Its status.
            status: u16 as Status,
            /// Its `Content-Type`, if it has one.
            content_type: Option<String>,
            /// Its `Content-Encoding`, if the host may have left that undecoded. It only serves to
            /// name the cause of a failure.
            content_encoding: Option<String>,
        },
        /// The next bytes of the body, decompressed, however many or few.
        Bytes(bytes: Bytes as LongBytes),
        /// The body has ended.
        End,
        /// The whole reply at once, from a host that cannot stream.
        Reply {
            /// Its status.
            status: u16 as Status,
            /// Its body, decompressed, up to the request's `read_limit`.
            body: Bytes as ReplyBytes,
        },
        /// The measurement that the host's verifier took from the evidence itself.
        Measurement(measurement: String),
        /// The caller's evidence.
        Evidence(evidence: Evidence as EvidenceFields),
        /// An Ed25519 signature.
        Signature(signature: Bytes),
        /// The application has taken the output, and wants more.
        Taken,
        /// The step gave no answer. That ends the call in an error, with two exceptions. A
        /// handshake takes the place of a renewal, and the peer's verdict stands if a sealed reply
        /// had arrived up to its final chunk.
        Interrupted(interruption: Interruption as InterruptionFields),
    }
}

shape! {
    /// How a call ends well. The function that started it says which of these to expect.
    #[non_exhaustive]
    pub enum Completion as CallCompletion [output] {
        /// The peer passed the trust policy.
        Peer(peer: Peer as PeerFields),
        /// A task's message, as canonical JSON, for a [`PendingResponse`](crate::PendingResponse).
        Message(message: String as Bytes),
        /// The appraised peer accepted the task.
        Accepted(accepted: Accepted as AcceptedFields),
        /// The appraised peer accepted the sealed task.
        Sealed(reply: SealedAccepted as SealedFields),
        /// Somebody answered on the legacy endpoint.
        Legacy(reply: LegacyReply as LegacyFields),
    }
}

shape! {
    /// The appraised peer accepted a sealed task, and its whole reply was authenticated.
    #[derive(Clone, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct SealedAccepted as SealedFields [output] {
        /// The provenance body, and who answered which request.
        pub accepted: Accepted as AcceptedFields,
        /// The response to an HTTP request. A stream has handed it out before, and has none here.
        pub response: Option<InnerResponse> as Option<InnerResponseFields>,
        /// Each item, as the handler gave it. A stream has handed them out, and has none here.
        pub items: Vec<Bytes>,
        /// If the task asked for one.
        pub receipt: Option<Receipt> as Option<ReceiptFields>,
    }
}

impl SealedAccepted {
    /// The items, joined.
    pub fn output(&self) -> Vec<u8> {
        self.items.concat()
    }
}

impl fmt::Debug for SealedAccepted {
    // Output is private.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SealedAccepted")
            .field("authentication", self.accepted.authentication())
            .finish_non_exhaustive()
    }
}
