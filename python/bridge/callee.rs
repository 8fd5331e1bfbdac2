//! The callee, its memory store and its deliveries, for `ca2a_response.callee`.

use ca2a_response::bridge::delivery::HostDelivery;
use ca2a_response::bridge::revocation::RevocationError;
use ca2a_response::bridge::settings;
use ca2a_response::bridge::shapes::DeliveryAnswer;
use ca2a_response::{SystemClock, callee};
use pyo3::prelude::*;

use crate::encode::{self, Purpose};
use crate::error::Result;
use crate::input::read;
use crate::keys::ChannelKey;
use crate::output::{Any, ToPython as _};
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

    fn wipe_expired(&self) -> Option<f64> {
        self.0.wipe_expired().map(|time| time.as_secs_f64())
    }
}

#[pyfunction]
pub fn callee_constants(py: Python<'_>) -> PyResult<Any<'_>> {
    settings::callee_constants().to_python(py)
}

#[pyfunction]
pub fn redis_keys(namespace: &str) -> [String; 4] {
    callee::redis_keys(namespace)
}

#[pyfunction]
pub fn public_card(card: &[u8], push_notifications: bool) -> Result<String> {
    Ok(callee::public_card(card, push_notifications)?)
}

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Callee(callee::Callee);

#[pymethods]
impl Callee {
    #[new]
    fn new(fields: &Any<'_>) -> Result<Self> {
        let callee = settings::new_callee(read(fields)?, SystemClock::shared())?;
        Ok(Self(callee))
    }

    #[getter]
    fn public_key(&self) -> String {
        self.0.public_key().to_string()
    }

    #[getter]
    fn signer(&self) -> String {
        self.0.signer().to_string()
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

    fn wipe_expired(&self) -> Option<f64> {
        self.0.wipe_expired().map(|time| time.as_secs_f64())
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
        let step = detach_if_large(py, self.0.work_bytes(&answer), || self.0.advance(answer));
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
