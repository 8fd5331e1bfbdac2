//! `public-key`

use std::path::{Path, PathBuf};

use ca2a_response::{ChannelKey, SigningKey};

use crate::draft::Draft;
use crate::failure::{Naming, Result};
use crate::files::{self, Readers};
use crate::output::{Fields, Output, deliver, exit, show_aside};
use crate::{key_files, pins};

/// Print the public key of a secret key file
///
/// A channel key also has a signer, the public key of the agent's receipts. It goes to standard
/// error, unless --signer or --json asks for it.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The secret key, in PKCS#8
    file: PathBuf,
    /// It is an agent's channel key, not a signing key
    #[arg(long)]
    channel: bool,
    /// Print a channel key's signer instead
    #[arg(long)]
    signer: bool,
    /// Save a policy that pins a channel key and its signer
    #[arg(long, value_name = "FILE")]
    write_policy: Option<PathBuf>,
    #[command(flatten)]
    public_out: PublicOut,
}

#[derive(clap::Args)]
pub(crate) struct PublicOut {
    /// A new file for the public key
    #[arg(long, value_name = "FILE")]
    public_out: Option<PathBuf>,
}

pub(crate) fn run(arguments: Arguments, output: Output) -> Result<u8> {
    if !(arguments.channel || arguments.signer || arguments.write_policy.is_some()) {
        let key = key_files::secret("public-key", &arguments.file, SigningKey::parse)?;
        Announcement::of_signing_key(&key).make(&arguments.public_out, None, output)?;
        return Ok(exit::OK);
    }
    let key = key_files::secret("public-key", &arguments.file, ChannelKey::parse)?;
    let signer = key.signer_key();
    let policy = pins::policy(key.public_key(), Some(signer));
    let policy = draft_line(arguments.write_policy.as_deref(), &policy).naming("--write-policy")?;

    let mut announcement = Announcement::of_channel_key(&key);
    if arguments.signer {
        announcement.line = signer.to_string();
    }
    announcement.make(&arguments.public_out, policy, output)?;
    if !(arguments.signer || output.json) {
        // Scripts take all of standard output for the key.
        show_aside(&format!("signer: {signer}"));
    }
    Ok(exit::OK)
}

/// What is public about a secret key.
pub(crate) struct Announcement {
    line: String,
    fields: Fields,
}

impl Announcement {
    pub fn of_signing_key(key: &SigningKey) -> Self {
        Self::of(key.public_key().to_string())
    }

    pub fn of_channel_key(key: &ChannelKey) -> Self {
        let mut announcement = Self::of(key.public_key().to_string());
        (announcement.fields).push(("signer", key.signer_key().to_string().into()));
        announcement
    }

    fn of(public_key: String) -> Self {
        Self {
            fields: vec![("public_key", public_key.as_str().into())],
            line: public_key,
        }
    }

    /// Saves and prints it. If it cannot be saved, `companion` goes too: it would stop a second try.
    pub fn make(self, to: &PublicOut, companion: Option<Draft>, output: Output) -> Result<()> {
        let public = draft_line(to.public_out.as_deref(), &self.line).naming("--public-out")?;
        Draft::keep(companion.into_iter().chain(public));
        match output.json {
            true => output.deliver(&self.fields),
            false => deliver(&self.line),
        }
    }
}

fn draft_line(path: Option<&Path>, line: &str) -> Result<Option<Draft>> {
    path.map(|path| files::draft(path, &format!("{line}\n"), Readers::Anyone))
        .transpose()
}
