//! The files that the command reads and writes. Each failure names one.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use ca2a_response::{MAX_MESSAGE_BYTES, Reason};
use zeroize::Zeroizing;

use crate::draft::Draft;
use crate::failure::{Failure, Naming, Result};
use crate::key_files::{NOT_A_PATH, has_secret_pem};

/// Who may read a new file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Readers {
    Anyone,
    Owner,
}

pub(crate) fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn open(path: &Path) -> Result<Box<dyn Read>> {
    if is_standard_input(path) {
        return Ok(Box::new(io::stdin()));
    }
    // An error would quote it.
    if has_secret_pem(&path.to_string_lossy()) {
        return Err(Failure::invalid(NOT_A_PATH));
    }
    Ok(Box::new(File::open(path).naming(path.display())?))
}

/// The whole file, or enough of it to show that it is over the limit.
pub(crate) fn read_beyond(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut contents = Vec::new();
    let mut start = open(path)?.take(limit as u64 + 1);
    start.read_to_end(&mut contents).naming(path.display())?;
    Ok(contents)
}

pub(crate) fn read_up_to(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let contents = read_beyond(path, limit)?;
    if contents.len() > limit {
        let sentence = format!(
            "{}: the file has more than {} MiB",
            path.display(),
            limit >> 20
        );
        return Err(Failure::new(Reason::TooLarge, sentence));
    }
    Ok(contents)
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    read_up_to(path, MAX_MESSAGE_BYTES)
}

/// Parses a file, and wipes what was read.
pub(crate) fn load<T, E: Into<Failure>>(
    path: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T, E>,
) -> Result<T> {
    parse(&Zeroizing::new(read(path)?)).naming(path.display())
}

/// Writes a new file, whole or not at all. An existing file or link is left as it is.
pub(crate) fn create(path: &Path, text: &str, readers: Readers) -> Result<()> {
    Draft::keep([draft(path, text, readers)?]);
    Ok(())
}

/// [`create`], for a file that must not stay unless a later step succeeds.
pub(crate) fn draft(path: &Path, text: &str, readers: Readers) -> Result<Draft> {
    if is_standard_input(path) {
        return Err(Failure::invalid(
            "- is not standard output here: name a file",
        ));
    }
    let written = Draft::create(path, readers).and_then(|draft| draft.holding(text.as_bytes()));
    let written = written.map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => {
            Failure::invalid("the file exists, and is never overwritten")
        }
        _ => error.into(),
    });
    written.naming(path.display())
}

/// [`create`], with the system's own errors.
pub(crate) fn write_new(path: &Path, contents: &[u8], readers: Readers) -> io::Result<()> {
    Draft::keep([Draft::create(path, readers)?.holding(contents)?]);
    Ok(())
}

/// Windows starts a text file with a byte order mark.
pub(crate) fn without_mark(file: &[u8]) -> &[u8] {
    file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file)
}
