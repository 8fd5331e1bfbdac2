//! A message's chunks: `{ length ‖ ciphertext }`, then `0 ‖ tag`. A length is a QUIC varint.

use std::mem;

use zeroize::{Zeroize as _, Zeroizing};

use super::cipher::{Open, Seal, TAG_BYTES};

const MAX_PLAINTEXT_BYTES: usize = 16_384;
/// Only the final chunk has this associated data, so no other can pass for the end.
const FINAL_AAD: &[u8] = b"final";
/// Every chunk that we send holds a multiple of this, which hides the length of a short item.
pub(crate) const PADDING_UNIT: usize = 256;

/// Moves bytes from `input` to `buffer` until that holds `wanted`, and says whether it does.
pub(crate) fn fill(buffer: &mut Vec<u8>, wanted: usize, input: &mut &[u8]) -> bool {
    let missing = wanted.saturating_sub(buffer.len());
    let (taken, rest) = input.split_at(missing.min(input.len()));
    // Room follows what has arrived, and never passes what is wanted.
    if buffer.capacity() - buffer.len() < taken.len() {
        buffer.reserve_exact(buffer.len().max(taken.len()).min(missing));
    }
    buffer.extend_from_slice(taken);
    *input = rest;
    buffer.len() >= wanted
}

/// As [`fill`], but returns the `wanted` bytes, and copies them only if they come in pieces. Clear
/// `buffer` once they have been used.
fn gather<'a, 'input: 'a>(
    buffer: &'a mut Vec<u8>,
    wanted: usize,
    input: &mut &'input [u8],
) -> Option<&'a [u8]> {
    if buffer.is_empty() && input.len() >= wanted {
        return input.split_off(..wanted);
    }
    fill(buffer, wanted, input).then_some(buffer)
}

/// Cuts plaintext into sealed chunks.
pub(crate) struct ChunkWriter<C> {
    cipher: C,
    /// Plaintext that does not fill a chunk yet.
    unsealed: Zeroizing<Vec<u8>>,
}

impl<C: Seal> ChunkWriter<C> {
    pub(crate) fn new(cipher: C) -> Self {
        let unsealed = Zeroizing::default();
        Self { cipher, unsealed }
    }

    /// Appends to `out` every chunk that `plaintext` fills.
    pub(crate) fn write(&mut self, mut plaintext: &[u8], out: &mut Vec<u8>) {
        while let Some(chunk) = gather(&mut self.unsealed, MAX_PLAINTEXT_BYTES, &mut plaintext) {
            push_chunk(&mut self.cipher, chunk, out);
            self.unsealed.clear();
        }
    }

    /// Pads and seals what is left. Call it only between records, where zeros are padding.
    pub(crate) fn flush(&mut self, out: &mut Vec<u8>) {
        if !self.unsealed.is_empty() {
            let padded = self.unsealed.len().next_multiple_of(PADDING_UNIT);
            self.unsealed.resize(padded, 0);
            push_chunk(&mut self.cipher, &self.unsealed, out);
            self.unsealed.clear();
        }
    }

    pub(crate) fn finish(mut self, out: &mut Vec<u8>) {
        self.flush(out);
        out.push(0);
        out.extend(self.cipher.seal(&mut [], FINAL_AAD));
    }

    /// Appends to `out` a whole message, whose plaintext is `start` and then `bulk`. If `bulk` has
    /// the spare room, the result takes its place, so that a large payload is never held twice.
    pub(crate) fn seal_message(
        mut self,
        mut out: Vec<u8>,
        start: &[u8],
        mut bulk: Zeroizing<Vec<u8>>,
    ) -> Vec<u8> {
        let (bulk_bytes, size) = (
            bulk.len(),
            out.len() + sealed_size(start.len() + bulk.len()),
        );
        // Growing would leave a piece of the payload behind, unwiped.
        self.unsealed.reserve_exact(size.min(MAX_PLAINTEXT_BYTES));
        self.write(start, &mut out);
        if bulk.capacity() < size {
            out.reserve_exact(size - out.len());
            self.write(&bulk, &mut out);
            self.finish(&mut out);
            // `Zeroizing` wipes a vector's spare room in bulk, but its contents byte by byte.
            bulk.clear();
            return out;
        }
        // From the very end, the plaintext stays ahead of the ciphertext that grows behind it.
        let (mut message, mut written) = (mem::take(&mut *bulk), 0);
        message.resize(size, 0);
        message.copy_within(..bulk_bytes, size - bulk_bytes);
        for read in (size - bulk_bytes..size).step_by(MAX_PLAINTEXT_BYTES) {
            self.write(
                &message[read..size.min(read + MAX_PLAINTEXT_BYTES)],
                &mut out,
            );
            message[written..][..out.len()].copy_from_slice(&out);
            written += mem::take(&mut out).len();
        }
        self.finish(&mut out);
        message[written..].zeroize();
        message.truncate(written);
        message.extend(out);
        message
    }
}

fn push_chunk(cipher: &mut impl Seal, plaintext: &[u8], out: &mut Vec<u8>) {
    // A padded chunk is too long for a one-byte varint.
    match plaintext.len() + TAG_BYTES {
        length @ ..0x4000 => out.extend((0x4000 | length as u16).to_be_bytes()),
        length => out.extend((0x8000_0000 | length as u32).to_be_bytes()),
    }
    let start = out.len();
    out.extend_from_slice(plaintext);
    let tag = cipher.seal(&mut out[start..], &[]);
    out.extend(tag);
}

/// The most bytes that [`ChunkWriter`] makes of so much plaintext, the final chunk included.
pub(crate) fn sealed_size(plaintext_bytes: usize) -> usize {
    let chunks = plaintext_bytes.div_ceil(MAX_PLAINTEXT_BYTES) + 1;
    plaintext_bytes + PADDING_UNIT + chunks * (size_of::<u32>() + TAG_BYTES)
}

pub(crate) enum Chunk {
    Plaintext(Vec<u8>),
    Final,
}

/// Why a message's chunks are refused.
#[derive(Clone, Copy)]
pub(crate) enum BadChunk {
    Length,
    Tag,
    BytesAfterFinal,
}

/// Opens chunks from bytes that arrive in pieces of any size.
pub(crate) struct ChunkReader<C> {
    pub(crate) cipher: C,
    expecting: Expecting,
    /// The bytes so far of the length, ciphertext or tag that is expected.
    partial: Vec<u8>,
}

#[derive(Clone, Copy)]
enum Expecting {
    Length,
    Ciphertext(usize),
    FinalTag,
    Nothing,
}

impl<C: Open> ChunkReader<C> {
    pub(crate) fn new(cipher: C) -> Self {
        Self {
            cipher,
            expecting: Expecting::Length,
            partial: Vec::new(),
        }
    }

    /// Takes bytes from `input` until a chunk opens. `None` means that they ran out first.
    pub(crate) fn next(&mut self, input: &mut &[u8]) -> Result<Option<Chunk>, BadChunk> {
        loop {
            match self.expecting {
                Expecting::Length => {
                    let Some(length) = self.read_varint(input) else {
                        return Ok(None);
                    };
                    self.expecting = judge_length(length)?;
                }
                Expecting::Ciphertext(length) => {
                    let plaintext = self.open(length, &[], input, Expecting::Length)?;
                    return Ok(plaintext.map(Chunk::Plaintext));
                }
                Expecting::FinalTag => {
                    let opened = self.open(TAG_BYTES, FINAL_AAD, input, Expecting::Nothing)?;
                    return Ok(opened.map(|_| Chunk::Final));
                }
                Expecting::Nothing if input.is_empty() => return Ok(None),
                Expecting::Nothing => return Err(BadChunk::BytesAfterFinal),
            }
        }
    }

    /// The top two bits of the first byte say whether it has 1, 2, 4 or 8 bytes.
    fn read_varint(&mut self, input: &mut &[u8]) -> Option<u64> {
        let first = *self.partial.first().or(input.first())?;
        fill(&mut self.partial, 1 << (first >> 6), input).then(|| {
            let rest = self.partial.drain(..).skip(1);
            rest.fold(u64::from(first & 0x3f), |sum, byte| {
                sum << 8 | u64::from(byte)
            })
        })
    }

    /// Opens a chunk of this length, and then expects `next`. `None` until all of it has arrived.
    fn open(
        &mut self,
        length: usize,
        aad: &[u8],
        input: &mut &[u8],
        next: Expecting,
    ) -> Result<Option<Vec<u8>>, BadChunk> {
        let Some(ciphertext) = gather(&mut self.partial, length, input) else {
            return Ok(None);
        };
        let plaintext = self.cipher.open(ciphertext, aad);
        self.partial.clear();
        self.expecting = next;
        plaintext.map(Some).ok_or(BadChunk::Tag)
    }
}

fn judge_length(length: u64) -> Result<Expecting, BadChunk> {
    const SHORTEST: usize = 1 + TAG_BYTES;
    const LONGEST: usize = MAX_PLAINTEXT_BYTES + TAG_BYTES;
    match length.try_into() {
        Ok(0) => Ok(Expecting::FinalTag),
        Ok(length @ SHORTEST..=LONGEST) => Ok(Expecting::Ciphertext(length)),
        _ => Err(BadChunk::Length),
    }
}
