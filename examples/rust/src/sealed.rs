//! A host for a sealed call's steps, over ureq.

use std::io::{self, Read as _};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use ca2a_response::sealed::{Answer, Call, Options, SealedAccepted, Step, Task};
use ca2a_response::{CallError, Caller, Fault, HttpRequest, Interruption};

use crate::{exchange, interruption, send};

/// Runs a plain sealed call, for a caller whose key is in memory and whose policy needs no
/// verifier. No output is released unless all of it is.
pub fn send_sealed_task(
    caller: &Caller,
    task: Task,
    options: Options,
) -> Result<SealedAccepted, CallError> {
    drive(caller.send_sealed_task(task, options)?, |_| true)
}

/// Runs a sealed stream. `on_item` gets each item as it comes, and returns false to leave. The
/// output is whole only if this returns `Ok`.
pub fn stream_sealed_task(
    caller: &Caller,
    task: Task,
    options: Options,
    on_item: impl FnMut(Vec<u8>) -> bool,
) -> Result<SealedAccepted, CallError> {
    drive(caller.stream_sealed_task(task, options)?, on_item)
}

fn drive(
    (mut call, mut step): (Call, Step),
    mut on_item: impl FnMut(Vec<u8>) -> bool,
) -> Result<SealedAccepted, CallError> {
    let mut body = None;
    loop {
        step = match step {
            Step::Done(reply) => return Ok(reply),
            Step::Http(request) => match exchange(request, call.remaining()) {
                Ok((status, body)) => call.advance(Answer::Reply {
                    status,
                    body: &body,
                }),
                Err(error) => call.abandon(interruption(&error)),
            },
            Step::Post(request) => match post(request, call.remaining()) {
                Ok((status, content_type, pieces)) => {
                    body = Some(pieces);
                    call.advance(Answer::Headers {
                        status,
                        content_type: content_type.as_deref(),
                    })
                }
                Err(error) => call.abandon(interruption(&error)),
            },
            Step::Read => match body
                .as_ref()
                .map(|body| body.recv_timeout(call.remaining()))
            {
                Some(Ok(Ok(piece))) if piece.is_empty() => call.advance(Answer::End),
                Some(Ok(Ok(piece))) => call.advance(Answer::Bytes(&piece)),
                Some(Err(RecvTimeoutError::Timeout)) => {
                    call.abandon(Interruption::MaybeSent(Fault::Timeout))
                }
                _ => call.abandon(Interruption::MaybeSent(Fault::Other)),
            },
            Step::Items(items) => {
                if items.into_iter().all(&mut on_item) {
                    call.advance(Answer::Taken)
                } else {
                    call.abandon(Interruption::MaybeSent(Fault::Cancelled))
                }
            }
            _ => call.abandon(Interruption::MaybeSent(Fault::Other)),
        }?;
    }
}

/// A body, piece by piece. An empty piece is its end.
type Pieces = Receiver<io::Result<Vec<u8>>>;

/// ureq cannot time a single read, so a thread reads. It waits until each piece is taken, which
/// slows the callee to our pace, and closes the connection once nobody is left to take one.
fn post(
    request: HttpRequest,
    timeout: Duration,
) -> Result<(u16, Option<String>, Pieces), ureq::Error> {
    let response = send(request, timeout)?;
    let content_type = response.body().mime_type().map(str::to_owned);
    let (status, mut reader) = (
        response.status().as_u16(),
        response.into_body().into_reader(),
    );
    let (sender, pieces) = mpsc::sync_channel(0);
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while sender
            .send(
                reader
                    .read(&mut buffer)
                    .map(|length| buffer[..length].to_vec()),
            )
            .is_ok()
        {}
    });
    Ok((status, content_type, pieces))
}
