//! The call's state machine, for `ca2a_response._client`.

use ca2a_response::bridge::call::{self, HostCall};
use ca2a_response::{SystemClock, bridge};

use pyo3::prelude::*;

use crate::argument::Seconds;
use crate::error::{Error, Result};
use crate::identity::Identity;
use crate::input::read;
use crate::output::{Any, ToPython as _};
use crate::peer::{Peer, Trust};

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Caller(ca2a_response::Caller);

#[pymethods]
impl Caller {
    #[new]
    fn new(client: &Any<'_>, identity: Option<&Identity>, trust: &Trust) -> Result<Self> {
        let (identity, trust) = (identity.map(|given| given.0.clone()), trust.0.clone());
        let caller = call::new_caller(read(client)?, identity, trust, SystemClock::shared())?;
        Ok(Self(caller))
    }

    fn connect<'py>(&self, py: Python<'py>, timeout: Seconds) -> Result<Started<'py>> {
        Call::start(py, || HostCall::connect(&self.0, timeout.0, Vec::new()))
    }

    fn send<'py>(&self, kind: &Any<'_>, task: &Any<'py>) -> Result<Started<'py>> {
        let (py, kind, task) = (task.py(), read(kind)?, read(task)?);
        Call::start(py, || HostCall::send(&self.0, kind, task))
    }
}

/// Any step may seal a payload or appraise evidence, so each lets other threads run.
#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Call(HostCall);

/// A call, and its first step.
type Started<'py> = (Call, Any<'py>);

impl Call {
    fn start(py: Python<'_>, start: impl Send + FnOnce() -> call::Started) -> Result<Started<'_>> {
        let (call, step) = py.detach(start)?;
        Ok((Self(call), step.to_python(py)?))
    }
}

#[pymethods]
impl Call {
    #[staticmethod]
    fn handshake<'py>(py: Python<'py>, trust: &Trust, max_age: Seconds) -> Result<Started<'py>> {
        Self::start(py, || {
            HostCall::handshake(trust.0.clone(), max_age.0, SystemClock::shared())
        })
    }

    #[staticmethod]
    fn build_message<'py>(
        identity: &Identity,
        peer: &Any<'py>,
        task: &Any<'py>,
    ) -> Result<Started<'py>> {
        let (py, peer, task) = (peer.py(), Peer::read(peer)?, read(task)?);
        Self::start(py, || {
            HostCall::build_message(&identity.0, peer, task, SystemClock::shared())
        })
    }

    fn remaining(&self) -> f64 {
        self.0.remaining().0.as_secs_f64()
    }

    fn advance<'py>(&self, answer: &Any<'py>) -> Result<Any<'py>> {
        let py = answer.py();
        let answer = read(answer)
            .map_err(|cause| Error::from(self.0.reject_answer()).caused_by(py, cause))?;
        Ok(py.detach(|| self.0.advance(answer))?.to_python(py)?)
    }

    /// Returns the outcome.
    fn abandon(&self, interruption: &Any<'_>) -> Result<Py<PyAny>> {
        let outcome = self.0.abandon(read(interruption)?);
        Ok(Error::from(outcome).into_value(interruption.py()))
    }
}

#[pyfunction]
pub fn constants(py: Python<'_>) -> PyResult<Any<'_>> {
    bridge::constants().to_python(py)
}

#[pyfunction]
pub fn content_coding<'py>(py: Python<'py>, header: &str) -> PyResult<Any<'py>> {
    bridge::content_coding(header).to_python(py)
}

#[pyfunction]
pub fn base_url(name: &str, text: &Any<'_>) -> Result<String> {
    Ok(bridge::base_url(name, &read::<String>(text)?)?)
}

#[pyfunction]
pub fn other_origin(agent: &str, text: &Any<'_>) -> Result<String> {
    Ok(bridge::other_origin(agent, &read::<String>(text)?)?)
}

#[pyfunction]
pub fn proxy_url(name: &str, text: &Any<'_>) -> Result<String> {
    Ok(bridge::proxy_url(name, &read::<String>(text)?)?)
}
