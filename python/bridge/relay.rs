//! What the gateway asks about the HTTP messages that it passes on.

use ca2a_response::bridge::relay;
use pyo3::prelude::*;

#[pyfunction]
pub fn path_below<'a>(mount: &str, path: &'a str) -> &'a str {
    relay::path_below(mount, path)
}

#[pyfunction]
pub fn is_identity_header(name: &str) -> bool {
    ca2a_response::sealed::is_identity_header(name)
}

#[pyfunction]
pub fn own_location(location: &str, origin: &str) -> String {
    // An ASGI app puts its mount in its paths itself.
    relay::own_location(location, origin, "")
}
