//! Writing a sealed reply: the handler's output as it comes, then the verdict.

use std::time::Duration;

use super::notary::Notary;
use crate::callee::denial::{self, Denial};
use crate::callee::journal::Journal;
use crate::crypto;
use crate::failure::InvalidInput;
use crate::json::Value;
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
    /// Present once a task that asked for a receipt has started.
    pub(super) notary: Option<Notary>,
    /// The status of the HTTP response that has been written.
    pub(super) http_status: Option<u16>,
}

/// A record that is on its way out.
pub(super) struct Outgoing {
    /// Empty once it has been written.
    header: Vec<u8>,
    content: Vec<u8>,
    written: usize,
    part: Part,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Item,
    /// An HTTP response's line and headers, with its status.
    Response(u16),
    /// Each write is an item of its own, so that none is over the caller's limit.
    HttpBody,
    Padding,
}

impl Outgoing {
    /// `None` if it has 4 GiB or more.
    pub(super) fn item(content: Vec<u8>) -> Option<Self> {
        Some(Self::new(Part::Item, Kind::Data.header(&content)?, content))
    }

    /// `None` if the headers are too long for a record.
    pub(super) fn http_head(response: &InnerResponse) -> Option<Self> {
        let content = response.to_json().into_bytes();
        let header = Kind::Http.header(&content)?;
        Some(Self::new(Part::Response(response.status), header, content))
    }

    /// `None` if there is no content.
    pub(super) fn http_body(content: Vec<u8>) -> Option<Self> {
        (!content.is_empty()).then(|| Self::new(Part::HttpBody, Vec::new(), content))
    }

    pub(super) fn padding() -> Self {
        Self::new(Part::Padding, Vec::new(), vec![0; PADDING_UNIT])
    }

    fn new(part: Part, header: Vec<u8>, content: Vec<u8>) -> Self {
        Self {
            header,
            content,
            written: 0,
            part,
        }
    }

    /// Whether a verdict could follow what has been written of it.
    pub(super) fn can_be_left(&self) -> bool {
        self.written == 0 || self.part == Part::HttpBody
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
            notary: None,
            http_status: None,
        })
    }

    /// The next bytes of the body, from `record`.
    pub(super) fn write_some(&mut self, record: &mut Outgoing) -> Vec<u8> {
        let end = record.content.len().min(record.written + WRITE_BYTES);
        let piece = &record.content[record.written..end];
        self.note(record, piece);
        if record.part == Part::HttpBody {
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

    /// A receipt commits to exactly what was written, even if a denial cuts the output short.
    fn note(&mut self, record: &Outgoing, piece: &[u8]) {
        if let Part::Response(status) = record.part {
            self.http_status = Some(status);
        }
        match (&mut self.notary, record.part) {
            (None, _) | (_, Part::Padding) => {}
            (Some(notary), Part::Item | Part::HttpBody) => notary.transcript.add_output(piece),
            (Some(notary), Part::Response(status)) => {
                notary.transcript.add_response(status, &record.content);
            }
        }
    }

    /// Refuses a body that would leave its receipt no room in the verdict.
    pub(super) fn check_room(&self, body: &ReplyBody<'_>) -> Result<(), Denial> {
        // Only the code in a receipt's claims can be long, and base64 makes it a third longer.
        let code = Value::of_canonical(&body.text)
            .member("error")
            .and_then(|e| e.member("code"));
        let receipt_bytes = 2 * code.map_or(0, |code| code.text().len()) + 2048;
        if self.notary.is_some() && body.text.len() + receipt_bytes > Kind::Verdict.max_bytes() {
            return Err(denial::unusable_result(
                "the reply's body leaves no room for its receipt",
            ));
        }
        Ok(())
    }

    /// The last bytes of the body: these short records, the verdict and the final chunk.
    pub(super) fn finish(
        mut self,
        records: impl IntoIterator<Item = Outgoing>,
        body: &ReplyBody<'_>,
        journal: &mut Journal,
    ) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        for mut record in records {
            out.extend(self.write_some(&mut record));
        }
        journal.record.http_status = self.http_status;
        journal.receipt = self.notary.map(|notary| notary.sign(body));
        let jws = journal.receipt.as_ref().map(|receipt| &*receipt.jws);
        let verdict = verdict::write(&self.request_sha256, body, jws).into_bytes();
        self.chunks
            .write(&Kind::Verdict.header(&verdict)?, &mut out);
        self.chunks.write(&verdict, &mut out);
        self.chunks.finish(&mut out);
        Some(out)
    }
}
