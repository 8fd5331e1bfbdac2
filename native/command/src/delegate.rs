//! `delegate`

use std::path::PathBuf;
use std::time::Duration;

use ca2a_response::{Chain, Delegation, SigningKey, VerifyingKey};
use serde_json::{Value, json};

use crate::failure::Result;
use crate::files::{self, Readers};
use crate::output::{Fields, Output, deliver, exit, text, warn};
use crate::{key_files, times};

/// Grant capabilities to a key: start a chain, or extend one
///
/// With neither --not-after nor --valid-for, the credential never expires. --valid-for counts from
/// --not-before, or from now. A time in milliseconds is refused.
///
/// The times that it reports are the whole chain's, which ends as soon as any credential does. It
/// warns, and still grants, if an earlier credential ends first, the end is in the past, or a
/// capability has a comma or a space in it.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The issuer's secret key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The public key that gets it, or its file
    #[arg(long, value_name = "KEY")]
    subject: String,
    /// What it may ask for, separated by spaces
    #[arg(long, required = true, num_args = 1.., value_name = "CAPABILITY")]
    scope: Vec<String>,
    /// The issuer's own chain, unless it is the root
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,
    /// The credential's name [default: a fresh one]
    #[arg(long)]
    id: Option<String>,
    /// Unix seconds or ISO 8601
    #[arg(long, value_name = "TIME", value_parser = times::moment)]
    not_before: Option<u64>,
    /// Unix seconds or ISO 8601
    #[arg(long, value_name = "TIME", value_parser = times::moment)]
    not_after: Option<u64>,
    /// Such as 12h or 30d
    #[arg(long, value_name = "SPAN", value_parser = times::span, conflicts_with = "not_after")]
    valid_for: Option<Duration>,
    /// A new file for the chain [default: print it]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub(crate) fn run(arguments: Arguments, output: Output) -> Result<u8> {
    let now = times::now()?;
    let chain = arguments.sign(now)?;
    warn_of_likely_slips(&chain, now);
    let document = json!({ "chain": text::from_canonical(&chain.to_json())? });
    match &arguments.out {
        Some(path) => {
            let contents = text::indented_json(&document) + "\n";
            files::create(path, &contents, Readers::Anyone)?;
            output.deliver(&describe(&chain))?;
        }
        None if output.json => deliver(&text::json(&document))?,
        None => deliver(&text::indented_json(&document))?,
    }
    Ok(exit::OK)
}

impl Arguments {
    fn sign(&self, now: u64) -> Result<Chain> {
        let key = key_files::secret("--key", &self.key, SigningKey::parse)?;
        let parent = self.chain.as_deref();
        let parent = (parent.map(|path| files::load(path, Chain::from_json))).transpose()?;
        let subject = key_files::public("--subject", &self.subject, VerifyingKey::parse)?;

        let start = self.not_before.unwrap_or(now);
        let end = (self.valid_for).map(|span| start.saturating_add(span.as_secs()));
        let mut delegation = Delegation::new(subject, &self.scope);
        delegation.credential_id = self.id.clone();
        delegation.not_before = self.not_before;
        delegation.not_after = self.not_after.or(end);
        Ok(match parent {
            Some(parent) => parent.extend(&key, delegation)?,
            None => Chain::issue(&key, delegation)?,
        })
    }
}

fn warn_of_likely_slips(chain: &Chain, now: u64) {
    let leaf = chain.leaf();
    for capability in leaf.scope.iter().filter(|name| name.contains([',', ' '])) {
        warn(&format!(
            "--scope '{capability}' is one capability; give several as in: --scope a b"
        ));
    }
    if leaf.not_after.is_some_and(|end| end < now) {
        warn("--not-after is in the past, so the credential has already expired");
    } else if let Some(end) = chain.not_after().filter(|end| Some(*end) != leaf.not_after) {
        let end = times::written(end);
        warn(&format!(
            "the chain ends at {end}, when an earlier credential in it does"
        ));
    }
}

/// The new credential, with the whole chain's times.
fn describe(chain: &Chain) -> Fields {
    let leaf = chain.leaf();
    vec![
        ("credential_id", leaf.credential_id.as_str().into()),
        ("issuer", leaf.issuer.to_string().into()),
        ("subject", leaf.subject.to_string().into()),
        ("scope", Value::from(leaf.scope.as_slice())),
        ("depth", leaf.depth.into()),
        ("parent_id", leaf.parent_id.as_deref().into()),
        ("not_before", chain.not_before().into()),
        ("not_after", chain.not_after().into()),
    ]
}
