//! The files that are checked against a receipt's commitments.

use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use ca2a_response::audit::Verification;
use ca2a_response::canonicalize;
use ca2a_response::receipt::Content;

use crate::failure::{Failure, Naming, Result};
use crate::files;

const PIECE_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
#[command(next_help_heading = "Contents to check against the first RECEIPT")]
pub(super) struct Contents {
    /// The payload, or an HTTP request's body
    #[arg(long, value_name = "FILE")]
    payload_file: Option<PathBuf>,
    /// An HTTP request's record, from `proxy --save-http-records`
    #[arg(long, value_name = "FILE")]
    request_file: Option<PathBuf>,
    /// The output, or an HTTP response's body
    #[arg(long, value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// An HTTP response's record, likewise
    #[arg(long, value_name = "FILE")]
    response_file: Option<PathBuf>,
    /// The outcome's `body`, in JSON
    #[arg(long, value_name = "FILE")]
    body_file: Option<PathBuf>,
}

impl Contents {
    pub fn given(&self) -> impl Iterator<Item = (Content, &PathBuf)> {
        let options = [
            (Content::Payload, &self.payload_file),
            (Content::Request, &self.request_file),
            (Content::Output, &self.output_file),
            (Content::Response, &self.response_file),
            (Content::Body, &self.body_file),
        ];
        (options.into_iter()).filter_map(|(content, path)| Some((content, path.as_ref()?)))
    }

    pub fn add_to(&self, verification: &mut Verification) -> Result<()> {
        for (content, path) in self.given() {
            if content == Content::Body {
                verification.add_content(content, canonical_body(path)?.as_bytes());
                continue;
            }
            // A content that turns out to be empty is checked too.
            verification.add_content(content, b"");
            let mut file = BufReader::with_capacity(PIECE_BYTES, files::open(path)?);
            io::copy(&mut file, &mut Sink(verification, content)).naming(path.display())?;
        }
        Ok(())
    }
}

/// A receipt names the canonical form, which is not the one that `call` or `jq` prints.
fn canonical_body(path: &Path) -> Result<String> {
    files::load(path, |file| {
        let json = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
        (canonicalize(json).map(String::from))
            .map_err(|error| Failure::new(error.reason().into(), format!("the JSON has {error}")))
    })
}

struct Sink<'a>(&'a mut Verification, Content);

impl Write for Sink<'_> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.0.add_content(self.1, piece);
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
