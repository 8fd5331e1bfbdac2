//! Undoing a reply's content coding, in pieces of bounded size.

use std::io::{self, BufRead, Read};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use ca2a_response::Fault;
use ca2a_response::bridge::content_coding;
use ca2a_response::bridge::shapes::CodingName;
use flate2::bufread::{GzDecoder, ZlibDecoder};
use http_body::Body;
use hyper::body::Incoming;

const PIECE_BYTES: usize = 64 << 10;

pub(super) struct Decoded {
    body: Incoming,
    decoder: Option<Box<Decoder>>,
}

enum Decoder {
    Gzip(GzDecoder<Arrived>),
    Deflate(ZlibDecoder<Arrived>),
}

/// The bytes that have arrived and are not decoded yet. Until the body ends, reading past them
/// would block.
#[derive(Default)]
struct Arrived {
    bytes: Bytes,
    has_ended: bool,
}

impl Decoded {
    pub fn new(body: Incoming, content_encoding: Option<&str>) -> Self {
        let decoder = match content_encoding.map(content_coding) {
            Some(CodingName::Gzip) => Some(Decoder::Gzip(GzDecoder::new(Arrived::default()))),
            Some(CodingName::Deflate) => {
                Some(Decoder::Deflate(ZlibDecoder::new(Arrived::default())))
            }
            Some(CodingName::Identity) | None => None,
        };
        let decoder = decoder.map(Box::new);
        Self { body, decoder }
    }

    /// The next piece, which may be empty, or `None` at the body's clean end.
    pub fn poll_piece(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Vec<u8>>, Fault>> {
        let Some(decoder) = &mut self.decoder else {
            return poll_raw(&mut self.body, cx).map_ok(|piece| piece.map(Vec::from));
        };
        let mut piece = vec![0; PIECE_BYTES];
        let length = match decoder.read(&mut piece) {
            Ok(0) => return Poll::Ready(Ok(None)),
            Ok(length) => length,
            // The empty piece lets the core check its deadline, however long no output comes.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                match ready!(poll_raw(&mut self.body, cx))? {
                    Some(bytes) => decoder.input().bytes = bytes,
                    None => decoder.input().has_ended = true,
                }
                0
            }
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return Poll::Ready(Err(Fault::Other));
            }
            Err(_) => return Poll::Ready(Err(Fault::Undecodable)),
        };
        piece.truncate(length);
        Poll::Ready(Ok(Some(piece)))
    }
}

fn poll_raw(body: &mut Incoming, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, Fault>> {
    let frame = ready!(Pin::new(body).poll_frame(cx)).transpose();
    // Trailers count as no bytes.
    let piece = frame.map(|frame| frame.map(|frame| frame.into_data().unwrap_or_default()));
    Poll::Ready(piece.map_err(|_| Fault::Other))
}

impl Decoder {
    fn read(&mut self, piece: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Gzip(decoder) => decoder.read(piece),
            Self::Deflate(decoder) => decoder.read(piece),
        }
    }

    fn input(&mut self) -> &mut Arrived {
        match self {
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Deflate(decoder) => decoder.get_mut(),
        }
    }
}

impl Read for Arrived {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

impl BufRead for Arrived {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match self.bytes.is_empty() && !self.has_ended {
            true => Err(io::ErrorKind::WouldBlock.into()),
            false => Ok(&self.bytes),
        }
    }

    fn consume(&mut self, length: usize) {
        self.bytes.advance(length);
    }
}
