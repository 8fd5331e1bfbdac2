//! The start of a request, up to its proof. Until that has opened, nothing can be answered in
//! private.

use std::time::Duration;

use crate::callee::body::{Body, Stop};
use crate::callee::denial::{self, Denial};
use crate::callee::{Answer, Settings, store};
use crate::keys::ChannelKey;
use crate::sealed::chunks::{Chunk, ChunkReader, fill};
use crate::sealed::cipher::{Open, PREAMBLE_BYTES, Preamble, ReplySecret, RequestOpener};
use crate::sealed::head::Audience;
use crate::sealed::records::{Event, Kind, RecordReader};

/// The proof must have opened within this much of the body.
const MAX_OPENING_BYTES: u64 = 512 << 10;

pub(super) type RequestReader = RecordReader<RequestOpener>;

/// A request whose first chunk has not all arrived.
pub(super) struct Arriving {
    preamble: Vec<u8>,
    chunks: ChunkReader<LeftSealed>,
}

/// Takes the first chunk as it is, since only trying it shows which prekey it is for.
struct LeftSealed;

/// A preamble and a first chunk.
pub(super) struct Start {
    preamble: Preamble,
    chunk: Vec<u8>,
}

/// A request whose prekey is known.
pub(super) struct Unlocked {
    pub(super) key: ChannelKey,
    /// What its head must name.
    pub(super) audience: Audience,
    pub(super) reply_secret: ReplySecret,
    pub(super) records: RequestReader,
    head: Option<Vec<u8>>,
}

/// What a request starts with. Neither part has been checked.
pub(super) struct SignedHead {
    pub(super) head: Vec<u8>,
    pub(super) proof: [u8; 64],
}

pub(super) enum Progress<T> {
    NeedMore(Duration),
    Read(T),
}

impl Open for LeftSealed {
    fn open(&mut self, ciphertext: &[u8], _: &[u8]) -> Option<Vec<u8>> {
        Some(ciphertext.into())
    }
}

impl Arriving {
    pub(super) fn new() -> Self {
        Self {
            preamble: Vec::new(),
            chunks: ChunkReader::new(LeftSealed),
        }
    }

    pub(super) fn read(&mut self, body: &mut Body) -> Result<Progress<Start>, Denial> {
        read_some(body, |input| {
            if !fill(&mut self.preamble, PREAMBLE_BYTES, input) {
                return Some(None);
            }
            let preamble = Preamble::read(&self.preamble)?;
            match self.chunks.next(input).ok()? {
                Some(Chunk::Plaintext(chunk)) => Some(Some(Start { preamble, chunk })),
                Some(Chunk::Final) => None,
                None => Some(None),
            }
        })
    }
}

impl Start {
    /// Tries each prekey that this worker holds for a serving key.
    pub(super) fn unlock(&self, settings: &Settings) -> Option<Box<Unlocked>> {
        let (serving, preamble) = (settings.shared.keyring.serving(), &self.preamble);
        let named = settings.shared.prekeys.named(preamble.key_id);
        named.iter().find_map(|held| {
            let key = serving.iter().find(|key| key.public == held.callee)?;
            let mut opener = RequestOpener::new(preamble, &held.prekey)?;
            let plaintext = opener.open(&self.chunk, &[])?;
            Some(Box::new(Unlocked {
                key: key.clone(),
                audience: Audience {
                    callee: held.callee,
                    signer: held.signer,
                    session: preamble.session(&held.prekey.public),
                },
                reply_secret: opener.reply_secret(preamble),
                records: RecordReader::resume(opener, plaintext),
                head: None,
            }))
        })
    }

    /// Tries again with the periods that the store has, since another worker may have made the terms.
    pub(super) fn unlock_with(
        &self,
        periods: Answer,
        settings: &Settings,
    ) -> Result<Box<Unlocked>, Denial> {
        let periods =
            store::read_periods(periods.into_store_reply()).ok_or_else(store::unavailable)?;
        for key in settings.shared.keyring.serving() {
            for period in &periods {
                settings.shared.prekeys.hold(period, &key, settings);
            }
        }
        (self.unlock(settings)).ok_or_else(|| unopened().of_unknown_handshake())
    }
}

impl Unlocked {
    /// Once this has read the proof, the next record is the one after it.
    pub(super) fn read(&mut self, body: &mut Body) -> Result<Progress<SignedHead>, Denial> {
        read_some(body, |input| {
            while let Some(event) = self.records.next(input).ok()? {
                let expected = self.head.as_ref().map_or(Kind::Head, |_| Kind::Proof);
                match event {
                    Event::ChunkOpened => {}
                    Event::Begin(kind, length)
                        if kind == expected && length <= kind.max_bytes() => {}
                    Event::Record(Kind::Head, head) => self.head = Some(head),
                    Event::Record(_, proof) => {
                        let (head, proof) = (self.head.take()?, proof.try_into().ok()?);
                        return Some(Some(SignedHead { head, proof }));
                    }
                    Event::Begin(..) | Event::End => return None,
                }
            }
            Some(None)
        })
    }
}

/// `take` gives `None` for bad bytes, and `Some(None)` if they run out first. The error goes back
/// unsigned, since no reply can be sealed yet.
fn read_some<T>(
    body: &mut Body,
    take: impl FnOnce(&mut &[u8]) -> Option<Option<T>>,
) -> Result<Progress<T>, Denial> {
    match body.read(MAX_OPENING_BYTES, take).ok_or_else(unopened)? {
        Some(read) => Ok(Progress::Read(read)),
        None => match body.why_stopped() {
            Stop::NeedMore(time) => Ok(Progress::NeedMore(time)),
            Stop::Ended | Stop::Broken | Stop::OverLimit => Err(unopened()),
        },
    }
}

fn unopened() -> Denial {
    denial::BAD_REQUEST.because("the request's proof did not open, or not in time")
}
