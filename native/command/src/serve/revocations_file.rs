//! The snapshot file that `serve` follows.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ca2a_response::callee::Callee;
use ca2a_response::revocation::{MAX_SNAPSHOT_BYTES, Snapshot};
use ca2a_response_tokio::BoxError;
use ca2a_response_tokio::callee::Denial;
use jiff::Timestamp;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use crate::failure::{Failure, Naming, Result};
use crate::files;
use crate::sidecar::file_watch::Version;

pub(super) struct RevocationsFile {
    path: PathBuf,
    last: Arc<Mutex<Reading>>,
}

#[derive(Default)]
struct Reading {
    /// Present if that version was good.
    version: Option<Version>,
    /// The last that were good.
    contents: Vec<u8>,
    complaint: Option<String>,
}

impl RevocationsFile {
    /// The file must be good now.
    pub(super) fn open(path: &Path) -> Result<(Arc<Self>, Snapshot)> {
        if files::is_standard_input(path) {
            return Err(Failure::invalid(
                "--revocations needs a file that can be read again",
            ));
        }
        let (contents, now) = (
            files::read_up_to(path, MAX_SNAPSHOT_BYTES)?,
            Timestamp::now(),
        );
        let snapshot = (Snapshot::default().update(&contents, now.as_second().unsigned_abs()))
            .map_err(Failure::invalid)
            .naming(path.display())?;
        let last = Arc::new(Mutex::new(Reading {
            contents,
            ..Reading::default()
        }));
        Ok((
            Arc::new(Self {
                path: path.into(),
                last,
            }),
            snapshot,
        ))
    }

    /// A file that is missing or damaged may have lost a statement, so it denies every task.
    pub(super) async fn refresh(self: Arc<Self>, callee: Callee) -> Result<(), BoxError> {
        let version = Version::of(&self.path);
        let mut last = Arc::clone(&self.last).lock_owned().await;
        if version.is_some() && version == last.version {
            return Ok(());
        }
        let is_good = spawn_blocking(move || {
            let complaint = self
                .read(&mut last, &callee)
                .err()
                .map(|failure| failure.sentence);
            if let Some(news) = complaint.as_ref().filter(|_| complaint != last.complaint) {
                tracing::warn!("{news}; every task is denied until it is mended");
            }
            (last.version, last.complaint) = (version.filter(|_| complaint.is_none()), complaint);
            last.complaint.is_none()
        });
        // Unlike another error, a denial is not logged again.
        let denial = || Denial::new(503, "REVOCATION_STATUS_UNKNOWN", "no snapshot").into();
        is_good.await?.then_some(()).ok_or_else(denial)
    }

    fn read(&self, last: &mut Reading, callee: &Callee) -> Result<()> {
        let contents = files::read_up_to(&self.path, MAX_SNAPSHOT_BYTES)?;
        if contents != last.contents {
            callee
                .update_revocations(&contents)
                .naming(self.path.display())?;
            last.contents = contents;
        }
        Ok(())
    }
}
