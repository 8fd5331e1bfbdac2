//! A host for the call's steps, over ureq.

use std::io::{self, Read as _};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use ca2a_response::{Answer, Call, CallError, Completion, Fault, HttpRequest, Interruption, Step};
use ureq::Body;
use ureq::http::Response;

/// A body, piece by piece. An empty piece is its end.
type Pieces = Receiver<io::Result<Vec<u8>>>;

/// Runs a call of any kind, for a caller whose key is in memory and whose policy needs no verifier.
///
/// In a stream, `on_item` gets each item as it comes, and returns false to leave. The output is
/// whole only if this returns `Ok`.
pub fn drive(
    (mut call, mut step): (Call, Step),
    mut on_item: impl FnMut(Vec<u8>) -> bool,
) -> Result<Completion, CallError> {
    let mut body = None;
    loop {
        let answer = match (step, &body) {
            (Step::Done(completion), _) => return Ok(completion),
            (Step::Http(request), _) => match send(request, call.remaining()) {
                Ok(response) => {
                    let head = head_of(&response);
                    body = Some(pieces_of(response.into_body()));
                    head
                }
                // ureq's error may quote the peer, so only its kind goes further.
                Err(error) => Answer::Interrupted(interruption(&error)),
            },
            (Step::Read, Some(body)) => read(body, call.remaining()),
            (Step::Items(items), _) => match items.into_iter().all(&mut on_item) {
                true => Answer::Taken,
                false => broken(Fault::Cancelled),
            },
            _ => broken(Fault::Other),
        };
        step = call.advance(answer)?;
    }
}

fn head_of(response: &Response<Body>) -> Answer {
    Answer::Head {
        status: response.status().as_u16(),
        content_type: response.body().mime_type().map(str::to_owned),
        content_encoding: None,
    }
}

/// ureq cannot time a single read, so a thread reads. It waits until each piece is taken, which
/// slows the callee to our pace, and closes the connection once nobody is left to take one.
fn pieces_of(body: Body) -> Pieces {
    let (sender, pieces) = mpsc::sync_channel(0);
    thread::spawn(move || {
        let (mut reader, mut buffer) = (body.into_reader(), vec![0; 64 << 10]);
        let mut next = || reader.read(&mut buffer).map(|n| buffer[..n].to_vec());
        while sender.send(next()).is_ok() {}
    });
    pieces
}

fn read(body: &Pieces, timeout: Duration) -> Answer {
    match body.recv_timeout(timeout) {
        Ok(Ok(piece)) if piece.is_empty() => Answer::End,
        Ok(Ok(piece)) => Answer::Bytes(piece),
        Err(RecvTimeoutError::Timeout) => broken(Fault::Timeout),
        _ => broken(Fault::Other),
    }
}

fn broken(fault: Fault) -> Answer {
    Answer::Interrupted(Interruption::MaybeSent(fault))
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
