//! The core's errors as the exceptions of `ca2a_response._errors`.

use ca2a_response::callee::InvalidConfiguration;
use ca2a_response::evidence::InvalidEvidence;
use ca2a_response::{
    CallError, Denied, InvalidJson, InvalidReply, InvalidRequest, NotSent, Reason, Stage, bridge,
};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// An exception on its way to Python, so that `?` works on the core's errors too.
#[derive(Debug)]
pub struct Error(PyErr);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(class: &str, args: impl for<'py> PyCallArgs<'py>) -> Self {
        Self::made_by(class, |class| class.call1(args))
    }

    pub fn not_sent(reason: Reason, sentence: String) -> Self {
        bridge::bad_input(reason, sentence).into()
    }

    /// The exception as a value, for Python to raise or hand on.
    pub fn into_value(self, py: Python<'_>) -> Py<PyAny> {
        self.0.into_value(py).into_any()
    }

    fn made_by(
        class: &str,
        make: impl for<'py> FnOnce(Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
    ) -> Self {
        Python::attach(|py| {
            let made = (py.import("ca2a_response._errors"))
                .and_then(|errors| make(errors.getattr(class)?));
            Self(made.map_or_else(|failure| failure, PyErr::from_value))
        })
    }

    fn denied(denied: &Denied) -> Self {
        Self::made_by("Denied", |class| {
            let authentication = &denied.authentication;
            let fields = PyDict::new(class.py());
            fields.set_item("execution", denied.execution().as_str())?;
            fields.set_item("status", denied.status)?;
            fields.set_item("code", &denied.code)?;
            fields.set_item("message", &denied.message)?;
            fields.set_item("stage", denied.stage.map(Stage::as_str))?;
            fields.set_item("body_bytes", denied.body.as_bytes())?;
            fields.set_item("assurance", authentication.assurance.as_str())?;
            fields.set_item("measurement", &authentication.measurement)?;
            fields.set_item("peer_key", authentication.peer_key.to_string())?;
            fields.set_item("request_sha256", hex::encode(authentication.request_sha256))?;
            class.call((denied.to_string(),), Some(&fields))
        })
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Denied(denied) => Self::denied(&denied),
            CallError::UnauthenticatedReply(e) => Self::new(
                "UnauthenticatedReply",
                (e.to_string(), e.reason().as_str(), e.unverified_status()),
            ),
            CallError::LostReply(e) => Self::new("LostReply", (e.to_string(), e.reason().as_str())),
            CallError::NotSent(e) => e.into(),
        }
    }
}

impl From<NotSent> for Error {
    fn from(e: NotSent) -> Self {
        Self::new("NotSent", (e.to_string(), e.reason().as_str()))
    }
}

impl From<InvalidJson> for Error {
    fn from(e: InvalidJson) -> Self {
        let sentence = format!("the JSON has {e}");
        Self::new("InvalidJson", (sentence, e.reason().as_str(), e.path()))
    }
}

impl From<InvalidRequest> for Error {
    fn from(e: InvalidRequest) -> Self {
        Self::new("InvalidRequest", (e.to_string(), e.reason()))
    }
}

impl From<InvalidReply> for Error {
    fn from(e: InvalidReply) -> Self {
        Self::new("InvalidReply", (e.to_string(), e.reason()))
    }
}

impl From<InvalidEvidence> for Error {
    fn from(e: InvalidEvidence) -> Self {
        Self::new("InvalidEvidence", (e.to_string(), e.check().as_str()))
    }
}

impl From<InvalidConfiguration> for Error {
    fn from(e: InvalidConfiguration) -> Self {
        Self::new("InvalidConfiguration", (e.to_string(),))
    }
}
