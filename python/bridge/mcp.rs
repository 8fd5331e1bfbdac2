//! What the HTTP clients and the gateway ask about MCP.

use ca2a_response::bridge::mcp;
use pyo3::prelude::*;

use crate::error::Result;
use crate::input::read;
use crate::output::{Any, ToPython as _};

type Answer<'py> = Result<Option<(Any<'py>, Vec<u8>)>>;

#[pyfunction]
pub fn is_mcp_request(request: &Any<'_>) -> Result<bool> {
    Ok(mcp::is_mcp_request(read(request)?))
}

#[pyfunction]
pub fn mcp_error<'py>(request: &Any<'py>, body: &[u8], status: u16, denial: &[u8]) -> Answer<'py> {
    let error = mcp::mcp_error(read(request)?, body, status, denial);
    let Some((response, body)) = error else {
        return Ok(None);
    };
    Ok(Some((response.to_python(request.py())?, body.into())))
}
