//! The profile's JSON on its own.

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::argument;
use crate::decode;
use crate::encode::{self, Purpose};
use crate::error::Result;
use crate::output::Any;
use crate::threads::detach_if_large;

/// Return the canonical form of JSON text, or raise `InvalidJson`.
#[pyfunction]
pub fn canonicalize<'py>(raw: &Any<'py>) -> Result<Bound<'py, PyBytes>> {
    canonical_bytes(raw.py(), &encode::text_or_object(raw, Purpose::Bare)?)
}

#[pyfunction]
pub fn encode_json<'py>(value: &Any<'py>) -> Result<Bound<'py, PyBytes>> {
    canonical_bytes(value.py(), &encode::object(value, Purpose::Bare)?)
}

#[pyfunction]
pub fn decode_json<'py>(raw: &Any<'py>) -> Result<Any<'py>> {
    let (py, raw) = (raw.py(), argument::bytes("the JSON", raw)?);
    let canonical = detach_if_large(py, raw.len(), || ca2a_response::canonicalize(&raw))?;
    Ok(decode::object(py, &canonical)?)
}

fn canonical_bytes<'py>(py: Python<'py>, raw: &[u8]) -> Result<Bound<'py, PyBytes>> {
    let canonical = detach_if_large(py, raw.len(), || ca2a_response::canonicalize(raw))?;
    Ok(PyBytes::new(py, canonical.as_bytes()))
}
