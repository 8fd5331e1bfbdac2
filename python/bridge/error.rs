//! The core's errors as the exceptions of `ca2a_response._errors`.

use ca2a_response::bridge::revocation::RevocationError;
use ca2a_response::bridge::shapes::BridgeError;
use ca2a_response::callee::InvalidConfiguration;
use ca2a_response::evidence::InvalidEvidence;
use ca2a_response::{
    CallError, InvalidInput, InvalidJson, InvalidReply, InvalidRequest, NotSent, Reason, bridge,
};
use pyo3::prelude::*;

use crate::output::ToPython;

/// An exception on its way to Python, so that `?` works on the core's errors too.
#[derive(Debug)]
pub struct Error(PyErr);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn invalid_input(reason: Reason, sentence: String) -> Self {
        bridge::bad_input(reason, sentence).into()
    }

    pub fn caused_by(self, py: Python<'_>, cause: Self) -> Self {
        self.0.set_cause(py, Some(cause.0));
        self
    }

    /// Bad input to a call that has sent nothing is that call's outcome.
    pub fn into_outcome(self) -> Self {
        made_by("as_outcome", |py| {
            Ok(self.0.into_value(py).into_any().into_bound(py))
        })
    }

    /// The exception as a value, for Python to raise or hand on.
    pub fn into_value(self, py: Python<'_>) -> Py<PyAny> {
        self.0.into_value(py).into_any()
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

/// The exception that a function of that module makes of one argument.
fn made_by(
    function: &str,
    argument: impl for<'py> FnOnce(Python<'py>) -> PyResult<Bound<'py, PyAny>>,
) -> Error {
    Python::attach(|py| {
        let made = (py.import("ca2a_response._errors"))
            .and_then(|errors| errors.call_method1(function, (argument(py)?,)));
        Error(made.map_or_else(|failure| failure, PyErr::from_value))
    })
}

fn exception_from(error: impl ToPython) -> Error {
    made_by("exception_from", |py| error.to_python(py))
}

impl From<BridgeError> for Error {
    fn from(error: BridgeError) -> Self {
        exception_from(error)
    }
}

impl From<RevocationError> for Error {
    fn from(error: RevocationError) -> Self {
        exception_from(error)
    }
}

macro_rules! through_bridge_error {
    ($($error:ty),+) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                BridgeError::from(error).into()
            }
        }
    )+};
}

through_bridge_error!(
    CallError,
    NotSent,
    InvalidInput,
    InvalidJson,
    InvalidRequest,
    InvalidReply,
    InvalidEvidence,
    InvalidConfiguration
);
