//! The options with which a caller gives a grant, and keeps receipts.

use std::path::PathBuf;
use std::time::Duration;

use ca2a_response::Task;
use ca2a_response::receipt::Content;
use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};

use crate::failure::{Failure, Result};
use crate::receipt_folder::{OF_CALLER, ReceiptFolder};
use crate::times;

const ALL: &str = "all";

const HEADING: &str = "A sealed call's grant and receipt";

#[derive(Clone, Default, clap::Args)]
pub(crate) struct ReceiptOptions {
    /// Let the agent use this on your behalf; may be repeated
    #[arg(long, value_name = "CAPABILITY", help_heading = HEADING)]
    pub grant: Vec<String>,
    /// How long the grant lasts, such as 15m [default: until the call's timeout]
    #[arg(long, value_name = "SPAN", value_parser = times::span, help_heading = HEADING)]
    pub grant_for: Option<Duration>,
    /// Ask for a receipt, and save it in this folder
    #[arg(long, value_name = "DIR", value_parser = any_path(), help_heading = HEADING)]
    pub receipts: Option<PathBuf>,
    /// Leave a salt out, so that nobody can check or guess that content; may be repeated
    #[arg(long, value_name = "NAME", value_parser = salt_names(), help_heading = HEADING)]
    pub without_salt: Vec<String>,
}

impl ReceiptOptions {
    pub fn apply(&self, task: &mut Task) {
        task.grant = (!self.grant.is_empty()).then(|| self.grant.clone());
        task.grant_lifetime = self.grant_for;
        task.receipt = self.receipts.is_some();
    }

    pub fn folder(&self, keeps_http_records: bool) -> Result<Option<ReceiptFolder>> {
        let is_named = |content: &Content| {
            (self.without_salt.iter()).any(|name| name == ALL || name == content.as_str())
        };
        let left_out = Vec::from_iter(Content::EVERY.into_iter().filter(is_named));
        let needs_folder = |flag| Err(Failure::invalid(format_args!("{flag} needs --receipts")));
        match &self.receipts {
            Some(path) => {
                ReceiptFolder::open(path, OF_CALLER, left_out, keeps_http_records).map(Some)
            }
            None if !left_out.is_empty() => needs_folder("--without-salt"),
            None if keeps_http_records => needs_folder("--save-http-records"),
            None => Ok(None),
        }
    }
}

/// Even an empty one, which the folder refuses as it does any other that it cannot use.
fn any_path() -> impl TypedValueParser<Value = PathBuf> {
    OsStringValueParser::new().map(PathBuf::from)
}

fn salt_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Content::EVERY.map(Content::as_str).into_iter().chain([ALL]))
}
