//! Trust policies, and the peers that pass them.

use ca2a_response::{SystemClock, bridge, danger};
use pyo3::prelude::*;

use crate::argument::{self, Seconds};
use crate::encode::{self, Purpose};
use crate::error::Result;
use crate::output::Any;

/// A policy, and the JSON that it was read from.
#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Trust(pub ca2a_response::Trust, Vec<u8>);

#[pymethods]
impl Trust {
    #[new]
    fn new(policy: &Any<'_>, has_verifier: bool) -> Result<Self> {
        let json = encode::text_or_object(policy, Purpose::Input("the policy"))?;
        let trust = policy.py().detach(|| bridge::trust(&json, has_verifier))?;
        Ok(Self(trust, json.to_vec()))
    }

    #[getter]
    fn policy(&self) -> &[u8] {
        &self.1
    }
}

/// A channel key that passed the caller's trust policy. Holding one is proof that the check ran.
#[pyclass(frozen, module = "ca2a_response")]
pub struct Peer(pub ca2a_response::Peer);

impl Peer {
    pub fn read<'a>(peer: &'a Any<'_>) -> Result<&'a ca2a_response::Peer> {
        Ok(&argument::instance::<Self>("the peer", "a Peer", peer)?
            .get()
            .0)
    }
}

#[pymethods]
impl Peer {
    /// Take a key from anywhere, with assurance `none`. It serves for a `PendingResponse` alone.
    #[staticmethod]
    fn unattested(key: &Any<'_>) -> Result<Self> {
        let key = argument::public_key("the peer's key", key)?;
        Ok(Self(ca2a_response::Peer::unattested(key)))
    }

    /// The key that replies must come from, in hex.
    #[getter]
    fn public_key(&self) -> String {
        self.0.public_key().to_string()
    }

    /// The key that signs its receipts, in hex, if it serves sealed calls.
    #[getter]
    fn signer(&self) -> Option<String> {
        self.0.signer().map(|key| key.to_string())
    }

    /// What the appraisal established: `none`, `pinned` or `hardware`.
    #[getter]
    fn assurance(&self) -> &'static str {
        self.0.assurance().as_str()
    }

    /// The verified measurement, with `hardware` assurance.
    #[getter]
    fn measurement(&self) -> Option<&str> {
        self.0.measurement()
    }

    fn __repr__(&self) -> String {
        let (key, assurance) = (self.public_key(), self.assurance());
        format!("Peer(public_key='{key}', assurance='{assurance}')")
    }
}

#[pyfunction]
pub fn vouch_for_peer(
    key: &Any<'_>,
    measurement: &Any<'_>,
    challenge: Option<&Any<'_>>,
    max_age: Seconds,
) -> Result<Peer> {
    Ok(Peer(danger::vouch_for_peer(
        argument::public_key("the peer's key", key)?,
        argument::text("the measurement", measurement)?.to_owned(),
        argument::optional_text("the challenge", challenge)?,
        max_age.duration(),
        SystemClock::shared(),
    )?))
}
