//! The caller's side, from a URL to an outcome.
//!
//! A `call` is the same in both profiles. Its `preparation` takes a task from the handshake to its
//! signature. Each profile is a `codec`, in `base` or `sealed`, which writes the request and reads
//! the reply.

pub(crate) mod base;
mod call;
mod codec;
pub(crate) mod coding;
mod handshake;
pub(crate) mod http;
pub(crate) mod identity;
mod incoming;
mod preparation;
mod repeats;
mod reuse;
mod sealed;
pub(crate) mod step;
pub(crate) mod task;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

pub use base::legacy::LegacyReply;
pub use call::Call;
pub use http::HttpRequest;
pub use identity::Identity;
pub use step::{Answer, Completion, SealedAccepted, Step};
pub use task::Task;

use self::base::{BaseTask, Destination};
use self::http::RequestBuilder;
use self::preparation::Preparation;
use self::repeats::{Attempt, Repeats};
use self::reuse::AppraisalCache;
use self::sealed::{Release, SealedTask};
use crate::clock::{Clock, DEFAULT_TIMEOUT, check_lifetime};
use crate::failure::{InvalidInput, NotSent, Reason};
use crate::fault::SettingNames;
use crate::outcome::CallError;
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
    pub(crate) names: Arc<SettingNames>,
}

impl CallerOptions {
    /// No headers, and appraisals that last [`DEFAULT_TIMEOUT`].
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self {
            clock,
            headers: Vec::new(),
            peer_max_age: DEFAULT_TIMEOUT,
            names: Arc::default(),
        }
    }
}

impl fmt::Debug for CallerOptions {
    // Headers hold credentials.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallerOptions")
            .field("peer_max_age", &self.peer_max_age)
            .finish_non_exhaustive()
    }
}

/// One identity calling one agent under one trust policy. Clones share their appraised peer, and
/// what they remember of failed HTTP requests.
///
/// Each method starts a [`Call`] and returns its first [`Step`]. One timeout bounds all of that
/// call's steps.
#[derive(Clone)]
pub struct Caller(Arc<Settings>);

#[derive(Clone)]
struct Settings {
    requests: RequestBuilder,
    /// `None` if the host is asked for one at each call.
    identity: Option<Identity>,
    trust: Trust,
    clock: Arc<dyn Clock>,
    peer_max_age: Duration,
    names: Arc<SettingNames>,
    appraisals: Arc<AppraisalCache>,
    repeats: Arc<Repeats>,
}

/// A call, and its first step.
type Started = Result<(Call, Step), CallError>;

impl Caller {
    /// `url` is the agent's base URL, HTTP or HTTPS. For a chain that is renewed, give `None` as
    /// the identity: each task then starts with [`Step::Identify`].
    pub fn new(
        url: &str,
        identity: impl Into<Option<Identity>>,
        trust: Trust,
        options: CallerOptions,
    ) -> Result<Self, InvalidInput> {
        Ok(Self(Arc::new(Settings {
            requests: RequestBuilder::new(url, options.headers)?,
            identity: identity.into(),
            trust,
            repeats: Arc::new(Repeats::new(Arc::clone(&options.clock))),
            clock: options.clock,
            peer_max_age: check_lifetime(handshake::MAX_AGE_NAME, options.peer_max_age)?,
            names: options.names,
            appraisals: Arc::default(),
        })))
    }

    /// Appraises the agent now, and from now on reuses an appraisal until it expires or a call
    /// ends in anything but `accepted`. Ends in [`Completion::Peer`].
    pub fn connect(&self, timeout: Duration) -> Started {
        self.0.appraisals.enable();
        let reuse = self.0.appraisals.guard_latest();
        let timeout = check_lifetime("the timeout", timeout).map_err(NotSent::from)?;
        self.new_call(timeout)?
            .begin(Preparation::connect(self, reuse))
    }

    /// Sends a task and authenticates the reply. Ends in [`Completion::Accepted`].
    pub fn send_task(&self, task: Task) -> Started {
        self.send_base(task, Destination::Authenticated)
    }

    /// Sends a task to the legacy endpoint, whose reply **anyone on the path can forge**. Ends in
    /// [`Completion::Legacy`].
    pub fn send_legacy_task(&self, task: Task) -> Started {
        self.send_base(task, Destination::Legacy)
    }

    /// Sends a task in the [sealed](crate::sealed) profile. No output is released until the whole
    /// reply has been authenticated: it is all in [`Completion::Sealed`].
    pub fn send_sealed_task(&self, task: Task) -> Started {
        self.send_sealed(task, Release::AtTheEnd)
    }

    /// Sends a task in the [sealed](crate::sealed) profile, and hands its output over as it comes,
    /// in [`Step::Items`]. **The output is whole only if the call reaches [`Completion::Sealed`].**
    pub fn stream_sealed_task(&self, task: Task) -> Started {
        self.send_sealed(task, Release::AsItComes)
    }

    /// The target for [`Task::http`] that `url` names: a path, or a whole URL at or below the
    /// agent's. A fragment is dropped.
    pub fn target_of(&self, url: &str) -> Result<String, NotSent> {
        // The URL is not quoted, since a card or a redirect may have chosen it.
        let sentence = "the request's URL is not at or below the agent's, so it cannot be sealed";
        (self.0.requests.target_of(url)).ok_or(NotSent::new(Reason::InvalidUrl, sentence))
    }

    /// A clone that also sends these headers, in place of its own of the same names.
    pub(crate) fn with_headers(&self, headers: Vec<(String, String)>) -> Result<Self, NotSent> {
        if headers.is_empty() {
            return Ok(self.clone());
        }
        let mut settings = Settings::clone(&self.0);
        settings.requests.set_headers(headers)?;
        Ok(Self(Arc::new(settings)))
    }

    fn send_base(&self, mut task: Task, destination: fn(RequestBuilder) -> Destination) -> Started {
        let caller = self.with_headers(mem::take(&mut task.headers))?;
        let reuse = self.0.appraisals.guard_latest();
        let timeout = task.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let call = self.new_call(check_lifetime("the timeout", timeout).map_err(NotSent::from)?)?;
        let task = BaseTask::new(task, destination(caller.0.requests.clone()))?;
        call.begin(Preparation::send(&caller, Box::new(task), reuse))
    }

    fn send_sealed(&self, mut task: Task, release: Release) -> Started {
        // An HTTP client makes many small requests, and has no place to call `connect`.
        if task.http.is_some() {
            self.0.appraisals.enable();
        }
        let (reuse, redirected_from) = (self.0.appraisals.guard_latest(), task.redirected_from);
        let check = || -> Result<_, CallError> {
            let caller = self.with_headers(mem::take(&mut task.headers))?;
            let mut call = self.new_call(SealedTask::timeout(&task, release)?)?;
            let mut task = SealedTask::new(task, release, caller.0.requests.clone())?;
            call.attempt = Attempt::start(&self.0.repeats, &mut task)?;
            call.redirected_from = redirected_from;
            Ok((caller, task, call))
        };
        let (caller, task, call) =
            check().map_err(|error| self.after_redirect(redirected_from, error))?;
        call.begin(Preparation::send(&caller, Box::new(task), reuse))
    }

    fn new_call(&self, timeout: Duration) -> Result<Call, NotSent> {
        Call::new(Some(self.clone()), timeout, Arc::clone(&self.0.clock))
    }

    /// What `error` means for a request that may follow a redirect.
    pub(crate) fn after_redirect(&self, first: Option<[u8; 32]>, error: CallError) -> CallError {
        match first {
            Some(first) => self.0.repeats.after_redirect(first, error),
            None => error,
        }
    }
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Caller").field(&self.0.requests).finish()
    }
}
