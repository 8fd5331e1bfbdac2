//! Reading a sealed reply: `nonce`, then the records `[http] data* verdict`, then the final chunk.

use super::request::Expectation;
use super::witness::{self, Witness};
use crate::failure::{Reason, UnauthenticatedReply};
use crate::outcome::Stage;
use crate::receipt::Receipt;
use crate::response::Judgement;
use crate::sealed::chunks::{BadChunk, fill};
use crate::sealed::cipher::{REPLY_NONCE_BYTES, ReplyCipher};
use crate::sealed::records::{Event, Flaw, Kind, RecordReader};
use crate::sealed::{InnerResponse, verdict};

/// What a plain call charges for each item besides its bytes, so that empty ones are not free.
const ITEM_OVERHEAD_BYTES: u64 = 64;

/// A record up to this size gets its room at once. A longer one must send the bytes to get it.
const TRUSTED_LENGTH: usize = 256 << 10;

/// How many bytes of output are still taken.
pub(super) enum Allowance {
    EachItem(u64),
    InAll(u64),
}

/// Authenticated output that the application has not been given yet.
#[derive(Default)]
pub(super) struct Output {
    pub(super) response: Option<InnerResponse>,
    pub(super) items: Vec<Vec<u8>>,
    /// An acceptance's, if it has one. A denial holds its own.
    pub(super) receipt: Option<Receipt>,
}

/// What a piece of the body brought, besides output.
pub(super) enum Arrival {
    NoWholeChunk,
    Chunks,
    /// The final chunk, which makes this verdict count.
    Verdict(Judgement),
}

pub(super) struct ReplyReader {
    expectation: Expectation,
    allowance: Allowance,
    nonce: Vec<u8>,
    /// Present once the nonce is whole.
    records: Option<RecordReader<ReplyCipher>>,
    last_record: Option<Kind>,
    has_output: bool,
    /// What is still to come of an HTTP response's body, if the response states a length.
    body_left: Option<u64>,
    /// The output that completed that length. Whoever is told the length takes its last byte for
    /// success, so that waits for the verdict.
    withheld: Output,
    verdict: Option<Vec<u8>>,
}

impl ReplyReader {
    pub(super) fn new(expectation: Expectation, allowance: Allowance) -> Self {
        Self {
            expectation,
            allowance,
            nonce: Vec::new(),
            records: None,
            last_record: None,
            has_output: false,
            body_left: None,
            withheld: Output::default(),
            verdict: None,
        }
    }

    /// Reads `input` up to the end of the final chunk, and leaves the rest in it. Output that came
    /// before an error is the peer's own, and stays in `output`.
    pub(super) fn read(
        &mut self,
        input: &mut &[u8],
        output: &mut Output,
    ) -> Result<Arrival, UnauthenticatedReply> {
        let mut arrival = Arrival::NoWholeChunk;
        while let Some(event) = self.next_event(input)? {
            match event {
                Event::ChunkOpened => arrival = Arrival::Chunks,
                Event::Begin(kind, length) => {
                    self.admit_record(kind, length)?;
                    if let (Some(records), ..=TRUSTED_LENGTH) = (&mut self.records, length) {
                        records.make_room();
                    }
                }
                Event::Record(Kind::Http, json) => {
                    let response = read_response(&json)?;
                    self.note(|witness| witness.add_response(response.status, &json));
                    self.body_left = response.body_length(self.expectation.is_for_head);
                    self.outlet(output).response = Some(response);
                }
                // Withheld items count against no limit in a stream, so empty ones must not pile up.
                Event::Record(Kind::Data, item) if item.is_empty() && self.body_left == Some(0) => {
                }
                Event::Record(Kind::Data, item) => {
                    self.note(|witness| witness.transcript.add_output(&item));
                    self.outlet(output).items.push(item);
                }
                Event::Record(_, verdict) => self.verdict = Some(verdict),
                Event::End => {
                    let (mut judgement, receipt) = self.judge()?;
                    match &mut judgement {
                        Ok(_) => {
                            output.append(&mut self.withheld);
                            output.receipt = receipt;
                        }
                        Err(denied) => denied.receipt = receipt,
                    }
                    return Ok(Arrival::Verdict(judgement));
                }
            }
        }
        Ok(arrival)
    }

    fn note(&mut self, write: impl FnOnce(&mut Witness)) {
        if let Some(witness) = &mut self.expectation.witness {
            write(witness);
        }
    }

    fn outlet<'a>(&'a mut self, output: &'a mut Output) -> &'a mut Output {
        match self.body_left {
            Some(0) => &mut self.withheld,
            _ => output,
        }
    }

    fn next_event(&mut self, input: &mut &[u8]) -> Result<Option<Event>, UnauthenticatedReply> {
        if !fill(&mut self.nonce, REPLY_NONCE_BYTES, input) {
            return Ok(None);
        }
        let start = || RecordReader::new(self.expectation.secret.cipher(&self.nonce));
        (self.records.get_or_insert_with(start).next(input)).map_err(refusal)
    }

    /// Judges a record by its header, before any of its content is buffered.
    fn admit_record(&mut self, kind: Kind, length: usize) -> Result<(), UnauthenticatedReply> {
        let is_http = self.expectation.is_http;
        let is_in_order = match (self.last_record.replace(kind), kind) {
            (None, Kind::Http) => is_http,
            (None, Kind::Data) => !is_http,
            (None, Kind::Verdict) | (Some(Kind::Http | Kind::Data), Kind::Data | Kind::Verdict) => {
                true
            }
            _ => false,
        };
        if !is_in_order {
            return Err(malformed("the reply has a record that is out of order"));
        }
        self.has_output |= kind != Kind::Verdict;
        if let (Kind::Data, Some(left)) = (kind, &mut self.body_left) {
            *left = left.checked_sub(length as u64).ok_or_else(|| {
                let cause = "the response's body is longer than its content-length";
                UnauthenticatedReply::new(Reason::MalformedBody, cause)
            })?;
        }
        let cause = match kind {
            Kind::Data if !self.allowance.take(length as u64) => {
                "the reply has more output than this call's limit"
            }
            _ if length > kind.max_bytes() => "the reply has a record that is over its size limit",
            _ => return Ok(()),
        };
        Err(UnauthenticatedReply::new(Reason::TooLarge, cause))
    }

    fn judge(&mut self) -> Result<(Judgement, Option<Receipt>), UnauthenticatedReply> {
        let content = (self.verdict.take()).ok_or_else(|| malformed("the reply has no verdict"))?;
        let (judgement, jws) = verdict::read(&content, self.expectation.authentication.clone())?;
        let cause = match &judgement {
            Ok(_) if self.expectation.is_http && !self.has_output => {
                "the reply accepts an HTTP request, and has no response to it"
            }
            Ok(_) if matches!(self.body_left, Some(1..)) => {
                "the response's body is shorter than its content-length"
            }
            Err(denied) if self.has_output && denied.stage != Some(Stage::Handler) => {
                "the reply has output, and a denial that does not say that the handler started"
            }
            _ => {
                let witness = self.expectation.witness.take();
                let receipt = witness::receipt_of(&judgement, jws.as_deref(), witness)?;
                return Ok((judgement, receipt));
            }
        };
        Err(UnauthenticatedReply::new(Reason::MalformedBody, cause))
    }
}

impl Output {
    fn append(&mut self, later: &mut Self) {
        self.response = self.response.take().or(later.response.take());
        self.items.append(&mut later.items);
    }
}

impl Allowance {
    fn take(&mut self, item_bytes: u64) -> bool {
        match self {
            Self::EachItem(limit) => item_bytes <= *limit,
            Self::InAll(left) => (left.checked_sub(item_bytes + ITEM_OVERHEAD_BYTES))
                .map(|rest| *left = rest)
                .is_some(),
        }
    }
}

fn read_response(json: &[u8]) -> Result<InnerResponse, UnauthenticatedReply> {
    InnerResponse::read(verdict::parse_record(json)?.root())
        .ok_or_else(|| malformed("the reply's HTTP response has a bad status, header or field"))
}

pub(super) fn refusal(flaw: Flaw) -> UnauthenticatedReply {
    match flaw {
        Flaw::Chunk(BadChunk::Tag) => UnauthenticatedReply::new(
            Reason::BadMac,
            "a chunk of the reply does not open: it was altered or moved, or is not the peer's",
        ),
        Flaw::Chunk(BadChunk::Length) => malformed("a chunk of the reply has an impossible length"),
        Flaw::Chunk(BadChunk::BytesAfterFinal) => malformed("the reply goes on after its end"),
        Flaw::UnknownRecord => malformed("the reply has a record of an unknown type"),
        Flaw::EndInsideRecord => malformed("the reply ends in the middle of a record"),
    }
}

fn malformed(cause: &'static str) -> UnauthenticatedReply {
    UnauthenticatedReply::new(Reason::MalformedReply, cause)
}
