//! The caller's half of the exchange.

use std::sync::Arc;
use std::time::Duration;

use ca2a_response::bridge::shapes::{AcceptedFields, InterruptionFields};
use ca2a_response::bridge::{Cross as _, Once};
use ca2a_response::{Clock, NotSent, SystemClock, Timestamp, danger};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyBytes;

use crate::argument::{self, Seconds};
use crate::encode::{self, Purpose};
use crate::error::{Error, Result};
use crate::output::{Any, ToPython as _};
use crate::peer::Peer;
use crate::threads::detach_if_large;

/// The ability to accept one reply to one request, in this process, until a deadline.
///
/// `message` is a mapping or JSON text. POST `request_bytes` once, then `verify` the reply.
///
/// It cannot be copied, pickled or used in a forked child.
#[pyclass(frozen, module = "ca2a_response")]
pub struct PendingResponse {
    /// The body to POST.
    #[pyo3(get)]
    request_bytes: Py<PyBytes>,
    request_sha256: [u8; 32],
    state: Once<ca2a_response::PendingResponse>,
}

type Wrapped = std::result::Result<(Vec<u8>, ca2a_response::PendingResponse), NotSent>;

impl PendingResponse {
    fn wrapping(message: &Any<'_>, wrap: impl Send + FnOnce(&[u8]) -> Wrapped) -> Result<Self> {
        let py = message.py();
        let message = encode::text_or_object(message, Purpose::Input("the message"))?;
        let (request, pending) = detach_if_large(py, message.len(), || wrap(&message))?;
        Ok(Self {
            request_bytes: PyBytes::new(py, &request).unbind(),
            request_sha256: pending.request_sha256(),
            state: Once::new(pending),
        })
    }

    fn timed_by(
        clock: Arc<dyn Clock>,
        peer: &Any<'_>,
        message: &Any<'_>,
        timeout: Seconds,
    ) -> Result<Self> {
        let peer = Peer::read(peer)?;
        Self::wrapping(message, |message| {
            ca2a_response::PendingResponse::new(peer, message, timeout.duration(), clock)
        })
    }
}

#[pymethods]
impl PendingResponse {
    #[new]
    #[pyo3(
        signature = (peer, message, timeout = Seconds::DEFAULT),
        text_signature = "(peer, message, timeout=30.0)"
    )]
    fn new(peer: &Any<'_>, message: &Any<'_>, timeout: Seconds) -> Result<Self> {
        Self::timed_by(SystemClock::shared(), peer, message, timeout).map_err(Error::into_outcome)
    }

    /// The digest that the reply must name, in hex.
    #[getter]
    fn request_sha256(&self) -> String {
        hex::encode(self.request_sha256)
    }

    /// Judge a whole reply: return `Accepted`, or raise a `CallError`. Any call uses this up.
    fn verify<'py>(&self, status: &Any<'py>, raw: &Any<'py>) -> Result<Any<'py>> {
        static ACCEPTED_FROM: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

        let (py, status) = (raw.py(), argument::status(status));
        let reply = argument::as_bytes(raw).ok_or_else(|| {
            let sentence = argument::must_be("the reply", "bytes", raw);
            self.state.reject_reply(sentence)
        })?;
        let accepted = detach_if_large(py, reply.len(), || self.state.verify(status.0, &reply))?;
        let fields = AcceptedFields::to_python(accepted.cross(), py)?;
        let accepted_from =
            ACCEPTED_FROM.import(py, "ca2a_response._client.accepted", "accepted_from")?;
        Ok(accepted_from.call1((fields,))?)
    }

    /// Give up on the reply, and return the outcome: `LostReply`, or `NotSent` if you know that
    /// no byte of the request left.
    #[pyo3(signature = (*, nothing_sent = false))]
    fn abandon(&self, py: Python<'_>, nothing_sent: bool) -> Py<PyAny> {
        let interruption = InterruptionFields {
            fault: None,
            maybe_sent: !nothing_sent,
        };
        Error::from(self.state.abandon(interruption.cross())).into_value(py)
    }

    fn __reduce__(&self) -> PyResult<()> {
        Err(PyTypeError::new_err(
            "a pending response cannot be copied or pickled",
        ))
    }

    fn __repr__(&self) -> String {
        format!(
            "PendingResponse(request_sha256='{}')",
            self.request_sha256()
        )
    }
}

#[pyfunction]
pub fn pending_from_secrets(
    peer_key: &Any<'_>,
    message: &Any<'_>,
    caller_secret: &Any<'_>,
    session: &Any<'_>,
    timeout: Seconds,
) -> Result<PendingResponse> {
    let peer = argument::public_key("the peer's key", peer_key)?;
    let secret = argument::bytes("the caller's secret", caller_secret)?;
    let session = argument::bytes("the session", session)?;
    PendingResponse::wrapping(message, |message| {
        let clock = SystemClock::shared();
        danger::pending_from_secrets(peer, message, &secret, &session, timeout.duration(), clock)
    })
}

/// `elapsed` returns the seconds since some fixed moment.
#[pyfunction]
pub fn pending_with_clock(
    peer: &Any<'_>,
    message: &Any<'_>,
    timeout: Seconds,
    elapsed: Py<PyAny>,
) -> Result<PendingResponse> {
    PendingResponse::timed_by(Arc::new(HostClock(elapsed)), peer, message, timeout)
}

#[derive(Debug)]
struct HostClock(Py<PyAny>);

impl Clock for HostClock {
    fn now(&self) -> Option<Timestamp> {
        let seconds = Python::attach(|py| self.0.call0(py).ok()?.extract(py).ok())?;
        Some(Timestamp {
            monotonic: Duration::try_from_secs_f64(seconds).ok()?,
            unix: Duration::ZERO,
        })
    }
}
