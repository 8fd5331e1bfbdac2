//! What the gateway and the sidecars ask about the HTTP messages that they pass on.

use std::sync::{Mutex, PoisonError};

use ca2a_response::bridge::{self, Sighting, relay};
use ca2a_response::sealed::InnerRequest;
use pyo3::prelude::*;

use crate::error::Result;
use crate::input::read;
use crate::output::{Any, ToPython as _};

#[pyfunction]
pub fn path_below<'a>(mount: &str, path: &'a str) -> &'a str {
    relay::path_below(mount, path)
}

#[pyfunction]
pub fn is_identity_header(name: &str) -> bool {
    ca2a_response::sealed::is_identity_header(name)
}

#[pyfunction]
pub fn relayed_headers<'py>(headers: &Any<'py>) -> Result<Any<'py>> {
    Ok(relay::relayed_headers(read(headers)?).to_python(headers.py())?)
}

#[pyfunction]
pub fn shows_its_end(method: &str, status: u16, headers: &Any<'_>) -> Result<bool> {
    let headers: Vec<_> = read(headers)?;
    Ok(relay::shows_its_end(method, status, &headers))
}

#[pyfunction]
pub fn own_location(location: &str, origin: &str) -> String {
    // An ASGI app puts its mount in its paths itself.
    relay::own_location(location, origin, "")
}

#[pyfunction]
pub fn location_below(location: &[u8], base: &str, target: &str, origin: &str) -> Option<String> {
    relay::location_below(location, base, target, origin)
}

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct CardWatch {
    watch: Mutex<bridge::CardWatch>,
    #[pyo3(get)]
    is_expected: bool,
}

#[pymethods]
impl CardWatch {
    #[staticmethod]
    fn of(
        method: &str,
        target: &str,
        body: &[u8],
        agent_url: &str,
        proxy_url: &str,
    ) -> Option<Self> {
        let request = InnerRequest::new(method, target);
        bridge::CardWatch::new(&request, body, agent_url, proxy_url).map(|watch| Self {
            is_expected: watch.is_expected(),
            watch: Mutex::new(watch),
        })
    }

    /// Once it is known: whether the body is a card, and the bytes to send, if it can be sent.
    fn read(&self, piece: Option<&[u8]>) -> Option<(bool, Option<Vec<u8>>)> {
        let mut watch = self.watch.lock().unwrap_or_else(PoisonError::into_inner);
        Some(match watch.read(piece)? {
            Sighting::Card(bytes) => (true, Some(bytes)),
            Sighting::Other(bytes) => (false, Some(bytes)),
            Sighting::Unreadable => (true, None),
        })
    }
}
