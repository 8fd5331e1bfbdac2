//! What an HTTP client and a gateway do differently for MCP.

pub use crate::caller::mcp::Message;
use crate::caller::mcp::is_mcp;
use crate::sealed::http::{AppRequestFields, InnerResponseFields};
use crate::shape::Cross as _;

/// A response that the caller made, and its body.
pub type ErrorResponse = (InnerResponseFields, String);

/// Whether a gateway that was given no origin presents this request as one for `localhost`. Until
/// it is told of others, an MCP server refuses any other host, to keep web pages out. No web page
/// can make a sealed call without a credential.
pub fn is_mcp_request(request: AppRequestFields) -> bool {
    is_mcp(&request.cross())
}

/// What an HTTP client answers when a message of an MCP session was denied before it ran. `status`
/// and `denial` are that denial's status and body. It raises every other denial.
pub fn mcp_error(
    request: AppRequestFields,
    body: &[u8],
    status: u16,
    denial: &[u8],
) -> Option<ErrorResponse> {
    let request = request.cross();
    let message = Message::read(body).filter(|message| message.is_in_session(&request))?;
    let (response, body) = message.error(status, denial)?;
    Some((response.cross(), body))
}
