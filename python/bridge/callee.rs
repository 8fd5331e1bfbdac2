//! The callee, its memory store and its deliveries, for `ca2a_response.callee`.

use ca2a_response::bridge::delivery::{self, HostDelivery};
use ca2a_response::bridge::revocation::RevocationError;
use ca2a_response::bridge::shapes::DeliveryAnswer;
use ca2a_response::{SystemClock, callee};
use pyo3::prelude::*;

use crate::argument::Any;
use crate::encode::{self, Purpose};
use crate::error::Result;
use crate::keys::ChannelKey;
use crate::shapes::{ToPython as _, read};
use crate::threads::detach_if_large;

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct MemoryStore(pub callee::MemoryStore);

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
pub fn redis_constants(py: Python<'_>) -> PyResult<Any<'_>> {
    delivery::redis_constants().to_python(py)
}

#[pyfunction]
pub fn redis_keys(namespace: &str) -> [String; 2] {
    callee::redis_keys(namespace)
}

#[pyfunction]
pub fn path_below<'a>(mount: &str, path: &'a str) -> &'a str {
    delivery::path_below(mount, path)
}

#[pyfunction]
pub fn public_card(card: &[u8], push_notifications: bool) -> Result<String> {
    Ok(callee::public_card(card, push_notifications)?)
}

#[pyfunction]
pub fn is_identity_header(name: &str) -> bool {
    ca2a_response::sealed::is_identity_header(name)
}

#[pyfunction]
pub fn relayed_headers<'py>(headers: &Any<'py>) -> Result<Any<'py>> {
    Ok(delivery::relayed_headers(read(headers)?).to_python(headers.py())?)
}

#[pyfunction]
pub fn shows_its_end(method: &str, status: u16, headers: &Any<'_>) -> Result<bool> {
    let headers: Vec<_> = read(headers)?;
    Ok(delivery::shows_its_end(method, status, &headers))
}

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Callee(callee::Callee);

#[pymethods]
impl Callee {
    #[new]
    fn new(settings: &Any<'_>) -> Result<Self> {
        let callee = delivery::new_callee(read(settings)?, SystemClock::shared())?;
        Ok(Self(callee))
    }

    #[getter]
    fn public_key(&self) -> String {
        self.0.public_key().to_string()
    }

    fn rotate_key(&self, key: &ChannelKey) {
        self.0.rotate_key(key.0.clone());
    }

    fn update_revocations(&self, py: Python<'_>, snapshot: &[u8]) -> Result<()> {
        let updated = py.detach(|| self.0.update_revocations(snapshot));
        Ok(updated.map_err(RevocationError::from)?)
    }

    fn stop_queueing(&self) {
        self.0.stop_queueing();
    }

    fn due_tickets(&self) -> Vec<u64> {
        self.0.due_tickets()
    }

    fn receive<'py>(&self, head: &Any<'py>) -> Result<(Delivery, Any<'py>)> {
        let (delivery, step) = HostDelivery::start(&self.0, &read(head)?);
        Ok((Delivery(delivery), step.to_python(head.py())?))
    }
}

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Delivery(HostDelivery);

#[pymethods]
impl Delivery {
    /// If this raises, the delivery has not advanced, so the host can still answer `Failed`.
    fn advance<'py>(&self, answer: &Any<'py>) -> Result<Any<'py>> {
        let (py, answer) = (answer.py(), read::<DeliveryAnswer>(answer)?);
        let step = detach_if_large(py, answer.input_bytes(), || self.0.advance(answer));
        Ok(step.to_python(py)?)
    }

    fn report<'py>(&self, py: Python<'py>, wants_record: bool) -> PyResult<Any<'py>> {
        self.0.report(wants_record).to_python(py)
    }

    fn end_turn(&self) {
        self.0.end_turn();
    }

    fn end(&self) {
        self.0.end();
    }
}

/// The JSON text of a handler's data or a denial's detail, for the core to judge.
#[pyfunction]
pub fn reply_json(value: &Any<'_>) -> Result<Vec<u8>> {
    encode::object(value, Purpose::Reply)
}
