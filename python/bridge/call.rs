//! The call's state machine, for `ca2a_response._driver`.

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ca2a_response::{
    Answer, CallerOptions, Completion, Fault, Interruption, NotSent, Step, SystemClock, Task,
};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes};

use crate::argument::{self, Any, Seconds};
use crate::chain::Chain;
use crate::encode::{self, Purpose};
use crate::error::{Error, Result};
use crate::evidence;
use crate::keys::SigningKey;
use crate::peer::Peer;
use crate::pending::Accepted;

#[pyclass(frozen, module = "ca2a_response._native")]
#[derive(Debug)]
pub struct Trust(pub ca2a_response::Trust);

#[pymethods]
impl Trust {
    #[new]
    fn new(policy: &Any<'_>) -> Result<Self> {
        let json = encode::text_or_object(policy, Purpose::Input("the policy"))?;
        let trust = (policy.py()).detach(|| ca2a_response::Trust::from_policy(&json));
        Ok(Self(trust?))
    }

    #[getter]
    fn asks_host(&self) -> bool {
        ca2a_response::bridge::asks_host(&self.0)
    }
}

#[pyclass(frozen, module = "ca2a_response._native")]
#[derive(Debug)]
pub struct Identity(ca2a_response::Identity);

#[pymethods]
impl Identity {
    #[new]
    fn new(chain: &Chain, signer: &Any<'_>) -> Result<Self> {
        let chain = chain.0.clone();
        Ok(Self(if let Ok(key) = signer.cast::<SigningKey>() {
            ca2a_response::Identity::new(chain, key.get().0.clone())?
        } else {
            let key = signer.getattr("public_key")?;
            let key = argument::public_key("the signer's public key", &key)?;
            ca2a_response::Identity::with_host_signer(chain, key)?
        }))
    }
}

/// `_driver.Task`.
#[derive(Debug, FromPyObject)]
struct TaskArguments<'py> {
    capability: Any<'py>,
    payload: Option<Any<'py>>,
    record_id: Option<Any<'py>>,
    parent_record_hash: Option<Any<'py>>,
    message_fields: Option<Any<'py>>,
    attester: Option<Any<'py>>,
}

impl TaskArguments<'_> {
    fn read(&self) -> Result<Task> {
        let payload = (self.payload.as_ref()).map(|bytes| argument::bytes("the payload", bytes));
        let fields = (self.message_fields.as_ref())
            .map(|fields| encode::text_or_object(fields, Purpose::Input("the message")));

        let mut task = Task::new(argument::text("the capability", &self.capability)?);
        task.payload = payload.transpose()?.map(Cow::into_owned);
        task.record_id = argument::optional_text("the record ID", self.record_id.as_ref())?;
        task.parent_record_hash =
            argument::optional_text("the parent record hash", self.parent_record_hash.as_ref())?;
        task.message_fields = fields.transpose()?.map(Cow::into_owned);
        task.attest_caller = self.attester.is_some();
        Ok(task)
    }
}

#[pyclass(frozen, module = "ca2a_response._native")]
#[derive(Debug)]
pub struct Caller(ca2a_response::Caller);

#[pymethods]
impl Caller {
    #[new]
    fn new(
        url: &Any<'_>,
        identity: &Identity,
        trust: &Trust,
        headers: Vec<(Any<'_>, Any<'_>)>,
        peer_max_age: Seconds,
    ) -> Result<Self> {
        let mut options = CallerOptions::new(SystemClock::shared());
        options.peer_max_age = peer_max_age.0;
        for (name, value) in &headers {
            let name = argument::text("a header's name", name)?;
            let value = argument::text("a header's value", value)?;
            options.headers.push((name.into(), value.into()));
        }
        let url = argument::text("the URL", url)?;
        let caller = ca2a_response::Caller::new(url, identity.0.clone(), trust.0.clone(), options);
        Ok(Self(caller?))
    }

    fn connect<'py>(&self, py: Python<'py>, timeout: Seconds) -> Result<Started<'py>> {
        Call::start(py, || self.0.connect(timeout.0))
    }

    fn send_task<'py>(&self, task: TaskArguments<'py>, timeout: Seconds) -> Result<Started<'py>> {
        let (py, task) = (task.capability.py(), task.read()?);
        Call::start(py, || self.0.send_task(task, timeout.0))
    }

    fn send_legacy_task<'py>(
        &self,
        task: TaskArguments<'py>,
        timeout: Seconds,
    ) -> Result<Started<'py>> {
        let (py, task) = (task.capability.py(), task.read()?);
        Call::start(py, || self.0.send_legacy_task(task, timeout.0))
    }
}

#[pyclass(frozen, module = "ca2a_response._native")]
#[derive(Debug)]
pub struct Call(Mutex<ca2a_response::Call>);

/// A step's kind, and what goes with it.
pub type HostStep<'py> = (&'static str, Any<'py>);
type Started<'py> = (Call, HostStep<'py>);

// Any step may seal a payload or appraise evidence, so each lets other threads run.
impl Call {
    fn start(
        py: Python<'_>,
        start: impl Send + FnOnce() -> std::result::Result<(ca2a_response::Call, Step), NotSent>,
    ) -> Result<Started<'_>> {
        let (call, step) = py.detach(start)?;
        Ok((Self(Mutex::new(call)), step_to_python(py, step)?))
    }

    fn advance<'py>(&self, py: Python<'py>, answer: Answer<'_>) -> Result<HostStep<'py>> {
        let step = py.detach(|| self.lock().advance(answer))?;
        Ok(step_to_python(py, step)?)
    }

    fn lock(&self) -> MutexGuard<'_, ca2a_response::Call> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Call {
    #[staticmethod]
    fn handshake<'py>(py: Python<'py>, trust: &Trust, max_age: Seconds) -> Result<Started<'py>> {
        Self::start(py, || {
            ca2a_response::Call::handshake(trust.0.clone(), max_age.0, SystemClock::shared())
        })
    }

    #[staticmethod]
    fn build_message<'py>(
        identity: &Identity,
        peer: &Any<'py>,
        task: TaskArguments<'py>,
    ) -> Result<Started<'py>> {
        let (py, peer, task) = (peer.py(), Peer::read(peer)?, task.read()?);
        Self::start(py, || {
            ca2a_response::Call::build_message(&identity.0, peer, task, SystemClock::shared())
        })
    }

    fn remaining(&self) -> f64 {
        self.lock().remaining().as_secs_f64()
    }

    fn take_reply<'py>(&self, status: &Any<'py>, body: &Any<'py>) -> Result<HostStep<'py>> {
        let (py, status) = (status.py(), argument::status(status));
        let body = &argument::as_bytes(body).unwrap_or_default();
        self.advance(py, Answer::Reply { status, body })
    }

    /// Anything but a string is no measurement, which the core refuses.
    fn take_measurement<'py>(&self, measurement: &Any<'py>) -> Result<HostStep<'py>> {
        let answer = Answer::Measurement(measurement.extract().unwrap_or_default());
        self.advance(measurement.py(), answer)
    }

    fn take_evidence<'py>(&self, evidence: &Any<'py>) -> Result<HostStep<'py>> {
        let py = evidence.py();
        match evidence::evidence_from_python(evidence) {
            Ok(evidence) => self.advance(py, Answer::Evidence(evidence)),
            Err(cause) => {
                let failure = self
                    .lock()
                    .abandon(Interruption::BeforeSending(Fault::Other));
                let failure = PyErr::from(Error::from(failure));
                failure.set_cause(py, Some(cause.into()));
                Err(failure.into())
            }
        }
    }

    fn take_signature<'py>(&self, signature: &Any<'py>) -> Result<HostStep<'py>> {
        let bytes = argument::as_bytes(signature).unwrap_or_default();
        self.advance(signature.py(), Answer::Signature(&bytes))
    }

    /// Returns the outcome.
    fn abandon(&self, py: Python<'_>, fault: &str, maybe_sent: bool) -> Py<PyAny> {
        let interruption = ca2a_response::bridge::interruption(fault, maybe_sent);
        let outcome = self.lock().abandon(interruption);
        Error::from(outcome).into_value(py)
    }
}

fn step_to_python(py: Python<'_>, step: Step) -> PyResult<HostStep<'_>> {
    Ok(match step {
        Step::Http(request) => {
            let class = (py.import("ca2a_response._transport")?).getattr("HttpRequest")?;
            let headers = request.headers.into_py_dict(py)?;
            let parts = (request.method, request.url, headers, request.body);
            ("http", class.call1(parts)?)
        }
        Step::Appraise(offer) => ("appraise", evidence::offer_to_python(py, offer)?),
        Step::Attest(binding) => ("attest", evidence::binding_to_python(py, binding)?),
        Step::Sign(bytes) => ("sign", bytes.into_bound_py_any(py)?),
        Step::Done(completion) => ("done", completion_to_python(py, completion)?),
    })
}

fn completion_to_python(py: Python<'_>, completion: Completion) -> PyResult<Any<'_>> {
    match completion {
        Completion::Peer(peer) => Peer(peer).into_bound_py_any(py),
        Completion::Message(json) => Ok(PyBytes::new(py, json.as_bytes()).into_any()),
        Completion::Accepted(accepted) => Accepted::from(accepted).into_bound_py_any(py),
        Completion::Legacy(reply) => {
            (reply.unverified_status, reply.unverified_body.as_bytes()).into_bound_py_any(py)
        }
    }
}
