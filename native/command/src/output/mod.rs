//! What the command prints, and its exit codes.

pub(crate) mod outcome;
pub(crate) mod text;

use std::io::{self, Write};

use serde_json::Value;

use self::text::escaped;
use crate::failure::{Failure, Kind, Naming, Result};

pub(crate) mod exit {
    pub const OK: u8 = 0;
    pub const FAILED: u8 = 1;
    pub const USAGE: u8 = 2;
    pub const INTERRUPTED: u8 = 130;
}

/// A value that is longer than this in JSON is spread over several lines of a table.
const ONE_LINE: usize = 80;

/// Names and values, in the order in which they are printed.
pub(crate) type Fields = Vec<(&'static str, Value)>;

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Output {
    /// Print one line of JSON
    #[arg(long, global = true, overrides_with = "json", help_heading = "Output")]
    pub json: bool,
}

impl Output {
    /// One line of JSON, or a table of the fields that have a value.
    pub fn format(self, fields: &[(&str, Value)]) -> String {
        match self.json {
            true => text::json_object(fields),
            false => table(fields),
        }
    }

    pub fn report(self, fields: &[(&str, Value)]) {
        show(&self.format(fields));
    }

    /// [`deliver`], for fields.
    pub fn deliver(self, fields: &[(&str, Value)]) -> Result<()> {
        deliver(&self.format(fields))
    }

    pub fn report_failure(self, failure: &Failure) {
        if !self.json {
            return show_aside(&format!("ca2a-response: {}", escaped(&failure.sentence)));
        }
        let code = match failure.kind {
            Kind::Reason(reason) => ("reason", reason.as_str().into()),
            Kind::Check(check) => ("check", check.into()),
            Kind::Code(code) => ("code", code.into()),
        };
        self.report(&[("error", failure.sentence.as_str().into()), code]);
    }
}

pub(crate) fn warn(sentence: &str) {
    show_aside(&format!("ca2a-response: warning: {}", escaped(sentence)));
}

/// Prints a line on standard output.
pub(crate) fn show(line: &str) {
    write_line(io::stdout(), line);
}

/// Prints a subcommand's result. Unlike [`show`], it fails if that is lost, as on a full disk.
pub(crate) fn deliver(line: &str) -> Result<()> {
    match io::stdout().write_all(format!("{line}\n").as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.naming("standard output"),
    }
}

/// Prints a line on standard error.
pub(crate) fn show_aside(line: &str) {
    write_line(io::stderr(), line);
}

fn write_line(mut file: impl Write, line: &str) {
    // The reader may have left, as `head` does. The exit code still tells the outcome.
    _ = file.write_all(format!("{line}\n").as_bytes());
}

fn table(fields: &[(&str, Value)]) -> String {
    let present = || fields.iter().filter(|(_, value)| !value.is_null());
    let width = present().map(|(name, _)| name.len() + 2).max().unwrap_or(0);
    let row = |(name, value): &(&str, Value)| {
        let lines = lines(value).join(&format!("\n{:width$}", ""));
        format!("{:width$}{lines}", format!("{name}:"))
    };
    present().map(row).collect::<Vec<_>>().join("\n")
}

fn lines(value: &Value) -> Vec<String> {
    if let Value::String(text) = value {
        return vec![escaped(text)];
    }
    match text::spaced_json(value) {
        line if line.chars().count() <= ONE_LINE => vec![escaped(&line)],
        _ => format!("{value:#}").lines().map(escaped).collect(),
    }
}
