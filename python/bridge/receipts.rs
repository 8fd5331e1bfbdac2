//! Reading and verifying receipts, for `ca2a_response.receipts`.

#![expect(
    clippy::result_large_err,
    reason = "the core's error is a shape, which has no boxes"
)]

use ca2a_response::bridge::audit::{self, HostVerification};
use ca2a_response::{SystemClock, bridge};
use pyo3::prelude::*;

use crate::argument;
use crate::error::Result;
use crate::input::read;
use crate::output::{Any, ToPython as _};
use crate::peer::Trust;
use crate::revocation::Snapshot;
use crate::threads::detach_if_large;

#[pyfunction]
pub fn read_receipt<'py>(file: &Any<'py>, without_salts: &Any<'_>) -> Result<Any<'py>> {
    let receipt =
        bridge::read_receipt(&argument::file("the receipt", file)?, read(without_salts)?)?;
    Ok(receipt.to_python(file.py())?)
}

#[pyfunction]
pub fn lineage<'py>(links: &Any<'py>) -> Result<Any<'py>> {
    Ok(audit::lineage(read(links)?).to_python(links.py())?)
}

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Verification(HostVerification);

#[pymethods]
impl Verification {
    #[new]
    fn new(
        file: &Any<'_>,
        trust: &Trust,
        options: &Any<'_>,
        revocations: Option<&Snapshot>,
    ) -> Result<Self> {
        let (py, file) = (file.py(), argument::file("the receipt", file)?);
        let (trust, options) = (trust.0.clone(), read(options)?);
        let (revocations, clock) = (revocations.map(|held| &held.0), SystemClock::shared());
        let start = || HostVerification::start(&file, trust, options, revocations, &*clock);
        Ok(Self(py.detach(start)?))
    }

    fn offer_to_appraise<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.0.offer_to_appraise().to_python(py)
    }

    fn approve_signer(&self, measurement: &Any<'_>) -> Result<()> {
        self.0.approve_signer(read(measurement)?);
        Ok(())
    }

    fn add_content(&self, content: &Any<'_>, piece: &Any<'_>) -> Result<()> {
        let (py, content) = (piece.py(), read(content)?);
        let piece = argument::long_bytes("the content", piece)?;
        detach_if_large(py, piece.len(), || self.0.add_content(content, &piece));
        Ok(())
    }

    fn finish<'py>(&self, py: Python<'py>) -> Result<Any<'py>> {
        Ok(py.detach(|| self.0.finish())?.to_python(py)?)
    }
}
