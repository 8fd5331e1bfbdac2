//! The rest of an admitted request: its payload, its final chunk, and the end of its body.

use std::time::Duration;

use zeroize::Zeroizing;

use super::authentication::Terms;
use super::opening::RequestReader;
use crate::callee::Settings;
use crate::callee::body::{Body, Stop};
use crate::callee::budget::{Reservation, Size};
use crate::callee::denial::{self, Denial};
use crate::credential::Chain;
use crate::crypto;
use crate::sealed::records::{Event, Kind};

pub(super) struct Upload {
    records: RequestReader,
    head_bytes: u64,
    /// What the head promised, until the payload has arrived.
    expected_sha256: Option<[u8; 32]>,
    pub(super) room: Option<Reservation>,
    pub(super) payload: Option<Zeroizing<Vec<u8>>>,
    has_final_chunk: bool,
}

impl Upload {
    pub(super) fn new(records: RequestReader, terms: &Terms) -> Self {
        Self {
            records,
            head_bytes: terms.head_bytes,
            expected_sha256: terms.payload_sha256,
            room: None,
            payload: None,
            has_final_chunk: false,
        }
    }

    /// Reads what has arrived, and gives the time for the next read. `None` once the request is
    /// whole, and its body has ended with nothing after it.
    pub(super) fn read(
        &mut self,
        body: &mut Body,
        chain: &Chain,
        settings: &Settings,
    ) -> Result<Option<Duration>, Denial> {
        let limit = settings.options.sealed.max_body_bytes();
        while let Some(event) =
            (body.read(limit, |input| self.records.next(input))).map_err(|_| damaged())?
        {
            match event {
                Event::ChunkOpened => body.restart_read_timeout(settings),
                Event::Begin(Kind::Data, length) if self.expected_sha256.is_some() => {
                    self.reserve(length as u64, chain, settings)?;
                }
                Event::Record(_, payload) => self.take_payload(payload.into())?,
                Event::End if self.expected_sha256.is_none() => {
                    if self.room.is_none() {
                        self.reserve(0, chain, settings)?;
                    }
                    body.restart_read_timeout(settings);
                    self.has_final_chunk = true;
                }
                Event::Begin(..) | Event::End => return Err(wrong_payload()),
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

    fn reserve(&mut self, bytes: u64, chain: &Chain, settings: &Settings) -> Result<(), Denial> {
        let largest = settings.options.sealed.max_payload_bytes;
        if bytes > largest {
            return Err(too_large());
        }
        let size = Size {
            payload: bytes,
            rest: self.head_bytes,
        };
        self.room = Some(settings.budget.reserve(chain, &size, Some(largest))?);
        Ok(())
    }

    fn take_payload(&mut self, payload: Zeroizing<Vec<u8>>) -> Result<(), Denial> {
        if self.expected_sha256.take() != Some(crypto::sha256(&payload)) {
            return Err(wrong_payload());
        }
        self.payload = Some(payload);
        Ok(())
    }
}

fn damaged() -> Denial {
    denial::SEALED_CHANNEL_ERROR_400.because("the request is damaged after its proof")
}

fn wrong_payload() -> Denial {
    denial::SEALED_CHANNEL_ERROR_400
        .because("what follows the proof is not the payload that the head names")
}

fn too_large() -> Denial {
    denial::PAYLOAD_TOO_LARGE.because("the payload is larger than this agent takes")
}
