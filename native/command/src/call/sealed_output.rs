//! Writing a sealed call's output to standard output as it comes.

use std::io::{self, IsTerminal, Write};
use std::mem;

use tokio::task;

use crate::output::text::{escaped_unless, is_printable};

/// Raw to a pipe or a file, and escaped to a terminal.
pub(super) struct SealedOutput(Option<Screen>);

#[derive(Default)]
struct Screen {
    /// The start of a character that the next item may complete.
    unfinished: Vec<u8>,
    is_mid_line: bool,
}

impl SealedOutput {
    pub fn new() -> Self {
        Self(io::stdout().is_terminal().then(Screen::default))
    }

    /// On another thread, so that Ctrl-C is heard while a reader takes its time.
    pub async fn write(&mut self, mut items: Vec<Vec<u8>>) -> io::Result<()> {
        if let Some(screen) = &mut self.0 {
            items = vec![screen.text_of(&items.concat()).into()];
        }
        task::spawn_blocking(move || write_now(&items)).await?
    }

    /// Ends a terminal's last line, since the outcome follows there.
    pub fn finish(self) {
        if let Some(screen) = self.0
            && (screen.is_mid_line || !screen.unfinished.is_empty())
        {
            // The outcome is told even if the terminal has gone.
            _ = write_now(&[format!("{}\n", screen.unfinished.escape_ascii()).into()]);
        }
    }
}

impl Screen {
    fn text_of(&mut self, bytes: &[u8]) -> String {
        let bytes = [&mem::take(&mut self.unfinished), bytes].concat();
        let mut text = String::new();
        let mut chunks = bytes.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            text += &escaped_unless(chunk.valid(), |c| {
                matches!(c, '\n' | '\t') || is_printable(c)
            });
            match chunks.peek() {
                Some(_) => text += &chunk.invalid().escape_ascii().to_string(),
                None => self.unfinished = chunk.invalid().into(),
            }
        }
        if !text.is_empty() {
            self.is_mid_line = !text.ends_with('\n');
        }
        text
    }
}

fn write_now(items: &[Vec<u8>]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    items.iter().try_for_each(|item| stdout.write_all(item))?;
    stdout.flush()
}
