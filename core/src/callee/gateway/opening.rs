//! The start of an event stream, where MCP's older transport names the session's endpoint.

use std::mem;

/// A stream that names no endpoint within so many bytes is not MCP's.
const MAX_OPENING_BYTES: usize = 4096;

pub(super) struct Opening {
    bytes_left: usize,
    /// The start of a line that may matter, until its end comes.
    held: Vec<u8>,
    /// Whether the start of the current line has been passed on.
    is_mid_line: bool,
    names_endpoint: bool,
}

impl Opening {
    pub(super) fn new() -> Self {
        Self {
            bytes_left: MAX_OPENING_BYTES,
            held: Vec::new(),
            is_mid_line: false,
            names_endpoint: false,
        }
    }

    /// The next bytes of the stream, with what `change` makes of any endpoint's URL in them.
    pub(super) fn rewrite(&mut self, piece: Vec<u8>, change: impl Fn(&str) -> String) -> Vec<u8> {
        if self.bytes_left == 0 {
            return piece;
        }
        let text = [mem::take(&mut self.held), piece].concat();
        let mut rewritten = Vec::with_capacity(text.len());
        let ends_line = |byte: &u8| b"\r\n".contains(byte);
        for line in text.split_inclusive(ends_line) {
            let is_whole = line.last().is_some_and(ends_line);
            let may_matter = !self.is_mid_line
                && line.len() < self.bytes_left
                && (self.names_endpoint || b"event:".iter().zip(line).all(|(a, b)| a == b));
            match (may_matter, is_whole) {
                (true, false) => {
                    self.held = line.into();
                    break;
                }
                (true, true) => rewritten.extend(self.rewrite_line(line, &change)),
                (false, _) => rewritten.extend(line),
            }
            self.is_mid_line = !is_whole;
            self.bytes_left = self.bytes_left.saturating_sub(line.len());
        }
        rewritten
    }

    fn rewrite_line(&mut self, line: &[u8], change: impl Fn(&str) -> String) -> Vec<u8> {
        let (field, end) = line.split_at(line.trim_ascii_end().len());
        if let Some(event) = field.strip_prefix(b"event:") {
            self.names_endpoint = event.trim_ascii() == b"endpoint";
        }
        let Some(data) = (str::from_utf8(field).ok()).and_then(|field| field.strip_prefix("data:"))
        else {
            return line.into();
        };
        self.names_endpoint = false;
        let url = data.trim_ascii_start();
        [
            &field[..field.len() - url.len()],
            change(url).as_bytes(),
            end,
        ]
        .concat()
    }

    /// At the stream's end, the start of a line that never ended.
    pub(super) fn take_held(&mut self) -> Vec<u8> {
        mem::take(&mut self.held)
    }
}
