//! The options of `call`, and the client and the task that they make.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use ca2a_response::{Chain, Identity, MAX_MESSAGE_BYTES, SigningKey, Task};
use ca2a_response_tokio::Client;

use crate::attest_options::CallerAttestOptions;
use crate::client_options::{self, ConnectionOptions, TrustOptions};
use crate::failure::{Failure, Result};
use crate::receipt_options::ReceiptOptions;
use crate::{files, key_files};

const TASK: &str = "The task";
const SEALED: &str = "A sealed call";

/// The payload is held in memory, so an endless file must be refused.
const MAX_SEALED_PAYLOAD_BYTES: usize = 1 << 30;

/// Send a task to an agent, and authenticate its reply.
///
/// Exit codes: 0 accepted, 3 denied, 4 unauthenticated, 5 lost, 6 not_sent. After 4 or 5 the task may
/// have run. With --sealed, only 0 says that the output was whole.
///
/// A base call lasts at most 300 seconds. A sealed call takes a payload of up to 1 GiB, if the
/// agent does, and no --message-fields. A pipe or a file gets its output as raw bytes, and a
/// terminal gets it escaped. If the reader closes the pipe or a write fails, the call ends as lost.
/// The outcome is the last line on standard error.
///
/// A receipt is saved as DIGEST.json, where DIGEST is the call's `request_sha256`. The file has
/// mode 0600, appears whole, and never replaces another. The folder is made if need be, and its
/// file system must have hard links. If a file cannot be saved there, nothing is sent.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The agent's base URL
    url: String,
    /// What the task asks for
    capability: String,
    /// Your secret key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Your delegation chain
    #[arg(long, value_name = "FILE")]
    chain: PathBuf,
    #[command(flatten)]
    trust: TrustOptions,

    /// What only the agent may read
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true, help_heading = TASK)]
    payload: Option<OsString>,
    /// The same from a file, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "payload", help_heading = TASK)]
    payload_file: Option<PathBuf>,
    /// The provenance record's name [default: a fresh one]
    #[arg(long, value_name = "ID", help_heading = TASK)]
    record_id: Option<String>,
    /// The previous hop's record_hash
    #[arg(long, value_name = "HASH", help_heading = TASK)]
    parent_record_hash: Option<String>,
    /// A JSON object of more A2A message fields
    #[arg(long, value_name = "FILE", help_heading = TASK)]
    message_fields: Option<PathBuf>,

    /// Write private output, and the outcome to standard error
    #[arg(long, help_heading = SEALED)]
    pub(super) sealed: bool,
    /// For each chunk [default: 60s]
    #[arg(long, value_name = "SPAN", help_heading = SEALED)]
    #[arg(value_parser = client_options::timeout, allow_negative_numbers = true)]
    idle_timeout: Option<Duration>,
    /// For each item [default: 64 MiB]
    #[arg(long, value_name = "N", help_heading = SEALED)]
    max_output_bytes: Option<u64>,

    #[command(flatten)]
    pub(super) receipts: ReceiptOptions,
    #[command(flatten)]
    connection: ConnectionOptions,
    #[command(flatten)]
    attest: CallerAttestOptions,
}

impl Arguments {
    pub(super) fn check_profile(&self) -> Result<()> {
        if self.sealed && self.message_fields.is_some() {
            let sentence = "a sealed call has no message fields: use the payload";
            return Err(Failure::invalid(sentence));
        }
        let sealed_options = [
            ("--idle-timeout", self.idle_timeout.is_some()),
            ("--max-output-bytes", self.max_output_bytes.is_some()),
            ("--grant", !self.receipts.grant.is_empty()),
            ("--grant-for", self.receipts.grant_for.is_some()),
            ("--receipts", self.receipts.receipts.is_some()),
        ];
        match sealed_options.iter().find(|(_, is_given)| *is_given) {
            Some((option, _)) if !self.sealed => {
                Err(Failure::invalid(format_args!("{option} needs --sealed")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn client(&self) -> Result<Client> {
        let chain = files::load(&self.chain, Chain::from_json)?;
        let key = key_files::secret("--key", &self.key, SigningKey::parse)?;
        let identity = Identity::new(chain, key)?;
        let mut builder = self.connection.builder(&self.url, self.trust.trust()?)?;
        if let Some(attester) = self.attest.attester()? {
            builder = builder.attester(attester);
        }
        Ok(builder.identity(identity).build()?)
    }

    pub(super) fn task(&self) -> Result<Task> {
        let mut task = Task::new(&self.capability);
        task.payload = match (&self.payload_file, self.sealed) {
            (Some(path), true) => Some(files::read_up_to(path, MAX_SEALED_PAYLOAD_BYTES)?),
            (Some(path), false) => Some(files::read_up_to(path, MAX_MESSAGE_BYTES)?),
            (None, _) => self.payload.clone().map(OsString::into_encoded_bytes),
        };
        if let Some(path) = &self.message_fields {
            let file = files::read(path)?;
            task.message_fields = Some(files::without_mark(&file).into());
        }
        task.record_id = self.record_id.clone();
        task.parent_record_hash = self.parent_record_hash.clone();
        task.timeout = self.connection.timeout;
        task.idle_timeout = self.idle_timeout;
        task.max_output_bytes = self.max_output_bytes;
        self.receipts.apply(&mut task);
        Ok(task)
    }
}
