//! The async client.
//!
//! A `driver` carries out the steps of one call, over the `transport` that all of a client's calls
//! share. A `pending` call, a `stream` and an HTTP response in `requests` are faces of a driver.

mod builder;
mod driver;
mod functions;
mod pending;
mod requests;
mod stream;
mod transport;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ca2a_response::{
    Accepted, Caller, Completion, Identity, InvalidInput, LegacyReply, NotSent, Peer,
    SealedAccepted, Task, Trust,
};

pub use self::builder::ClientBuilder;
use self::driver::{Driver, Errand, Started};
use self::functions::Functions;
pub use self::pending::PendingCall;
pub use self::requests::{SealedBody, SealedClient};
pub use self::stream::SealedStream;
use self::transport::Transport;
pub use self::transport::fault_of;
use crate::Attester;

/// The calls to one agent, under one trust policy. Clones share their connections and their
/// appraisal of the agent.
///
/// A call starts when it is first awaited, and dropping it cancels it. Its task is sent at most once.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

#[derive(Clone)]
struct Shared {
    caller: Caller,
    transport: Arc<Transport>,
    functions: Functions,
}

impl Client {
    /// A client with the default settings. `url` is the agent's base URL, HTTP or HTTPS.
    pub fn new(url: &str, identity: Identity, trust: Trust) -> Result<Self, InvalidInput> {
        Self::builder(url, trust).identity(identity).build()
    }

    /// Starts on a client with other settings.
    pub fn builder(url: &str, trust: Trust) -> ClientBuilder {
        ClientBuilder::new(url, trust)
    }

    /// A clone that attaches this attester's evidence to its tasks, for when only some need it.
    pub fn with_attester(&self, attester: Arc<dyn Attester>) -> Self {
        let mut shared = Shared::clone(&self.0);
        shared.functions.attester = Some(attester);
        Self(Arc::new(shared))
    }

    /// Appraises the agent now. From now on base calls reuse an appraisal, as sealed calls always do.
    pub fn connect(&self, timeout: Duration) -> PendingCall<Peer> {
        let driver = Driver::Unstarted(self.clone(), Errand::Connect(timeout));
        PendingCall::new(driver, |completion| match completion {
            Completion::Peer(peer) => Some(peer),
            _ => None,
        })
    }

    /// Sends a task, and authenticates the reply.
    pub fn send_task(&self, task: Task) -> PendingCall<Accepted> {
        let driver = self.driver(Caller::send_task, task);
        PendingCall::new(driver, |completion| match completion {
            Completion::Accepted(accepted) => Some(accepted),
            _ => None,
        })
    }

    /// Sends a task to the legacy endpoint, whose reply **anyone on the path can forge**.
    pub fn send_legacy_task(&self, task: Task) -> PendingCall<LegacyReply> {
        let driver = self.driver(Caller::send_legacy_task, task);
        PendingCall::new(driver, |completion| match completion {
            Completion::Legacy(reply) => Some(reply),
            _ => None,
        })
    }

    /// Sends a [sealed](ca2a_response::sealed) task, and returns its output once that is whole.
    pub fn send_sealed_task(&self, task: Task) -> PendingCall<SealedAccepted> {
        let driver = self.driver(Caller::send_sealed_task, task);
        PendingCall::new(driver, |completion| match completion {
            Completion::Sealed(reply) => Some(reply),
            _ => None,
        })
    }

    /// Sends a [sealed](ca2a_response::sealed) task, and hands its output over as it comes.
    pub fn stream_sealed_task(&self, task: Task) -> SealedStream {
        let is_http = task.http.is_some();
        SealedStream::new(self.driver(Caller::stream_sealed_task, task), is_http)
    }

    /// The target for [`Task::http`] that `url` names: a path, or a whole URL at or below the agent's.
    pub fn target_of(&self, url: &str) -> Result<String, NotSent> {
        self.0.caller.target_of(url)
    }

    fn driver(&self, send: fn(&Caller, Task) -> Started, mut task: Task) -> Driver {
        task.attest_caller |= self.0.functions.attester.is_some();
        Driver::Unstarted(self.clone(), Errand::Send(send, Box::new(task)))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.0.caller).finish()
    }
}
