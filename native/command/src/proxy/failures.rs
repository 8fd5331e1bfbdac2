//! What a proxy's client gets when a call fails before any of its response has been passed on.

use ca2a_response::bridge::bad_input;
use ca2a_response::bridge::mcp::Message;
use ca2a_response::{CallError, Execution, NotSent, Reason};
use ca2a_response_tokio::Body;
use http::Response;

use crate::output::outcome::describe_error;
use crate::output::text::{self, escaped, shortened};
use crate::sidecar::messages::{self, Headers, own_headers};

/// Clients retry 408, 409, 429 and 5xx, so a call that may have run gets none of those.
const MAY_HAVE_RUN: u16 = 424;

pub(super) fn not_sent(reason: Reason, sentence: String) -> CallError {
    NotSent::from(bad_input(reason, sentence)).into()
}

/// `message` is the request's body, if that is JSON-RPC.
pub(super) fn response_to(error: &CallError, message: Option<&Message>) -> Response<Body> {
    if let (CallError::Denied(denied), Some(message)) = (error, message)
        && let Some((head, text)) = message.error(denied.status, denied.body.as_bytes())
    {
        return messages::json(head.status, head.headers, text);
    }
    with_status(error, status_of(error))
}

pub(super) fn with_status(error: &CallError, status: u16) -> Response<Body> {
    let execution = error.execution();
    let mut headers = own_headers([
        ("outcome", Some(error.outcome())),
        ("execution", Some(execution.as_str())),
    ]);
    if execution != Execution::NotStarted {
        headers.extend(no_retry());
    }
    messages::json(status, headers, text::json_object(&describe_error(error)))
}

/// For a response that cannot be passed on, such as a card that would lead the client past the proxy.
pub(super) fn withheld(sentence: String) -> Response<Body> {
    tracing::warn!("a response was withheld: it cannot be passed on, or cannot point at the proxy");
    messages::json(
        MAY_HAVE_RUN,
        no_retry(),
        text::json_object(&[("error", sentence.into())]),
    )
}

/// Never a path, a header or a body. A denial's message is private to the caller too.
pub(super) fn log(agent: &str, error: &CallError) {
    let cause = match error {
        CallError::Denied(denied) => {
            escaped(&shortened(denied.code.as_deref().unwrap_or("no code")))
        }
        error => error.to_string(),
    };
    match agent {
        "" => tracing::warn!("{}: {cause}", error.outcome()),
        agent => tracing::warn!("onward to {agent}: {}: {cause}", error.outcome()),
    }
}

fn status_of(error: &CallError) -> u16 {
    match error {
        CallError::NotSent(error) => match error.reason() {
            Reason::InvalidInput => 400,
            Reason::TooLarge => 413,
            Reason::Timeout => 504,
            _ => 502,
        },
        CallError::Denied(denied) if denied.execution() == Execution::NotStarted => denied.status,
        _ => MAY_HAVE_RUN,
    }
}

fn no_retry() -> Headers {
    vec![("x-should-retry".into(), "false".into())]
}
