//! The callee's half of the exchange.

use ca2a_response::bridge::Once;
use ca2a_response::bridge::shapes::BridgeError;
use ca2a_response::{ChannelKey, InvalidReply, InvalidRequest, Reason};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::argument;
use crate::decode::LazyJson;
use crate::encode::{self, Purpose};
use crate::error::Result;
use crate::output::Any;
use crate::threads::detach_if_large;

/// The ability to answer one request, once.
#[pyclass(frozen, module = "ca2a_response")]
pub struct Responder {
    message: LazyJson,
    request_sha256: [u8; 32],
    state: Once<ca2a_response::Responder>,
}

impl Responder {
    pub fn receive(key: &ChannelKey, request: &Any<'_>) -> Result<Self> {
        let raw = argument::as_bytes(request).ok_or_else(|| BridgeError::InvalidRequest {
            reason: Reason::InvalidJson.to_string(),
            sentence: argument::must_be("the request", "bytes", request),
        })?;
        Ok(detach_if_large(request.py(), raw.len(), || {
            let received = key.receive(&raw)?;
            Ok::<_, InvalidRequest>(Self {
                message: LazyJson::new(received.unverified_message.into_owned()),
                request_sha256: received.responder.request_sha256(),
                state: Once::new(received.responder),
            })
        })?)
    }
}

#[pymethods]
impl Responder {
    /// The message. No chain, holder or replay check has run on it.
    #[getter]
    fn unverified_message(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        self.message.object(py)
    }

    /// The message as canonical JSON.
    #[getter]
    fn unverified_message_bytes(&self) -> &[u8] {
        self.message.bytes()
    }

    /// The digest of the request, in hex.
    #[getter]
    fn request_sha256(&self) -> String {
        hex::encode(self.request_sha256)
    }

    /// Accept the request. `body` has `"accepted": true`, and anyone on the path can read it.
    fn accept(&self, body: &Any<'_>) -> Result<Reply> {
        Reply::made_from(body, |body| self.state.accept(body))
    }

    /// Refuse the request with a status from 400 to 599. `error` usually has `code` and `message`.
    fn deny(&self, status: &Any<'_>, error: &Any<'_>) -> Result<Reply> {
        let status = argument::status(status).0;
        Reply::made_from(error, |error| self.state.deny(status, error))
    }

    fn __reduce__(&self) -> PyResult<()> {
        Err(PyTypeError::new_err(
            "a responder cannot be copied or pickled",
        ))
    }

    fn __repr__(&self) -> String {
        format!("Responder(request_sha256='{}')", self.request_sha256())
    }
}

#[pyfunction]
pub fn answer_verbatim(responder: &Responder, status: &Any<'_>, body: &Any<'_>) -> Result<Reply> {
    let status = argument::status(status).0;
    Reply::made_from(body, |body| responder.state.answer_verbatim(status, body))
}

/// What to send back, as `application/json`.
#[pyclass(frozen, get_all, module = "ca2a_response")]
pub struct Reply {
    /// The HTTP status.
    status: u16,
    /// The HTTP body. Anyone on the path can read it.
    bytes: Py<PyBytes>,
}

impl Reply {
    fn made_from(
        content: &Any<'_>,
        answer: impl Send + FnOnce(&[u8]) -> std::result::Result<ca2a_response::Reply, InvalidReply>,
    ) -> Result<Self> {
        let py = content.py();
        let content = encode::text_or_object(content, Purpose::Reply)?;
        let reply = detach_if_large(py, content.len(), || answer(&content))?;
        Ok(Self {
            status: reply.status,
            bytes: PyBytes::new(py, &reply.bytes).unbind(),
        })
    }
}

#[pymethods]
impl Reply {
    fn __repr__(&self) -> String {
        format!("Reply(status={})", self.status)
    }
}
