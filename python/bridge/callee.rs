//! The callee's settings and stores, for `ca2a_response.callee`.

use ca2a_response::SystemClock;
use ca2a_response::callee::{self, CalleeOptions, Policy, RequestHead, Store};
use pyo3::prelude::*;

use crate::argument::{self, Any, Seconds};
use crate::call::{HostStep, Trust};
use crate::delivery::Delivery;
use crate::error::Result;
use crate::keys::ChannelKey;

#[pyclass(frozen, module = "ca2a_response._native")]
#[derive(Debug)]
pub struct MemoryStore(callee::MemoryStore);

#[pymethods]
impl MemoryStore {
    #[new]
    fn new() -> Self {
        Self(callee::MemoryStore::new(SystemClock::shared()))
    }

    fn execute(&self, command: Vec<String>) -> Vec<String> {
        self.0.execute(&command)
    }
}

#[pyfunction]
pub fn redis_keys(namespace: &str) -> [String; 2] {
    callee::redis_keys(namespace)
}

/// What `Callee.__init__` was given. `None` leaves the core's default.
#[derive(Debug, FromPyObject)]
#[pyo3(from_item_all)]
struct Settings<'py> {
    trusted_issuers: Vec<Any<'py>>,
    capabilities: Option<Vec<Any<'py>>>,
    max_depth: Option<u64>,
    attest: bool,
    require_caller_attestation: String,
    caller_trust: Option<Bound<'py, Trust>>,
    channel_key: Option<Any<'py>>,
    previous_channel_keys: Vec<Any<'py>>,
    challenge_secret: Option<Any<'py>>,
    challenge_lifetime: Option<Seconds>,
    store: Option<Any<'py>>,
    store_capacity: Option<u64>,
    duplicate_wait: Option<Seconds>,
    read_timeout: Option<Seconds>,
    legacy: bool,
    cors_origins: Vec<Any<'py>>,
}

impl Settings<'_> {
    fn read(self) -> Result<CalleeOptions> {
        let issuers = (self.trusted_issuers.iter())
            .map(|issuer| argument::public_key("a trusted issuer", issuer))
            .collect::<Result<_>>()?;
        let policy = match &self.capabilities {
            Some(names) => Policy::Capabilities(texts("a capability", names)?),
            None => Policy::Host,
        };
        let mut options = CalleeOptions::new(issuers, policy, SystemClock::shared());
        options.max_depth = self.max_depth.unwrap_or(options.max_depth);
        options.attest = self.attest;
        options.require_caller_attestation = self.require_caller_attestation.parse()?;
        options.caller_trust = self.caller_trust.map(|trust| trust.get().0.clone());
        options.channel_key = self.channel_key.as_ref().map(channel_key).transpose()?;
        options.previous_channel_keys =
            (self.previous_channel_keys.iter().map(channel_key)).collect::<Result<_>>()?;
        if let Some(secret) = &self.challenge_secret {
            let secret = argument::bytes("the challenge secret", secret)?;
            options.challenge_secret = Some(secret.into_owned().into());
        }
        options.store = self.store.map(|store| match store.cast::<MemoryStore>() {
            Ok(memory) => Store::Memory(memory.get().0.clone()),
            Err(_) => Store::Host,
        });
        options.store_capacity = self.store_capacity.unwrap_or(options.store_capacity);
        for (option, given) in [
            (&mut options.challenge_lifetime, self.challenge_lifetime),
            (&mut options.duplicate_wait, self.duplicate_wait),
            (&mut options.read_timeout, self.read_timeout),
        ] {
            *option = given.map_or(*option, |seconds| seconds.0);
        }
        options.legacy = self.legacy;
        options.cors_origins = texts("a CORS origin", &self.cors_origins)?;
        Ok(options)
    }
}

fn texts(name: &str, values: &[Any<'_>]) -> Result<Vec<String>> {
    values
        .iter()
        .map(|value| Ok(argument::text(name, value)?.to_owned()))
        .collect()
}

fn channel_key(key: &Any<'_>) -> Result<ca2a_response::ChannelKey> {
    Ok(
        argument::instance::<ChannelKey>("a channel key", "a ChannelKey", key)?
            .get()
            .0
            .clone(),
    )
}

#[pyclass(frozen, module = "ca2a_response._native")]
#[derive(Debug)]
pub struct Callee(callee::Callee);

#[pymethods]
impl Callee {
    #[new]
    fn new(settings: Settings<'_>) -> Result<Self> {
        Ok(Self(callee::Callee::new(settings.read()?)?))
    }

    #[getter]
    fn public_key(&self) -> String {
        self.0.public_key().to_string()
    }

    fn rotate_key(&self, key: &ChannelKey) {
        self.0.rotate_key(key.0.clone());
    }

    fn receive<'py>(
        &self,
        py: Python<'py>,
        method: &str,
        path: &str,
        query: &[u8],
        origin: Option<&[u8]>,
        content_length: Option<&[u8]>,
    ) -> PyResult<(Delivery, HostStep<'py>)> {
        let origin = origin.map(String::from_utf8_lossy);
        let content_length = content_length.map(String::from_utf8_lossy);
        Delivery::start(
            py,
            self.0.receive(&RequestHead {
                method,
                path,
                query: &String::from_utf8_lossy(query),
                origin: origin.as_deref(),
                content_length: content_length.as_deref(),
            }),
        )
    }
}
