//! Telling cheaply that a file has not changed.

use std::fs::{self, Metadata};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// A file can change again within one tick of its timestamps.
const SETTLING_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Version {
    bytes: u64,
    changed: SystemTime,
    inode: u64,
}

impl Version {
    /// `None` if the file must be read to tell, since it is missing or young.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let (changed, inode) = last_change(&metadata)?;
        let is_settled = changed.elapsed().is_ok_and(|age| age > SETTLING_TIME);
        is_settled.then_some(Self {
            bytes: metadata.len(),
            changed,
            inode,
        })
    }
}

/// A program that copies a file may set its time of modification, but not this one.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> Option<(SystemTime, u64)> {
    use std::os::unix::fs::MetadataExt;
    let time = Duration::new(
        metadata.ctime().try_into().ok()?,
        metadata.ctime_nsec().try_into().ok()?,
    );
    Some((SystemTime::UNIX_EPOCH + time, metadata.ino()))
}

#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> Option<(SystemTime, u64)> {
    Some((metadata.modified().ok()?, 0))
}
