//! Finding agent cards in responses, for the `proxy` command.

use std::sync::{Mutex, PoisonError};

use ca2a_response::bridge::cards::{self, Sighting};
use ca2a_response::sealed::InnerRequest;
use pyo3::prelude::*;

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct CardWatch {
    watch: Mutex<cards::CardWatch>,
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
        cards::CardWatch::new(&request, body, agent_url, proxy_url).map(|watch| Self {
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
