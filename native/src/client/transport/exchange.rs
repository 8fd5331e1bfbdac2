//! One request, and its reply.

use std::task::{Context, Poll, ready};

use ca2a_response::{Answer, Fault, HttpRequest};
use futures_util::FutureExt;
use http::Response;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderName};
use hyper::body::Incoming;
use hyper_util::client::legacy::connect::{CaptureConnection, capture_connection};
use hyper_util::client::legacy::{self, ResponseFuture};

use super::decoding::Decoded;
use super::upload::Upload;
use super::wire::Handle;
use super::{Transport, fault_of};

pub(in crate::client) struct Exchange {
    /// Without its body.
    request: HttpRequest,
    upload: Upload,
    phase: Phase,
    connection: Option<CaptureConnection>,
    is_second_try: bool,
}

enum Phase {
    Unsent,
    Awaiting(ResponseFuture),
    Reading(Decoded),
}

impl Exchange {
    pub fn new(mut request: HttpRequest) -> Self {
        Self {
            upload: Upload::new(request.body.take().unwrap_or_default()),
            request,
            phase: Phase::Unsent,
            connection: None,
            is_second_try: false,
        }
    }

    /// The reply's head, and after that each piece of its body.
    pub fn poll_answer(
        &mut self,
        transport: &Transport,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Answer, Fault>> {
        loop {
            match &mut self.phase {
                Phase::Unsent => self.send(transport)?,
                Phase::Awaiting(response) => match ready!(response.poll_unpin(cx)) {
                    Ok(response) => return Poll::Ready(Ok(self.start_reading(response))),
                    Err(error) => self.prepare_second_try(transport, &error)?,
                },
                Phase::Reading(body) => {
                    let piece = body.poll_piece(cx);
                    return piece.map_ok(|piece| piece.map_or(Answer::End, Answer::Bytes));
                }
            }
        }
    }

    /// Ends the exchange, and returns whether any of the request's body may have left.
    pub fn abandon(mut self) -> bool {
        self.stop_sending();
        self.upload.has_begun()
    }

    fn send(&mut self, transport: &Transport) -> Result<(), Fault> {
        let request = transport.request(&self.request, self.upload.clone());
        let mut request = request.map_err(|_| Fault::Connect)?;
        self.connection = Some(capture_connection(&mut request));
        self.phase = Phase::Awaiting(transport.send(request));
        Ok(())
    }

    /// A task goes again only if its connection closed before the task's first byte.
    fn prepare_second_try(
        &mut self,
        transport: &Transport,
        error: &legacy::Error,
    ) -> Result<(), Fault> {
        self.phase = Phase::Unsent;
        if self.is_second_try || error.is_connect() {
            return Err(fault_of(error));
        }
        if !self.request.is_repeatable {
            self.upload = self.upload.take_back().ok_or_else(|| fault_of(error))?;
        } else if self.wire().is_some_and(|wire| wire.has_failed_at_once()) {
            return Err(fault_of(error));
        }
        // The other connections have been idle for longer still.
        transport.start_over();
        self.is_second_try = true;
        Ok(())
    }

    fn start_reading(&mut self, response: Response<Incoming>) -> Answer {
        let content_encoding = header(&response, CONTENT_ENCODING);
        let (status, content_type) = (response.status().as_u16(), header(&response, CONTENT_TYPE));
        let body = Decoded::new(response.into_body(), content_encoding.as_deref());
        self.phase = Phase::Reading(body);
        Answer::Head {
            status,
            content_type,
            content_encoding,
        }
    }

    /// hyper would go on writing what it holds, for as long as the peer takes to read it.
    fn stop_sending(&mut self) {
        // In both cases the connection cannot be back in the pool, where another call may have it.
        let was_cut_short = self.upload.stop();
        if (was_cut_short || matches!(self.phase, Phase::Awaiting(_)))
            && let Some(wire) = self.wire()
        {
            wire.abort();
        }
    }

    fn wire(&self) -> Option<Handle> {
        Handle::of(self.connection.as_ref()?.connection_metadata().as_ref()?)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.stop_sending();
    }
}

/// All of its values, joined.
fn header(response: &Response<Incoming>, name: HeaderName) -> Option<String> {
    let values = response.headers().get_all(name).into_iter();
    values
        .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
        .reduce(|joined, next| format!("{joined}, {next}"))
}
