//! A client's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ca2a_response::bridge::call::{ClientFields, new_caller};
use ca2a_response::bridge::check_verifier;
use ca2a_response::bridge::shapes::SettingNames;
use ca2a_response::bridge::values::{HeaderFields, Timespan};
use ca2a_response::{Identity, InvalidInput, Offer, SystemClock, Trust};

use super::functions::Functions;
use super::transport::{Proxy, Transport};
use super::{Client, Shared};
use crate::function::boxed;
use crate::{Attester, BoxError, Roots};

/// The settings of a [`Client`]. Each function that it is given runs within its call's timeout.
///
/// If a function fails, the call is `not_sent`. The outcome does not hold that function's error, so
/// log it there.
#[must_use]
pub struct ClientBuilder {
    fields: ClientFields,
    trust: Trust,
    identity: Option<Identity>,
    functions: Functions,
    roots: Roots,
    proxy: Option<String>,
    earlier: Option<Client>,
}

impl ClientBuilder {
    pub(super) fn new(url: &str, trust: Trust) -> Self {
        let fields = ClientFields {
            url: url.into(),
            headers: Vec::new(),
            peer_max_age: None,
            setting_names: SettingNames {
                ca_roots: "the client's roots".into(),
                proxy: "the proxy's URL".into(),
            },
        };
        Self {
            fields,
            trust,
            identity: None,
            functions: Functions::default(),
            roots: Roots::default(),
            proxy: None,
            earlier: None,
        }
    }

    /// Who sends the tasks. Without one, each needs [`Task::sent_by`](ca2a_response::Task::sent_by).
    pub fn identity(mut self, identity: Identity) -> Self {
        (self.identity, self.functions.identify) = (Some(identity), None);
        self
    }

    /// The same, for a chain that is renewed. `current` is asked at each call, so have it return an
    /// identity that you keep.
    pub fn identity_with<F>(mut self, current: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Identity, BoxError>> + Send + 'static,
    {
        (self.identity, self.functions.identify) = (None, Some(boxed(move |()| current())));
        self
    }

    /// Signs with the Ed25519 key of an identity from [`Identity::with_host_signer`].
    pub fn signer<F>(mut self, sign: impl Fn(Vec<u8>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<u8>, BoxError>> + Send + 'static,
    {
        self.functions.sign = Some(boxed(sign));
        self
    }

    /// Checks evidence for [`Trust::verifier`]: that it is genuine, acceptable and made for the
    /// offer's binding. `verify` returns the measurement that it took from the evidence itself.
    pub fn verifier<F>(mut self, verify: impl Fn(Offer) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        self.functions.verify = Some(boxed(verify));
        self
    }

    /// Attaches this machine's evidence to every task.
    pub fn attester(mut self, attester: Arc<dyn Attester>) -> Self {
        self.functions.attester = Some(attester);
        self
    }

    /// Adds a header to every request, such as `Authorization`. It is not sealed.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let (name, value) = (name.into(), value.into());
        self.fields.headers.push(HeaderFields { name, value });
        self
    }

    /// The authorities to trust for HTTPS, in place of the system's.
    pub fn roots(mut self, roots: Roots) -> Self {
        self.roots = roots;
        self
    }

    /// An HTTP proxy, as `http://[user:password@]host[:port]`. The environment's is never used.
    pub fn proxy(mut self, url: impl Into<String>) -> Self {
        self.proxy = Some(url.into());
        self
    }

    /// How long an appraisal is reused, at most 5 minutes. By default sealed calls reuse one for
    /// that long, and base calls after [`Client::connect`] for 30 seconds.
    pub fn peer_max_age(mut self, age: Duration) -> Self {
        self.fields.peer_max_age = Some(Timespan(age));
        self
    }

    /// For a client that takes the place of `earlier`. It goes on refusing the
    /// [repeats](ca2a_response::Task::http) of requests that failed there.
    pub fn replacing(mut self, earlier: &Client) -> Self {
        self.earlier = Some(earlier.clone());
        self
    }

    /// What an error calls the settings that may be at fault.
    #[doc(hidden)]
    pub fn setting_names(mut self, names: SettingNames) -> Self {
        self.fields.setting_names = names;
        self
    }

    /// Checks the settings. Nothing is sent yet.
    pub fn build(self) -> Result<Client, InvalidInput> {
        check_verifier(&self.trust, self.functions.verify.is_some())?;
        let read_proxy = |url: String| Proxy::parse(&self.fields.setting_names.proxy, &url);
        let proxy = self.proxy.map(read_proxy).transpose()?;
        let clock = SystemClock::shared();
        let transport = Transport::new(&self.fields.url, &self.roots, proxy)?;
        let mut caller = new_caller(self.fields, self.identity, self.trust, clock)?;
        if let Some(earlier) = self.earlier {
            caller = caller.replacing(&earlier.0.caller);
        }
        Ok(Client(Arc::new(Shared {
            transport: transport.into(),
            caller,
            functions: self.functions,
        })))
    }
}

impl fmt::Debug for ClientBuilder {
    // Headers and the proxy's URL hold credentials.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").finish_non_exhaustive()
    }
}
