//! One request through a proxy: reading it, calling the agent, and passing the response back.

mod head;
mod request;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use ca2a_response::CallError;
use ca2a_response::bridge::constants;
use ca2a_response::bridge::relay::{DocumentWatch, EndpointWatch, Sighting};
use ca2a_response_tokio::outlet::Outlet;
use ca2a_response_tokio::{Body, SealedStream};
use http::{Request, Response};
use hyper::body::Incoming;
use tokio::time::timeout;

use self::head::{Change, Head};
use self::request::Asked;
use super::documents::Lookout;
use super::{Proxy, failures};
use crate::sidecar::messages::has_events;
use crate::sidecar::server::Peer;

/// Items that came together are joined up to this size, since each piece costs a write.
const JOINED_BYTES: usize = 32 << 10;

struct Exchange {
    proxy: Arc<Proxy>,
    asked: Asked,
    stream: SealedStream,
    /// They have come, and are not part of a piece yet.
    items: VecDeque<Vec<u8>>,
    outlet: Outlet,
    began: Instant,
    /// What is still to come of a body whose length the client will know.
    bytes_left: Option<u64>,
    has_ended: bool,
}

/// Why a response was not passed on to its end.
enum Stop {
    Failed(CallError),
    /// The client is told this sentence instead.
    Withheld(String),
    ClientLeft,
}

pub(super) async fn serve(
    proxy: Arc<Proxy>,
    peer: Arc<Peer>,
    request: Request<Incoming>,
) -> Response<Body> {
    let began = Instant::now();
    let (task, asked) = match request::read(&proxy, &peer, request).await {
        Ok(call) => call,
        Err((status, error)) => {
            // A web page or another user of the machine can cause these.
            if proxy.shared.log.allows("a request was refused") {
                failures::log(&proxy.name, &error);
            }
            (proxy.shared.metrics).count_call(&proxy.name, Some(&error), began.elapsed());
            return failures::with_status(&error, status);
        }
    };
    let ((outlet, response), calls) = (Outlet::new(), proxy.shared.calls.clone());
    let stream = proxy.client.stream_sealed_task(task);
    calls.spawn(
        Exchange {
            proxy,
            asked,
            stream,
            items: VecDeque::new(),
            outlet,
            began,
            bytes_left: None,
            has_ended: false,
        }
        .run(),
    );
    response.await
}

impl Exchange {
    async fn run(mut self) {
        match self.relay().await {
            Ok(()) => self.outlet.finish(),
            Err(Stop::Failed(error)) => {
                self.end(Some(&error)).await;
                failures::log(&self.proxy.name, &error);
                // If the response has begun, it stays unfinished, so the connection breaks.
                if !self.outlet.has_answered() {
                    (self.outlet)
                        .respond(failures::response_to(&error, self.asked.message.as_ref()));
                }
            }
            Err(Stop::Withheld(sentence)) => {
                self.outlet.respond(failures::withheld(sentence));
                self.leave().await;
            }
            Err(Stop::ClientLeft) => self.leave().await,
        }
    }

    async fn relay(&mut self) -> Result<(), Stop> {
        let (response, author) = unless_closed(&mut self.outlet, self.stream.response()).await?;
        let head = Head { response, author };
        let (status, is_events) = (head.response.status, has_events(&head.response.headers));
        self.bytes_left = head.body_length(&self.asked);
        // A stream of events may be quiet at first, and its client waits for the headers.
        let watch = (self.asked.watch.take())
            .filter(|watch| status < 300 && (watch.is_expected() || !is_events));

        if self.bytes_left == Some(0) {
            // The client takes these headers for the whole response.
            while self.next_piece().await?.is_some() {}
            let is_stale =
                self.asked.method == "HEAD" && watch.is_some_and(|watch| watch.is_expected());
            let change = if is_stale {
                Change::Bytes
            } else {
                Change::None
            };
            self.begin(head, change)
        } else if let Some(watch) = watch {
            self.relay_watched(head, watch).await
        } else if is_events && self.asked.method == "GET" {
            self.begin(head, Change::Bytes)?;
            let mut endpoint = EndpointWatch::new(self.asked.places.clone());
            while let Some(piece) = self.next_piece().await? {
                self.write(endpoint.read(Some(&piece))).await?;
            }
            self.write(endpoint.read(None)).await
        } else {
            self.begin(head, Change::None)?;
            self.relay_rest().await
        }
    }

    async fn relay_watched(&mut self, head: Head, watch: DocumentWatch) -> Result<(), Stop> {
        let mut lookout = Lookout::new(watch, &head.response.headers);
        let (change, start) = loop {
            match lookout.read(self.next_piece().await?.as_deref()) {
                None => {}
                Some(Sighting::Other(bytes)) => break (Change::None, bytes),
                Some(Sighting::Rewritten(bytes)) => break (Change::BytesAndCoding, bytes),
                Some(Sighting::Unusable(sentence)) => return Err(Stop::Withheld(sentence)),
            }
        };
        self.begin(head, change)?;
        self.write(start).await?;
        self.relay_rest().await
    }

    async fn relay_rest(&mut self) -> Result<(), Stop> {
        while let Some(piece) = self.next_piece().await? {
            self.write(piece).await?;
        }
        Ok(())
    }

    /// The call ends before a body's last byte leaves, so that the client can count on its receipt.
    async fn next_piece(&mut self) -> Result<Option<Vec<u8>>, Stop> {
        if self.items.is_empty() {
            self.items = self.next_items().await?.unwrap_or_default().into();
        }
        let mut piece = self.items.pop_front();
        while let Some(piece) = &mut piece
            && let Some(item) =
                (self.items).pop_front_if(|item| piece.len() + item.len() <= JOINED_BYTES)
        {
            piece.extend(item);
        }
        if let Some((left, piece)) = self.bytes_left.as_mut().zip(piece.as_ref()) {
            *left = left.saturating_sub(piece.len() as u64);
        }
        if piece.is_none() || self.bytes_left == Some(0) {
            while self.next_items().await?.is_some() {}
            self.end(None).await;
        }
        Ok(piece)
    }

    async fn next_items(&mut self) -> Result<Option<Vec<Vec<u8>>>, Stop> {
        unless_closed(&mut self.outlet, self.stream.next_items()).await
    }

    fn begin(&mut self, head: Head, change: Change) -> Result<(), Stop> {
        let head = head.for_client(change, &self.asked, &self.proxy.logins);
        let sentence = "the response has too many headers";
        self.outlet
            .begin(head.ok_or_else(|| Stop::Withheld(sentence.into()))?);
        Ok(())
    }

    async fn write(&mut self, piece: Vec<u8>) -> Result<(), Stop> {
        let is_written = piece.is_empty() || self.outlet.write(piece).await;
        is_written.then_some(()).ok_or(Stop::ClientLeft)
    }

    async fn leave(&mut self) {
        if self.proxy.folder.is_some() && self.outlet.has_answered() {
            // SDKs leave a stream of events at its last one, just before its receipt comes.
            let rest = async { while let Ok(Some(_)) = self.stream.next_items().await {} };
            _ = timeout(constants().receipt_wait.0, rest).await;
        }
        let failure = self
            .stream
            .accepted()
            .is_none()
            .then(|| self.stream.cancel());
        self.end(failure.as_ref()).await;
    }

    /// Counts the call, and saves its receipt.
    async fn end(&mut self, failure: Option<&CallError>) {
        if std::mem::replace(&mut self.has_ended, true) {
            return;
        }
        let Proxy {
            name,
            shared,
            folder,
            ..
        } = &*self.proxy;
        shared
            .metrics
            .count_call(name, failure, self.began.elapsed());
        let receipt = folder.as_ref().zip(self.stream.receipt());
        if let Some(saving) =
            receipt.and_then(|(folder, receipt)| shared.receipts.save(folder, receipt.clone()))
        {
            // It logs its own failure.
            _ = saving.await;
        }
    }
}

async fn unless_closed<T>(
    outlet: &mut Outlet,
    read: impl Future<Output = Result<T, CallError>>,
) -> Result<T, Stop> {
    tokio::select! {
        biased;
        result = read => result.map_err(Stop::Failed),
        () = outlet.closed() => Err(Stop::ClientLeft),
    }
}
