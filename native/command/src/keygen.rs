//! `keygen`

use std::path::PathBuf;

use ca2a_response::{ChannelKey, InvalidInput, SigningKey};

use crate::failure::Result;
use crate::files::{self, Readers};
use crate::key_files::{self, require_secret_name};
use crate::output::{Output, exit};
use crate::public_key::{Announcement, PublicOut};

/// Write a new secret key, and print its public key
///
/// The file is PKCS#8 PEM with mode 0600. An existing file is never overwritten.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Where to write the secret key
    file: PathBuf,
    /// Make an agent's channel key, not a signing key
    #[arg(long)]
    channel: bool,
    /// Take the secret key from this file of 64 hex digits
    #[arg(long, value_name = "OLD")]
    import_hex: Option<PathBuf>,
    #[command(flatten)]
    public_out: PublicOut,
}

pub(crate) fn run(arguments: Arguments, output: Output) -> Result<u8> {
    require_secret_name(&arguments.file)?;
    let (pem, announcement) = if arguments.channel {
        let key = arguments.key(ChannelKey::generate, ChannelKey::import_hex)?;
        (key.to_pem(), Announcement::of_channel_key(&key))
    } else {
        let key = arguments.key(SigningKey::generate, SigningKey::import_hex)?;
        (key.to_pem(), Announcement::of_signing_key(&key))
    };
    let secret = files::draft(&arguments.file, &pem, Readers::Owner)?;
    announcement.make(&arguments.public_out, Some(secret), output)?;
    Ok(exit::OK)
}

impl Arguments {
    fn key<Key>(
        &self,
        generate: fn() -> Result<Key, InvalidInput>,
        import: fn(&[u8]) -> Result<Key, InvalidInput>,
    ) -> Result<Key> {
        let Some(old) = &self.import_hex else {
            return Ok(generate()?);
        };
        key_files::secret("--import-hex", old, import)
    }
}
