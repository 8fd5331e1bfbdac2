//! The rest of an admitted request: its HTTP line and headers, its payload, its final chunk, and
//! the end of its body.

use std::time::Duration;

use zeroize::Zeroizing;

use super::opening::RequestReader;
use crate::callee::Settings;
use crate::callee::authenticated::Intent;
use crate::callee::body::{Body, Stop};
use crate::callee::budget::{Reservation, Size};
use crate::callee::denial::{self, Denial};
use crate::json::Document;
use crate::receipt::content::Salts;
use crate::sealed::InnerRequest;
use crate::sealed::head::Commitments;
use crate::sealed::records::{Event, Kind};

/// What a header takes in memory, besides its text.
const BYTES_FOR_A_HEADER: u64 = 80;

pub(super) struct Upload {
    records: RequestReader,
    /// Of the head, and of the HTTP line and headers.
    bytes_besides_payload: u64,
    /// The last record that began, from the proof on.
    last_record: Kind,
    pub(super) room: Option<Reservation>,
    pub(super) http: Option<InnerRequest>,
    /// The content of its record, as it came.
    http_record: Option<Vec<u8>>,
    pub(super) payload: Option<Zeroizing<Vec<u8>>>,
    has_final_chunk: bool,
}

impl Upload {
    /// It takes room from the start, since padding can keep it arriving for minutes.
    pub(super) fn new(
        records: RequestReader,
        head_bytes: u64,
        intent: &Intent,
        settings: &Settings,
    ) -> Result<Self, Denial> {
        let mut upload = Self {
            records,
            bytes_besides_payload: head_bytes,
            last_record: Kind::Proof,
            room: None,
            http: None,
            http_record: None,
            payload: None,
            has_final_chunk: false,
        };
        upload.reserve(0, intent, settings)?;
        Ok(upload)
    }

    /// Reads what has arrived, and gives the time for the next read. `None` once the request is
    /// whole, and its body has ended with nothing after it.
    pub(super) fn read(
        &mut self,
        body: &mut Body,
        intent: &Intent,
        settings: &Settings,
    ) -> Result<Option<Duration>, Denial> {
        let limit = settings.options.sealed.max_body_bytes();
        while let Some(event) =
            (body.read(limit, |input| self.records.next(input))).map_err(|_| damaged())?
        {
            match event {
                Event::ChunkOpened => body.restart_read_timeout(settings),
                Event::Begin(kind, length) => self.admit_record(kind, length, intent, settings)?,
                Event::Record(Kind::Http, json) => {
                    let http = read_http(&json)?;
                    self.bytes_besides_payload += BYTES_FOR_A_HEADER * http.headers.len() as u64;
                    self.reserve(0, intent, settings)?;
                    (self.http, self.http_record) = (Some(http), Some(json));
                }
                Event::Record(_, payload) => self.payload = Some(payload.into()),
                Event::End => {
                    // This refuses a request to a gateway that has no HTTP record.
                    if self.last_record != Kind::Data {
                        self.admit_record(Kind::Data, 0, intent, settings)?;
                    }
                    body.restart_read_timeout(settings);
                    self.has_final_chunk = true;
                }
            }
        }
        match body.why_stopped() {
            Stop::NeedMore(time) => Ok(Some(time)),
            Stop::Ended if self.has_final_chunk => Ok(None),
            Stop::Ended | Stop::Broken => Err(denial::SEALED_CHANNEL_ERROR_400
                .because("the request did not arrive whole in time")),
            Stop::OverLimit => Err(too_large()),
        }
    }

    /// The salts for a receipt, if the whole request is what its head committed to.
    pub(super) fn check_against(&self, commitments: Commitments) -> Result<Salts, Denial> {
        let salts = self.records.chunks.cipher.salts();
        let payload = self.payload.as_deref().map(Vec::as_slice);
        if Commitments::to(payload, self.http_record.as_deref(), &salts) != commitments {
            let why = "the request is not what its head's `receipt` commits to";
            return Err(denial::SEALED_CHANNEL_ERROR_400.because(why));
        }
        Ok(salts)
    }

    /// Judges a record by its header, before any of its content is buffered.
    fn admit_record(
        &mut self,
        kind: Kind,
        length: usize,
        intent: &Intent,
        settings: &Settings,
    ) -> Result<(), Denial> {
        let gateway = settings.options.gateway.as_ref();
        match (
            std::mem::replace(&mut self.last_record, kind),
            kind,
            gateway,
        ) {
            (Kind::Proof, Kind::Http, Some(gateway)) => {
                gateway.check_caller(intent.user, &intent.capability)?;
                if length > kind.max_bytes() {
                    return Err(bad_http());
                }
                self.bytes_besides_payload += length as u64;
                self.reserve(0, intent, settings)
            }
            (Kind::Proof, Kind::Data, None) | (Kind::Http, Kind::Data, _) => {
                self.reserve(length as u64, intent, settings)?;
                self.records.make_room();
                Ok(())
            }
            (Kind::Proof, Kind::Http | Kind::Data, _) => Err(denial::WRONG_KIND_OF_TASK
                .because("the agent takes either HTTP requests or plain tasks, and not this kind")),
            _ => Err(denial::SEALED_CHANNEL_ERROR_400
                .because("the request has a record that is out of order")),
        }
    }

    /// Exchanges its room for enough to hold a payload of so many `bytes`, and all that came before.
    fn reserve(&mut self, bytes: u64, intent: &Intent, settings: &Settings) -> Result<(), Denial> {
        let largest = settings.options.sealed.max_payload_bytes;
        if bytes > largest {
            return Err(too_large());
        }
        let size = Size {
            payload: bytes,
            rest: self.bytes_besides_payload,
        };
        self.room = None;
        self.room = Some((settings.shared.budget).reserve(&intent.chain, &size, Some(largest))?);
        Ok(())
    }
}

fn read_http(json: &[u8]) -> Result<InnerRequest, Denial> {
    (Document::exactly(json).and_then(|document| InnerRequest::read(document.root())))
        .ok_or_else(bad_http)
}

fn bad_http() -> Denial {
    denial::SEALED_CHANNEL_ERROR_400
        .because("the HTTP request has a bad method, target or header, or over 256 KiB of them")
}

fn damaged() -> Denial {
    denial::SEALED_CHANNEL_ERROR_400.because("the request is damaged after its proof")
}

fn too_large() -> Denial {
    denial::PAYLOAD_TOO_LARGE.because("the payload is larger than this agent takes")
}
