//! The start of a request, up to its proof. Until that has opened, nothing can be answered in
//! private.

use std::time::Duration;

use crate::callee::body::{Body, Stop};
use crate::callee::denial::{self, Denial};
use crate::callee::keyring::Keyring;
use crate::keys::ChannelKey;
use crate::sealed::chunks::fill;
use crate::sealed::cipher::{PREAMBLE_BYTES, ReplySecret, RequestOpener};
use crate::sealed::head;
use crate::sealed::records::{Event, Kind, RecordReader};

/// The proof must have opened within this much of the body.
const MAX_OPENING_BYTES: u64 = 512 << 10;

pub(super) type RequestReader = RecordReader<RequestOpener>;

#[derive(Default)]
pub(super) struct Opening {
    preamble: Vec<u8>,
    /// Present once the preamble is whole.
    records: Option<RequestReader>,
    head: Option<Vec<u8>>,
}

/// A request whose head and proof have been decrypted. Neither has been checked.
pub(super) struct Opened {
    pub(super) head: Vec<u8>,
    pub(super) proof: [u8; 64],
    pub(super) key: ChannelKey,
    pub(super) request_sha256: [u8; 32],
    pub(super) reply_secret: ReplySecret,
    /// Its next record is the one after the proof.
    pub(super) records: RequestReader,
}

pub(super) enum Progress {
    NeedMore(Box<Opening>, Duration),
    Opened(Box<Opened>),
}

impl Opening {
    /// Reads what has arrived. The error goes back unsigned, since there is no key for a reply.
    pub(super) fn read(
        mut self: Box<Self>,
        body: &mut Body,
        keyring: &Keyring,
    ) -> Result<Progress, Denial> {
        let unopened =
            || denial::BAD_REQUEST.because("the request's proof did not open, or not in time");
        let proof = body.read(MAX_OPENING_BYTES, |input| {
            self.read_to_proof(input, keyring)
        });
        match proof.ok_or_else(|| unopened().of_unknown_handshake())? {
            Some(proof) => Ok(Progress::Opened(Box::new(
                self.finish(proof).ok_or_else(unopened)?,
            ))),
            None => match body.why_stopped() {
                Stop::NeedMore(time) => Ok(Progress::NeedMore(self, time)),
                Stop::Ended | Stop::Broken | Stop::OverLimit => Err(unopened()),
            },
        }
    }

    /// `Some(None)` if `input` runs out before the proof.
    fn read_to_proof(&mut self, input: &mut &[u8], keyring: &Keyring) -> Option<Option<Vec<u8>>> {
        if !fill(&mut self.preamble, PREAMBLE_BYTES, input) {
            return Some(None);
        }
        let records = match &mut self.records {
            Some(records) => records,
            none => none.insert(RecordReader::new(RequestOpener::new(
                &self.preamble,
                keyring.serving(),
            )?)),
        };
        while let Some(event) = records.next(input).ok()? {
            let expected = if self.head.is_none() {
                Kind::Head
            } else {
                Kind::Proof
            };
            match event {
                Event::ChunkOpened => {}
                Event::Begin(kind, length) if kind == expected && length <= kind.max_bytes() => {}
                Event::Record(Kind::Head, head) => self.head = Some(head),
                Event::Record(_, proof) => return Some(Some(proof)),
                Event::Begin(..) | Event::End => return None,
            }
        }
        Some(None)
    }

    fn finish(self, proof: Vec<u8>) -> Option<Opened> {
        let (records, head) = (self.records?, self.head?);
        let opener = &records.chunks.cipher;
        let (key, reply_secret) = opener.chosen()?;
        Some(Opened {
            request_sha256: head::request_sha256(&key.public_key(), opener.preamble, &head),
            proof: proof.try_into().ok()?,
            key: key.clone(),
            head,
            reply_secret,
            records,
        })
    }
}
