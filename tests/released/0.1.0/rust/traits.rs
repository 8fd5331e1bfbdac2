//! The traits of the types that need no feature. Building this file is the test.

use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::str::FromStr;

use ca2a_response::*;

use crate::implements;

implements!(Call, Caller, CallerOptions, Completion, Peer, PendingResponse, Step
    => Debug + Send + Sync + Unpin + 'static);
implements!(
    Accepted, Answer<'static>, Assurance, Authentication, Binding, CallError, Chain, ChannelKey,
    ChannelPublicKey, Credential, Delegation, Denied, Evidence, Execution, Fault, HttpRequest,
    Identity, Interruption, InvalidJson, InvalidReply, InvalidRequest, JsonFault, LegacyReply,
    LostReply, NotSent, Offer, Reason, Received<'static>, Reply, Responder, Role, SigningKey, Stage,
    SystemClock, Task, Timestamp, Trust, UnauthenticatedReply, UnsignedCredential, VerifyingKey
    => Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static
);
implements!(
    Caller, CallerOptions, ChannelKey, Delegation, Identity, Peer, SigningKey, Task, Trust,
    UnsignedCredential
    => Clone
);
implements!(
    Accepted, Authentication, Binding, Chain, Credential, Evidence, HttpRequest, LegacyReply, Offer,
    Reply
    => Clone + Eq
);
implements!(Assurance, Execution, Fault, Interruption, InvalidRequest, Role, Stage, Timestamp
    => Copy + Eq);
implements!(JsonFault => Copy + Eq + Display);
implements!(Reason => Copy + Eq + Hash + Display + From<JsonFault>);
implements!(ChannelPublicKey, VerifyingKey => Copy + Eq + Hash + Display + FromStr<Err = NotSent>);
implements!(
    CallError, Denied, InvalidJson, InvalidReply, InvalidRequest, LostReply, NotSent,
    UnauthenticatedReply
    => Error + Clone + Eq
);
implements!(CallError
    => From<NotSent> + From<LostReply> + From<UnauthenticatedReply> + From<Interruption>);
implements!(InvalidReply => From<InvalidJson>);
implements!(SystemClock => Clock);
