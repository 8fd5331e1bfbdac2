//! Writing a sealed reply: the handler's output as it comes, then the verdict.

use std::time::Duration;

use crate::crypto;
use crate::failure::InvalidInput;
use crate::response::ReplyBody;
use crate::sealed::chunks::{ChunkWriter, PADDING_UNIT, sealed_size};
use crate::sealed::cipher::{REPLY_NONCE_BYTES, ReplyCipher, ReplySecret};
use crate::sealed::records::Kind;
use crate::sealed::{InnerResponse, verdict};

/// After this much silence we send padding, so that proxies do not hang up.
pub(super) const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// A long item leaves in writes of this size, so that each has the whole `write_timeout`.
const WRITE_BYTES: usize = 256 << 10;

pub(super) struct ReplyWriter {
    pub(super) nonce: [u8; REPLY_NONCE_BYTES],
    request_sha256: [u8; 32],
    chunks: ChunkWriter<ReplyCipher>,
}

/// A record that is on its way out.
pub(super) struct Outgoing {
    /// Empty once it has been written.
    header: Vec<u8>,
    content: Vec<u8>,
    written: usize,
    /// Whether each write is an item of its own, so that none is over the caller's limit.
    is_http_body: bool,
}

impl Outgoing {
    /// `None` if `content` is too long for its kind of record.
    pub(super) fn record(kind: Kind, content: Vec<u8>) -> Option<Self> {
        Some(Self {
            header: kind.header(&content)?,
            ..Self::bare(content)
        })
    }

    /// `None` unless the response is valid.
    pub(super) fn http_head(response: InnerResponse) -> Option<Self> {
        Self::record(Kind::Http, response.into_json()?.into())
    }

    /// `None` if there is no content.
    pub(super) fn http_body(content: Vec<u8>) -> Option<Self> {
        (!content.is_empty()).then(|| Self {
            is_http_body: true,
            ..Self::bare(content)
        })
    }

    pub(super) fn padding() -> Self {
        Self::bare(vec![0; PADDING_UNIT])
    }

    fn bare(content: Vec<u8>) -> Self {
        Self {
            header: Vec::new(),
            content,
            written: 0,
            is_http_body: false,
        }
    }

    /// Whether a verdict could follow what has been written of it.
    pub(super) fn can_be_left(&self) -> bool {
        self.written == 0 || self.is_http_body
    }

    pub(super) fn is_written(&self) -> bool {
        self.written == self.content.len()
    }
}

impl ReplyWriter {
    pub(super) fn new(
        secret: &ReplySecret,
        request_sha256: [u8; 32],
    ) -> Result<Self, InvalidInput> {
        let nonce = *crypto::random()?;
        Ok(Self {
            chunks: ChunkWriter::new(secret.cipher(&nonce)),
            nonce,
            request_sha256,
        })
    }

    /// The next bytes of the body, from `record`.
    pub(super) fn write_some(&mut self, record: &mut Outgoing) -> Vec<u8> {
        let end = record.content.len().min(record.written + WRITE_BYTES);
        let piece = &record.content[record.written..end];
        if record.is_http_body {
            record.header = Kind::Data.header(piece).unwrap_or_default();
        }
        let mut out = Vec::with_capacity(sealed_size(record.header.len() + piece.len()));
        self.chunks
            .write(&std::mem::take(&mut record.header), &mut out);
        self.chunks.write(piece, &mut out);
        record.written = end;
        if record.is_written() {
            self.chunks.flush(&mut out);
        }
        out
    }

    /// The last bytes of the body: these short records, the verdict and the final chunk.
    pub(super) fn finish(
        mut self,
        records: impl IntoIterator<Item = Outgoing>,
        body: &ReplyBody<'_>,
    ) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        for mut record in records {
            out.extend(self.write_some(&mut record));
        }
        let verdict = verdict::write(&self.request_sha256, body).into_bytes();
        self.chunks
            .write(&Kind::Verdict.header(&verdict)?, &mut out);
        self.chunks.write(&verdict, &mut out);
        self.chunks.finish(&mut out);
        Some(out)
    }
}
