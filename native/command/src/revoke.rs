//! `revoke`

use std::path::PathBuf;

use ca2a_response::revocation::Statement;
use ca2a_response::{Chain, SigningKey};

use crate::failure::{Failure, Result};
use crate::output::{Fields, Output, exit};
use crate::snapshot_file::{IfMissing, SnapshotFile};
use crate::{files, key_files, times};

/// Withdraw a credential, in a snapshot of revocations
///
/// The snapshot keeps all its statements, and its time becomes now. Only --create makes a new one.
///
/// Without --create a missing file is an error, because an empty list would let every revoked
/// caller back in. A damaged snapshot is refused, and left as it is. --refresh mends a time that is
/// in milliseconds or over five minutes ahead, which agents refuse.
///
/// The new snapshot is written to FILE.lock and then renamed, so a reader never sees half of one,
/// and two commands at once take turns. Ctrl-C removes the lock file. If a command is killed in
/// another way, delete the one that it leaves.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The snapshot to extend
    #[arg(long, value_name = "FILE")]
    revocations: PathBuf,
    /// A chain that has the credential
    #[arg(long, value_name = "FILE", required_unless_present_any = ["refresh", "create"])]
    chain: Option<PathBuf>,
    /// Revoke nothing, and only set the time
    #[arg(long, conflicts_with = "chain")]
    refresh: bool,
    /// Start an empty snapshot if the file does not exist
    #[arg(long)]
    create: bool,
    /// The secret key of its issuer, or of an issuer above it
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Which one, the root being 0 [default: the leaf]
    #[arg(long, value_name = "N")]
    hop: Option<usize>,
}

pub(crate) fn run(arguments: Arguments, output: Output) -> Result<u8> {
    let (statement, revoked) = arguments.sign()?.unzip();
    let if_missing = match arguments.create {
        true => IfMissing::Create,
        false => IfMissing::Fail,
    };
    let written = SnapshotFile::at(&arguments.revocations).extend(statement, if_missing)?;
    let mut fields = revoked.unwrap_or_default();
    fields.extend([
        ("as_of", written.snapshot.as_of().into()),
        ("statements", written.snapshot.statements().len().into()),
        ("new_file", written.is_new.into()),
    ]);
    output.deliver(&fields)?;
    Ok(exit::OK)
}

impl Arguments {
    /// The statement to add, if any, and what it revokes.
    fn sign(&self) -> Result<Option<(Statement, Fields)>> {
        let refuse = |sentence| Err(Failure::invalid(sentence));
        let (chain, key) = match (&self.chain, &self.key) {
            (Some(chain), Some(key)) => (chain, key),
            (Some(_), None) => return refuse("--chain needs --key, to sign with"),
            (None, None) if self.hop.is_none() => return Ok(None),
            (None, _) => {
                return refuse(
                    "without --chain nothing is revoked, so there is no use for --key or --hop",
                );
            }
        };
        let chain = files::load(chain, Chain::from_json)?;
        let key = key_files::secret("--key", key, SigningKey::parse)?;
        let hop = self.hop.unwrap_or(chain.credentials().len() - 1);
        // That refuses a hop which the chain does not have.
        let statement = Statement::sign(&chain, hop, &key, times::now()?)?;
        let credential = &chain.credentials()[hop];
        let revoked = vec![
            ("revoked", credential.credential_id.as_str().into()),
            ("subject", credential.subject.to_string().into()),
        ];
        Ok(Some((statement, revoked)))
    }
}
