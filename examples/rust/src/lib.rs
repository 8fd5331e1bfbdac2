//! A host for the call's steps, over ureq.

pub mod sealed;

use std::io::Read as _;
use std::time::Duration;

use ca2a_response::{
    Accepted, Answer, CallError, Caller, Completion, Fault, HttpRequest, Interruption,
    MAX_MESSAGE_BYTES, Step, Task,
};
use ureq::Body;
use ureq::http::Response;

/// Runs a call for a caller whose key is in memory and whose policy needs no verifier.
pub fn send_task(caller: &Caller, task: Task, timeout: Duration) -> Result<Accepted, CallError> {
    let (mut call, mut step) = caller.send_task(task, timeout)?;
    loop {
        step = match step {
            Step::Done(Completion::Accepted(accepted)) => return Ok(accepted),
            Step::Http(request) => match exchange(request, call.remaining()) {
                Ok((status, body)) => call.advance(Answer::Reply {
                    status,
                    body: &body,
                })?,
                // ureq's error may quote the peer, so only its kind goes further.
                Err(error) => return Err(call.abandon(interruption(&error))),
            },
            _ => return Err(call.abandon(Interruption::BeforeSending(Fault::Other))),
        };
    }
}

fn exchange(request: HttpRequest, timeout: Duration) -> Result<(u16, Vec<u8>), ureq::Error> {
    let response = send(request, timeout)?;
    let (status, mut body) = (response.status().as_u16(), Vec::new());
    let reader = response.into_body().into_reader();
    reader
        .take(MAX_MESSAGE_BYTES as u64 + 1)
        .read_to_end(&mut body)?;
    Ok((status, body))
}

fn send(request: HttpRequest, timeout: Duration) -> Result<Response<Body>, ureq::Error> {
    // A new agent has no pooled connection to fail on, and so no cause to send twice.
    let agent = ureq::Agent::config_builder()
        .timeout_global(Some(timeout))
        .max_redirects(0)
        .http_status_as_error(false)
        .proxy(None)
        .build()
        .new_agent();
    let mut builder = ureq::http::Request::builder()
        .method(request.method)
        .uri(request.url);
    for (name, value) in request.headers {
        builder = builder.header(name, value);
    }
    agent.run(builder.body(request.body.unwrap_or_default())?)
}

/// Only what is sure to come before the first byte counts as not sent.
fn interruption(error: &ureq::Error) -> Interruption {
    match error {
        ureq::Error::HostNotFound | ureq::Error::ConnectionFailed => {
            Interruption::BeforeSending(Fault::Connect)
        }
        ureq::Error::Timeout(_) => Interruption::MaybeSent(Fault::Timeout),
        _ => Interruption::MaybeSent(Fault::Other),
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/rust.md")]
struct ExamplesInTheDocs;
