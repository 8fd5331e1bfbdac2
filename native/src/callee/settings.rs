//! A callee's settings.

use std::fmt;
use std::sync::Arc;

use ca2a_response::callee::{
    self as core, CalleeOptions, DeliveryRecord, Policy, Request, ScreenedRequest,
};
use ca2a_response::receipt::Receipt;
use ca2a_response::{Offer, SystemClock, VerifyingKey};
use futures_util::future::BoxFuture;

use super::Callee;
use super::functions::Functions;
use crate::function::boxed;
use crate::{Attester, BoxError};

/// Where workers share their record of requests. `docs/store.md` specifies its commands.
pub trait Store: Send + Sync + 'static {
    /// Runs a command atomically. An error is logged, so it must not quote the command.
    fn execute(&self, command: Vec<String>) -> BoxFuture<'_, Result<Vec<String>, BoxError>>;
}

/// The settings of a [`Callee`] or a [`Gateway`](super::Gateway).
#[must_use]
pub struct Settings {
    /// All that is plain data, such as keys and limits.
    pub options: CalleeOptions,
    pub(super) functions: Functions,
    pub(super) earlier: Option<Callee>,
}

impl Settings {
    /// Serves these capabilities to anyone whose chain grants them, and starts at one of these keys.
    pub fn new(
        trusted_issuers: impl IntoIterator<Item = VerifyingKey>,
        capabilities: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let policy = Policy::Capabilities(capabilities.into_iter().map(Into::into).collect());
        let options = CalleeOptions::new(
            Vec::from_iter(trusted_issuers),
            policy,
            SystemClock::shared(),
        );
        Self {
            options,
            functions: Functions::default(),
            earlier: None,
        }
    }

    /// In place of the list of capabilities: `allowed` returns all that this caller may do.
    pub fn policy<F>(mut self, allowed: impl Fn(Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<String>, BoxError>> + Send + 'static,
    {
        (self.options.policy, self.functions.authorize) = (Policy::Host, Some(boxed(allowed)));
        self
    }

    /// For a gateway: `needed` says what else a request needs. Like the [rules](super::Rule), it is
    /// asked about each way in which the app may read the request.
    pub fn further_capability<F>(
        mut self,
        needed: impl Fn(ScreenedRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Option<String>, BoxError>> + Send + 'static,
    {
        self.functions.screen = Some(boxed(needed));
        self
    }

    /// Keeps the record of requests there, and not in this process's memory.
    pub fn store(mut self, store: Arc<dyn Store>) -> Self {
        (self.options.store, self.functions.store) = (Some(core::Store::Host), Some(store));
        self
    }

    /// Attaches this machine's evidence to every handshake.
    pub fn attester(mut self, attester: Arc<dyn Attester>) -> Self {
        (self.options.attest, self.functions.attester) = (true, Some(attester));
        self
    }

    /// Checks callers' evidence yourself: that it is genuine, acceptable and made for the offer's
    /// binding. `verify` returns the measurement that it took from the evidence itself.
    pub fn caller_verifier<F>(mut self, verify: impl Fn(Offer) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        self.options.caller_trust = Some(ca2a_response::Trust::verifier());
        self.functions.verify = Some(boxed(verify));
        self
    }

    /// `refresh` runs before each task, and about once a second during a stream. It gives the callee
    /// any [newer snapshot](core::Callee::update_revocations). While it fails, no task runs.
    pub fn revocations<F>(
        mut self,
        refresh: impl Fn(core::Callee) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.options.ask_for_revocations = true;
        self.functions.refresh_revocations = Some(boxed(refresh));
        self
    }

    /// Tells `observer` how each task's delivery ended. No observer may block or panic.
    pub fn on_outcome(mut self, observer: impl Fn(DeliveryRecord) + Send + Sync + 'static) -> Self {
        self.functions.on_outcome = Some(Box::new(observer));
        self
    }

    /// Gives receipts to the callers that ask, and a copy without salts to `observer`.
    pub fn on_receipt(mut self, observer: impl Fn(Receipt) + Send + Sync + 'static) -> Self {
        self.options.sealed.receipts = true;
        self.functions.on_receipt = Some(Box::new(observer));
        self
    }

    /// Gives `observer` the errors of your functions. Otherwise `tracing` is told only which one
    /// failed, since an error may quote a payload.
    pub fn on_error(mut self, observer: impl Fn(BoxError) + Send + Sync + 'static) -> Self {
        self.functions.on_error = Some(Box::new(observer));
        self
    }

    /// Has the new callee [carry on](core::Callee::reconfigured) from `earlier`, and lose no call.
    pub fn replacing(mut self, earlier: &Callee) -> Self {
        self.earlier = Some(earlier.clone());
        self
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.options.fmt(f)
    }
}
