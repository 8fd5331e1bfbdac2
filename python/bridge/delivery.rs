//! A delivery's state machine, for `ca2a_response.callee._host`.

use std::sync::{Mutex, PoisonError};

use ca2a_response::callee::{self, Answer, HttpResponse, Request, Step, Task};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::argument::{self, Any};
use crate::call::HostStep;
use crate::chain::Chain;
use crate::encode::{self, Purpose};
use crate::error::Result;
use crate::evidence;

/// A method that raises has not advanced, so the host can still call `fail`.
#[pyclass(frozen, module = "ca2a_response._native")]
#[derive(Debug)]
pub struct Delivery(Mutex<callee::Delivery>);

impl Delivery {
    pub fn start(
        py: Python<'_>,
        (delivery, step): (callee::Delivery, Step),
    ) -> PyResult<(Self, HostStep<'_>)> {
        Ok((Self(Mutex::new(delivery)), step_to_python(py, step)?))
    }

    fn advance<'py>(
        &self,
        py: Python<'py>,
        input: &[u8],
        answer: Answer<'_>,
    ) -> Result<HostStep<'py>> {
        let step = crate::detach_if_large(py, input, || {
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .advance(answer)
        });
        Ok(step_to_python(py, step)?)
    }
}

#[pymethods]
impl Delivery {
    fn take_body<'py>(&self, py: Python<'py>, body: &[u8]) -> Result<HostStep<'py>> {
        self.advance(py, body, Answer::Body(body))
    }

    fn take_stored<'py>(&self, py: Python<'py>, reply: Vec<String>) -> Result<HostStep<'py>> {
        self.advance(py, &[], Answer::Stored(reply))
    }

    fn slept<'py>(&self, py: Python<'py>) -> Result<HostStep<'py>> {
        self.advance(py, &[], Answer::Slept)
    }

    fn take_evidence<'py>(&self, evidence: &Any<'py>) -> Result<HostStep<'py>> {
        let answer = Answer::Evidence(evidence::evidence_from_python(evidence)?);
        self.advance(evidence.py(), &[], answer)
    }

    fn take_measurement<'py>(&self, py: Python<'py>, measurement: String) -> Result<HostStep<'py>> {
        self.advance(py, &[], Answer::Measurement(measurement))
    }

    fn take_capabilities<'py>(
        &self,
        py: Python<'py>,
        allowed: Vec<String>,
    ) -> Result<HostStep<'py>> {
        self.advance(py, &[], Answer::Capabilities(allowed))
    }

    fn accept<'py>(&self, py: Python<'py>) -> Result<HostStep<'py>> {
        self.advance(
            py,
            &[],
            Answer::Handled {
                readable_data: None,
            },
        )
    }

    fn accept_with<'py>(&self, data: &Any<'py>) -> Result<HostStep<'py>> {
        let json = encode::object(data, Purpose::Reply)?;
        self.advance(
            data.py(),
            &json,
            Answer::Handled {
                readable_data: Some(&json),
            },
        )
    }

    fn deny<'py>(
        &self,
        status: &Any<'py>,
        code: String,
        message: String,
        detail: &Any<'py>,
    ) -> Result<HostStep<'py>> {
        let (py, status) = (status.py(), argument::status(status));
        let json = encode::object(detail, Purpose::Reply)?;
        self.advance(
            py,
            &json,
            Answer::ReadableDenial {
                status,
                code,
                message,
                detail: Some(&json),
            },
        )
    }

    fn fail<'py>(&self, py: Python<'py>) -> Result<HostStep<'py>> {
        self.advance(py, &[], Answer::Failed)
    }
}

fn step_to_python(py: Python<'_>, step: Step) -> PyResult<HostStep<'_>> {
    Ok(match step {
        Step::ReadBody(timeout) => ("read", timeout.as_secs_f64().into_bound_py_any(py)?),
        Step::Store(command) => ("store", command.into_bound_py_any(py)?),
        Step::Sleep(time) => ("sleep", time.as_secs_f64().into_bound_py_any(py)?),
        Step::Attest(binding) => ("attest", evidence::binding_to_python(py, binding)?),
        Step::Appraise(offer) => ("appraise", evidence::offer_to_python(py, offer)?),
        Step::Authorize(request) => ("authorize", request_fields(py, request)?.into_any()),
        Step::Handle(task) => ("handle", task_fields(py, task)?.into_any()),
        Step::Respond(response) => ("respond", response_to_python(py, response)?),
    })
}

fn request_fields(py: Python<'_>, request: Request) -> PyResult<Bound<'_, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("subject", request.chain.leaf().subject.to_string())?;
    fields.set_item("_chain", Chain(request.chain))?;
    fields.set_item("capability", request.capability)?;
    fields.set_item("record_id", request.record_id)?;
    fields.set_item("parent_record_hash", request.parent_record_hash)?;
    fields.set_item("caller_attestation", request.caller_attestation.as_str())?;
    fields.set_item(
        "caller_measurement",
        request.caller_attestation.measurement(),
    )?;
    Ok(fields)
}

fn task_fields(py: Python<'_>, task: Task) -> PyResult<Bound<'_, PyDict>> {
    let fields = request_fields(py, task.request)?;
    fields.set_item("effective_scope", task.effective_scope)?;
    fields.set_item("record_hash", task.record_hash)?;
    fields.set_item("payload", task.payload.as_deref().map(Vec::as_slice))?;
    fields.set_item(
        "unverified_message_bytes",
        task.unverified_message.as_bytes(),
    )?;
    Ok(fields)
}

/// In the shapes that ASGI sends.
fn response_to_python(py: Python<'_>, response: HttpResponse) -> PyResult<Any<'_>> {
    let HttpResponse {
        status,
        mut headers,
        body,
        ..
    } = response;
    if !body.is_empty() {
        headers.push(("content-length", body.len().to_string()));
    }
    let headers = headers
        .iter()
        .map(|(name, value)| (name.as_bytes(), value.as_bytes()));
    (status, headers.collect::<Vec<_>>(), body).into_bound_py_any(py)
}
