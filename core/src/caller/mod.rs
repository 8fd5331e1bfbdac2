//! The caller's side, from a URL to an outcome.
//!
//! Every profile shares `preparation`, which takes a task from the handshake to its signature.
//! The base profile adds `message`, its request format, and `call`, which sends that and judges
//! the reply. The sealed profile's counterparts are in `sealed`.

mod call;
mod draft;
mod handshake;
mod http;
mod identity;
mod legacy;
mod message;
mod preparation;
mod reuse;
pub(crate) mod sealed;
mod step;
mod task;

use std::sync::Arc;
use std::time::Duration;

pub use call::Call;
pub use http::HttpRequest;
pub(crate) use http::IDLE_CONNECTION_LIFETIME;
pub use identity::Identity;
pub use legacy::LegacyReply;
pub use step::{Answer, Completion, Step};
pub use task::Task;

use self::http::RequestBuilder;
use self::message::Destination;
use self::reuse::AppraisalCache;
use crate::clock::{Clock, DEFAULT_TIMEOUT, check_lifetime};
use crate::failure::{InvalidInput, NotSent};
use crate::trust::Trust;

/// A caller's settings.
#[derive(Clone)]
#[non_exhaustive]
pub struct CallerOptions {
    /// The source of time.
    pub clock: Arc<dyn Clock>,
    /// Headers for every request, such as `Authorization`.
    pub headers: Vec<(String, String)>,
    /// How long an appraisal is reused after [`Caller::connect`].
    pub peer_max_age: Duration,
}

impl CallerOptions {
    /// No headers, and appraisals that last [`DEFAULT_TIMEOUT`].
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self {
            clock,
            headers: Vec::new(),
            peer_max_age: DEFAULT_TIMEOUT,
        }
    }
}

impl std::fmt::Debug for CallerOptions {
    // Headers hold credentials.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CallerOptions")
            .field("peer_max_age", &self.peer_max_age)
            .finish_non_exhaustive()
    }
}

/// One identity calling one agent under one trust policy. Clones share their appraised peer, and
/// what they remember of failed HTTP requests.
///
/// Each method starts a [`Call`] and returns its first [`Step`]. One `timeout`, of at most 300
/// seconds, bounds all of that call's steps.
#[derive(Clone, Debug)]
pub struct Caller(Arc<Settings>);

#[derive(Clone, Debug)]
struct Settings {
    requests: RequestBuilder,
    identity: Identity,
    trust: Trust,
    clock: Arc<dyn Clock>,
    peer_max_age: Duration,
    appraisals: Arc<AppraisalCache>,
    repeats: Arc<sealed::Repeats>,
}

impl Caller {
    /// `url` is the agent's base URL, HTTP or HTTPS.
    pub fn new(
        url: &str,
        identity: Identity,
        trust: Trust,
        options: CallerOptions,
    ) -> Result<Self, InvalidInput> {
        Ok(Self(Arc::new(Settings {
            requests: RequestBuilder::new(url, options.headers)?,
            identity,
            trust,
            repeats: Arc::new(sealed::Repeats::new(Arc::clone(&options.clock))),
            clock: options.clock,
            peer_max_age: check_lifetime(handshake::MAX_AGE_NAME, options.peer_max_age)?,
            appraisals: Arc::default(),
        })))
    }

    /// A clone that also sends these headers, such as one call's `traceparent`. They replace this
    /// caller's headers of the same names.
    pub fn with_headers(&self, headers: Vec<(String, String)>) -> Result<Self, InvalidInput> {
        if headers.is_empty() {
            return Ok(self.clone());
        }
        let mut settings = Settings::clone(&self.0);
        settings.requests.set_headers(headers)?;
        Ok(Self(Arc::new(settings)))
    }

    /// Appraises the agent now, and from now on reuses an appraisal until it expires or a call
    /// ends in anything but `accepted`. Ends in [`Completion::Peer`].
    pub fn connect(&self, timeout: Duration) -> Result<(Call, Step), NotSent> {
        self.0.appraisals.enable();
        Call::connect(self, timeout)
    }

    /// Sends a task and authenticates the reply. Ends in [`Completion::Accepted`].
    pub fn send_task(&self, task: Task, timeout: Duration) -> Result<(Call, Step), NotSent> {
        Call::send(
            self,
            task,
            Destination::Authenticated(self.clone()),
            timeout,
        )
    }

    /// Sends a task to the legacy endpoint, whose reply **anyone on the path can forge**. Ends in
    /// [`Completion::Legacy`].
    pub fn send_legacy_task(&self, task: Task, timeout: Duration) -> Result<(Call, Step), NotSent> {
        Call::send(self, task, Destination::Legacy(self.clone()), timeout)
    }
}
