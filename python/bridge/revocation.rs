//! Statements, snapshots and the offline check, for `ca2a_response.revocation`.

use ca2a_response::SystemClock;
use ca2a_response::bridge::revocation::{
    ChainCheckFields, RevocationError, RevokeFields, SnapshotFields, StatementFields, statements_of,
};
use ca2a_response::revocation::{self, Statement};
use pyo3::prelude::*;

use crate::argument;
use crate::chain::Chain;
use crate::error::Result;
use crate::input::read;
use crate::output::{Any, ToPython as _};

#[pyfunction]
pub fn read_statement<'py>(json: &Any<'py>) -> Result<Any<'py>> {
    let statement = Statement::from_json(&argument::long_bytes("the statement", json)?)
        .map_err(RevocationError::from)?;
    Ok(StatementFields::from(&statement).to_python(json.py())?)
}

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct UnsignedStatement(revocation::UnsignedStatement);

#[pymethods]
impl UnsignedStatement {
    #[new]
    fn new(chain: &Chain, options: &Any<'_>) -> Result<Self> {
        let options: RevokeFields = read(options)?;
        Ok(Self(options.draft(&chain.0, &*SystemClock::shared())?))
    }

    fn signing_bytes(&self) -> Vec<u8> {
        self.0.signing_bytes()
    }

    fn finish<'py>(&self, signature: &Any<'py>) -> Result<Any<'py>> {
        let bytes = argument::as_bytes(signature).unwrap_or_default();
        let statement = self.0.clone().finish(&bytes)?;
        Ok(StatementFields::from(&statement).to_python(signature.py())?)
    }
}

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Snapshot(pub revocation::Snapshot);

#[pymethods]
impl Snapshot {
    #[new]
    fn new(fields: &Any<'_>) -> Result<Self> {
        let (py, fields) = (fields.py(), read::<SnapshotFields>(fields)?);
        Ok(Self(
            py.detach(|| fields.snapshot(&*SystemClock::shared()))?,
        ))
    }

    #[staticmethod]
    fn from_json(json: &Any<'_>) -> Result<Self> {
        let (py, json) = (json.py(), argument::long_bytes("the snapshot", json)?);
        let snapshot = py.detach(|| revocation::Snapshot::from_json(&json));
        Ok(Self(snapshot.map_err(RevocationError::from)?))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    #[getter]
    fn as_of(&self) -> u64 {
        self.0.as_of()
    }

    fn statements<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        statements_of(&self.0).to_python(py)
    }

    fn merge(&self, other: &Self) -> Self {
        Self(self.0.merge(&other.0))
    }
}

/// Returns the time of the snapshot, if there was one.
#[pyfunction]
pub fn verify_chain(
    chain: &Chain,
    options: &Any<'_>,
    revocations: Option<&Snapshot>,
) -> Result<Option<u64>> {
    let options: ChainCheckFields = read(options)?;
    let check = options.check(revocations.map(|held| &held.0), &*SystemClock::shared())?;
    let verified = check.verify(&chain.0).map_err(RevocationError::from)?;
    Ok(verified.revocations_as_of())
}
