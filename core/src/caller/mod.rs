//! The caller's side, from a URL to an outcome.
//!
//! A `call` is the same in both profiles. Its `preparation` takes a task as far as its signature,
//! by way of a `contact` with the agent: a `handshake`, a `renewal`, or the `reuse` of either. Each
//! profile is a `codec`, in `base` or `sealed`, which writes the request and reads the reply.

mod agent;
pub(crate) mod base;
mod call;
mod codec;
pub(crate) mod coding;
mod contact;
mod handshake;
pub(crate) mod http;
pub(crate) mod identity;
mod incoming;
#[cfg(feature = "callee")]
pub(crate) mod mcp;
mod preparation;
mod renewal;
mod repeats;
mod reuse;
mod sealed;
mod signer;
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
use self::contact::{Approach, Contact};
use self::http::RequestBuilder;
use self::preparation::Preparation;
use self::repeats::{Attempt, Repeats};
use self::reuse::{AppraisalCache, Needs, ReuseGuard};
use self::sealed::{Release, SealedTask};
use crate::clock::{Clock, DEFAULT_TIMEOUT, MAX_TIMEOUT, check_lifetime};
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
    /// How long an appraisal is reused, at most 5 minutes. If absent, sealed calls reuse one for
    /// that long, and base calls after [`Caller::connect`] for 30 seconds.
    pub peer_max_age: Option<Duration>,
    pub(crate) names: Arc<SettingNames>,
}

impl CallerOptions {
    /// The defaults that each field names, and no headers.
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self {
            clock,
            headers: Vec::new(),
            peer_max_age: None,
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

/// The calls to one agent under one trust policy. Clones share their appraised peer, and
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
    base_max_age: Duration,
    sealed_max_age: Duration,
    names: Arc<SettingNames>,
    appraisals: Arc<AppraisalCache>,
    repeats: Arc<Repeats>,
}

/// A call, and its first step.
type Started = Result<(Call, Step), CallError>;

impl Caller {
    /// `url` is the agent's base URL, HTTP or HTTPS. With `None` as the identity, a task that has
    /// none of its own starts with [`Step::Identify`], which suits a chain that is renewed.
    pub fn new(
        url: &str,
        identity: impl Into<Option<Identity>>,
        trust: Trust,
        options: CallerOptions,
    ) -> Result<Self, InvalidInput> {
        let max_age = |default| {
            let given = options.peer_max_age.unwrap_or(default);
            check_lifetime(handshake::MAX_AGE_NAME, given)
        };
        Ok(Self(Arc::new(Settings {
            requests: RequestBuilder::new(url, options.headers)?,
            identity: identity.into(),
            trust,
            repeats: Arc::new(Repeats::new(Arc::clone(&options.clock))),
            appraisals: Arc::new(AppraisalCache::new(Arc::clone(&options.clock))),
            base_max_age: max_age(DEFAULT_TIMEOUT)?,
            sealed_max_age: max_age(MAX_TIMEOUT)?,
            clock: options.clock,
            names: options.names,
        })))
    }

    /// For a caller that takes the place of `earlier`, with other settings. It goes on refusing the
    /// [repeats](Task::http) of requests that failed there.
    pub fn replacing(self, earlier: &Self) -> Self {
        let repeats = Arc::clone(&earlier.0.repeats);
        Self(Arc::new(Settings {
            repeats,
            ..Arc::unwrap_or_clone(self.0)
        }))
    }

    /// Appraises the agent now. From now on base calls reuse an appraisal, as sealed calls always
    /// do. Ends in [`Completion::Peer`].
    pub fn connect(&self, timeout: Duration) -> Started {
        self.0.appraisals.serve_base_calls();
        let timeout = check_lifetime("the timeout", timeout).map_err(NotSent::from)?;
        (self.new_call(timeout)?).begin(Contact::connect(self).and_then(Preparation::appraise))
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
        let is_shared = self.0.appraisals.serves_base_calls();
        let reuse = is_shared.then(|| ReuseGuard::new(&self.0.appraisals));
        let caller = self.with_headers(mem::take(&mut task.headers))?;
        let timeout = task.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let timeout = check_lifetime("the timeout", timeout).map_err(NotSent::from)?;
        let mut call = self.new_call(timeout)?;
        let identity = self.identity_for(&mut task);
        let task = BaseTask::new(task, destination(caller.0.requests.clone()))?;
        let needs = || Needs {
            terms: false,
            max_age: self.0.base_max_age,
            proof: task.fingerprint(),
        };
        let approach = match reuse {
            Some(reuse) => {
                call.reuse = reuse;
                Approach::Shared(needs(), timeout)
            }
            None => Approach::Alone(None),
        };
        call.begin(Preparation::send(
            &caller,
            identity,
            Box::new(task),
            approach,
        ))
    }

    fn send_sealed(&self, mut task: Task, release: Release) -> Started {
        let (reuse, redirected_from) = (ReuseGuard::new(&self.0.appraisals), task.redirected_from);
        let identity = self.identity_for(&mut task);
        let check = || -> Result<_, CallError> {
            let caller = self.with_headers(mem::take(&mut task.headers))?;
            let timeout = SealedTask::timeout(&task, release)?;
            let mut call = self.new_call(timeout)?;
            let mut task = SealedTask::new(task, release, &caller, call.deadline())?;
            call.attempt = Attempt::new(&self.0.repeats, &mut task);
            if let Some(identity) = &identity {
                call.check_for_repeat(identity)?;
            }
            call.redirected_from = redirected_from;
            Ok((caller, task, call, timeout))
        };
        let (caller, task, mut call, timeout) =
            check().map_err(|error| self.after_redirect(redirected_from, error))?;
        let needs = Needs {
            terms: true,
            max_age: self.0.sealed_max_age,
            proof: None,
        };
        let approach = match task.fixed_handshake_key() {
            // Anyone could forge the terms for that key, so no other call may use them.
            Some(key) => Approach::Alone(Some(key)),
            None => {
                call.reuse = reuse;
                Approach::Shared(needs, timeout)
            }
        };
        call.begin(Preparation::send(
            &caller,
            identity,
            Box::new(task),
            approach,
        ))
    }

    fn identity_for(&self, task: &mut Task) -> Option<Identity> {
        task.identity.take().or_else(|| self.0.identity.clone())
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
