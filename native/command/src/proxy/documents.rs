//! Looking for a card or OAuth's metadata in a body that the app may have compressed unasked.

use std::io::Read;
use std::mem;

use brotli_decompressor::BrotliDecoderParameter::BROTLI_DECODER_PARAM_LARGE_WINDOW;
use ca2a_response::MAX_MESSAGE_BYTES;
use ca2a_response::bridge::relay::{DocumentWatch, Sighting};
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

use crate::sidecar::messages::Headers;

const MAX_CODINGS: usize = 4;
/// Just enough to show that a document is too long.
const READ_LIMIT: usize = MAX_MESSAGE_BYTES + 1;

pub(super) struct Lookout {
    watch: DocumentWatch,
    /// In the order in which they were applied.
    codings: Vec<String>,
    compressed: Vec<u8>,
    /// Each look decodes from the start, so the next waits for twice as many bytes.
    next_look: usize,
}

impl Lookout {
    pub(super) fn new(watch: DocumentWatch, headers: &Headers) -> Self {
        let values = headers
            .iter()
            .filter(|(name, _)| name == "content-encoding");
        let names = values
            .flat_map(|(_, names)| names.split(','))
            .map(|name| name.trim().to_lowercase());
        let codings = names
            .filter(|name| name != "identity" && !name.is_empty())
            .collect();
        Self {
            watch,
            codings,
            compressed: Vec::new(),
            next_look: 0,
        }
    }

    /// As [`DocumentWatch::read`]. A rewritten document is whole, and no longer compressed.
    pub(super) fn read(&mut self, piece: Option<&[u8]>) -> Option<Sighting> {
        if self.codings.is_empty() {
            return self.watch.read(piece);
        }
        self.compressed.extend(piece.unwrap_or_default());
        let is_all = piece.is_none() || self.compressed.len() >= READ_LIMIT;
        if !is_all && self.compressed.len() < self.next_look {
            return None;
        }
        self.next_look = 2 * self.compressed.len();
        let (mut watch, plain) = (self.watch.clone(), self.decoded());
        let sighting = watch
            .read(Some(&plain))
            .or_else(|| is_all.then(|| watch.read(None))?);
        match sighting? {
            Sighting::Other(_) => Some(Sighting::Other(mem::take(&mut self.compressed))),
            // The rest of the compressed bytes must not follow it.
            Sighting::Rewritten(_) if !is_all => None,
            Sighting::Rewritten(_) if piece.is_some() || plain.len() >= READ_LIMIT => Some(
                Sighting::Unusable("the agent's compressed document is over 1 MiB".into()),
            ),
            sighting => Some(sighting),
        }
    }

    /// As much as the bytes so far give.
    fn decoded(&self) -> Vec<u8> {
        let layers = self.codings.iter().rev().take(MAX_CODINGS);
        layers.fold(self.compressed.clone(), |bytes, coding| {
            decode(coding, &bytes)
        })
    }
}

fn decode(coding: &str, bytes: &[u8]) -> Vec<u8> {
    let decoder: Box<dyn Read + '_> = match coding {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(bytes)),
        // Clients take it with and without the header of zlib's format.
        "deflate" if bytes.first().is_some_and(|first| first & 0x0f == 8) => {
            Box::new(ZlibDecoder::new(bytes))
        }
        "deflate" => Box::new(DeflateDecoder::new(bytes)),
        "br" => {
            let mut decoder = brotli_decompressor::Decompressor::new(bytes, 4096);
            // HTTP has no such windows, with which a hundred bytes could take a gigabyte.
            decoder.set_parameter(BROTLI_DECODER_PARAM_LARGE_WINDOW, 0);
            Box::new(decoder)
        }
        "zstd" => match StreamingDecoder::new(bytes) {
            Ok(decoder) => Box::new(decoder),
            Err(_) => return Vec::new(),
        },
        // Clients pass over a name that they do not know.
        _ => Box::new(bytes),
    };
    let mut plain = Vec::new();
    // Bytes that have yet to arrive are an error too, and what came before them is kept.
    _ = decoder.take(READ_LIMIT as u64).read_to_end(&mut plain);
    plain
}
