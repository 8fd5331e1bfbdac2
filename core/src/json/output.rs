//! The canonicalizer's output, which copies nothing until it differs from the input.

use std::borrow::Cow;
use std::ops::Range;

/// The output so far is `written`, followed by the input from `kept_from` to the read position.
pub(super) struct Output<'a> {
    input: &'a str,
    written: String,
    kept_from: usize,
    scratch: String,
}

impl<'a> Output<'a> {
    pub(super) fn new(input: &'a str) -> Self {
        Self {
            input,
            written: String::new(),
            kept_from: 0,
            scratch: String::new(),
        }
    }

    /// Where in the output the input's byte at `position` will stand.
    pub(super) fn offset_of(&self, position: usize) -> usize {
        self.written.len() + position - self.kept_from
    }

    /// Leaves a range of the input out, and returns the place to write its replacement.
    pub(super) fn replace(&mut self, range: Range<usize>) -> &mut String {
        self.flush(range.start);
        self.kept_from = range.end;
        &mut self.written
    }

    /// Makes the output from `offset` up to the input's `position` readable with [`Self::get`].
    pub(super) fn make_contiguous(&mut self, offset: usize, position: usize) {
        if offset < self.written.len() {
            self.flush(position);
        }
    }

    #[inline]
    pub(super) fn get(&self, range: Range<usize>) -> &[u8] {
        match range.start.checked_sub(self.written.len()) {
            Some(skip) => &self.input.as_bytes()[self.kept_from + skip..][..range.len()],
            None => &self.written.as_bytes()[range],
        }
    }

    /// Rewrites the output from `offset` up to the input's `position` as the given parts of it,
    /// with commas between them.
    pub(super) fn reorder(
        &mut self,
        offset: usize,
        position: usize,
        parts: impl Iterator<Item = Range<usize>>,
    ) {
        // Only what is already written has to move aside. The rest is read from the input.
        self.flush(self.kept_from + offset.saturating_sub(self.written.len()));
        self.scratch.clear();
        self.scratch.push_str(&self.written[offset..]);
        self.written.truncate(offset);
        let (moved, kept) = (&self.scratch, &self.input[self.kept_from..position]);
        self.kept_from = position;

        let split = moved.len();
        for part in parts {
            let (start, end) = (part.start - offset, part.end - offset);
            if start < split {
                self.written.push_str(&moved[start..end.min(split)]);
            }
            if end > split {
                self.written
                    .push_str(&kept[start.max(split) - split..end - split]);
            }
            self.written.push(',');
        }
        self.written.pop();
    }

    pub(super) fn finish(mut self) -> Cow<'a, str> {
        if self.kept_from == 0 {
            return Cow::Borrowed(self.input);
        }
        self.flush(self.input.len());
        Cow::Owned(self.written)
    }

    fn flush(&mut self, position: usize) {
        if self.kept_from == 0 {
            self.written.reserve_exact(self.input.len());
        }
        self.written.push_str(&self.input[self.kept_from..position]);
        self.kept_from = position;
    }
}
