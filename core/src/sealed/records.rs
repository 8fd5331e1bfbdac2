//! The records in a message's plaintext: `type ‖ length ‖ content`, with zeros between them as
//! padding. They need not line up with chunks.

use std::mem;

use super::chunks::{BadChunk, Chunk, ChunkReader, fill};
use super::cipher::Open;

const HEADER_BYTES: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Head = 1,
    Proof = 2,
    Data = 3,
    Http = 4,
    Verdict = 5,
}

impl Kind {
    fn from_byte(byte: u8) -> Option<Self> {
        [
            Self::Head,
            Self::Proof,
            Self::Data,
            Self::Http,
            Self::Verdict,
        ]
        .into_iter()
        .find(|kind| *kind as u8 == byte)
    }

    /// The most content that the format allows. A receiver sets a lower limit on data.
    pub(crate) fn max_bytes(self) -> usize {
        match self {
            Self::Head | Self::Http => 256 << 10,
            Self::Proof => 64,
            Self::Data => u32::MAX as usize,
            Self::Verdict => 1 << 20,
        }
    }

    /// What precedes `content` in its record. `None` if it is too long for one.
    pub(crate) fn header(self, content: &[u8]) -> Option<Vec<u8>> {
        let length = (content.len() as u32).to_be_bytes();
        (content.len() <= self.max_bytes()).then(|| [&[self as u8][..], &length].concat())
    }
}

pub(crate) enum Event {
    /// A chunk opened, even if it held only padding.
    ChunkOpened,
    /// A record of this length begins. Judge it now, since reading on buffers its content.
    Begin(Kind, usize),
    Record(Kind, Vec<u8>),
    /// The final chunk opened.
    End,
}

/// Why a message is refused, whatever order its records should have.
#[derive(Clone, Copy)]
pub(crate) enum Flaw {
    Chunk(BadChunk),
    UnknownRecord,
    EndInsideRecord,
}

/// Reads a message's records from ciphertext that arrives in pieces of any size.
pub(crate) struct RecordReader<C> {
    pub(crate) chunks: ChunkReader<C>,
    /// The last chunk that opened, and how much of it has been read.
    plaintext: Vec<u8>,
    position: usize,
    record: PartialRecord,
}

#[derive(Default)]
struct PartialRecord {
    /// The kind and the length, once the header is whole.
    begun: Option<(Kind, usize)>,
    /// What has arrived of the header, or else of the content.
    bytes: Vec<u8>,
}

impl<C: Open> RecordReader<C> {
    pub(crate) fn new(cipher: C) -> Self {
        Self::resume(cipher, Vec::new())
    }

    /// Goes on with a message whose first chunk `cipher` has opened to `plaintext`.
    pub(crate) fn resume(cipher: C, plaintext: Vec<u8>) -> Self {
        Self {
            chunks: ChunkReader::new(cipher),
            plaintext,
            position: 0,
            record: PartialRecord::default(),
        }
    }

    /// Allocates the whole of the record that has just begun, for a receiver that has budgeted it.
    /// Growing would copy it, and wasm never gives back the memory that those copies took.
    pub(crate) fn make_room(&mut self) {
        if let Some((_, length)) = self.record.begun {
            // If this fails, the record still grows as it arrives.
            self.record.bytes.try_reserve_exact(length).ok();
        }
    }

    /// Takes bytes from `input` until something happens. `None` means that they ran out first.
    /// After an error, the reader must not be used again.
    pub(crate) fn next(&mut self, input: &mut &[u8]) -> Result<Option<Event>, Flaw> {
        let mut unread = &self.plaintext[self.position..];
        let event = self.record.next(&mut unread)?;
        self.position = self.plaintext.len() - unread.len();
        if event.is_some() {
            return Ok(event);
        }
        match self.chunks.next(input).map_err(Flaw::Chunk)? {
            None => Ok(None),
            Some(Chunk::Plaintext(plaintext)) => {
                (self.plaintext, self.position) = (plaintext, 0);
                Ok(Some(Event::ChunkOpened))
            }
            Some(Chunk::Final) if self.record.is_empty() => Ok(Some(Event::End)),
            Some(Chunk::Final) => Err(Flaw::EndInsideRecord),
        }
    }
}

impl PartialRecord {
    fn is_empty(&self) -> bool {
        self.begun.is_none() && self.bytes.is_empty()
    }

    fn next(&mut self, plaintext: &mut &[u8]) -> Result<Option<Event>, Flaw> {
        if let Some((kind, length)) = self.begun {
            let is_whole = fill(&mut self.bytes, length, plaintext);
            return Ok(is_whole.then(|| Event::Record(kind, mem::take(self).bytes)));
        }
        if self.bytes.is_empty() {
            let padding = plaintext.iter().take_while(|byte| **byte == 0).count();
            *plaintext = &plaintext[padding..];
        }
        fill(&mut self.bytes, HEADER_BYTES, plaintext);
        let Some((&kind, length)) = self.bytes.split_first() else {
            return Ok(None);
        };
        let kind = Kind::from_byte(kind).ok_or(Flaw::UnknownRecord)?;
        let Ok(length) = length.try_into().map(u32::from_be_bytes) else {
            return Ok(None);
        };
        self.bytes.clear();
        self.begun = Some((kind, length as usize));
        Ok(Some(Event::Begin(kind, length as usize)))
    }
}
