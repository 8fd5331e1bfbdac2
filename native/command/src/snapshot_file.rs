//! A snapshot of revocations in a file, which is only ever replaced whole.

use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, iter, thread};

use ca2a_response::Reason;
use ca2a_response::revocation::{MAX_SNAPSHOT_BYTES, Snapshot, Statement};

use crate::draft::Draft;
use crate::failure::{Failure, Naming, Result};
use crate::files::{self, Readers};
use crate::output::text;
use crate::times;

const LOCK_WAIT: Duration = Duration::from_secs(30);
const LOCK_POLL: Duration = Duration::from_millis(50);
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub(crate) struct SnapshotFile<'a> {
    path: &'a Path,
    max_bytes: usize,
    lock_wait: Duration,
}

#[derive(Clone, Copy)]
pub(crate) enum IfMissing {
    Create,
    Fail,
}

#[derive(Debug)]
pub(crate) struct Written {
    pub snapshot: Snapshot,
    pub is_new: bool,
}

impl<'a> SnapshotFile<'a> {
    pub fn at(path: &'a Path) -> Self {
        Self {
            path,
            max_bytes: MAX_SNAPSHOT_BYTES,
            lock_wait: LOCK_WAIT,
        }
    }

    pub fn load(&self) -> Result<Snapshot> {
        Snapshot::from_json(&files::read_up_to(self.path, self.max_bytes)?)
            .naming(self.path.display())
    }

    /// Adds to the file, and dates it now.
    pub fn extend(&self, statement: Option<Statement>, if_missing: IfMissing) -> Result<Written> {
        if files::is_standard_input(self.path) {
            let sentence = "the snapshot must be a file, not standard input";
            return Err(Failure::invalid(sentence));
        }
        let (name, target) = (self.path.display(), behind_links(self.path));
        let draft = self.lock(&target)?;
        let is_new = !target.try_exists().naming(&name)?;
        let held = match (is_new, if_missing) {
            (false, _) => self.load()?,
            (true, IfMissing::Create) => Snapshot::default(),
            (true, IfMissing::Fail) => {
                // An empty list in place of a lost one would let every revoked caller back in.
                let sentence = "no such file; restore it, or start an empty list with --create";
                return Err(Failure::invalid(sentence)).naming(name);
            }
        };
        if !is_new {
            (target.metadata())
                .and_then(|old| copy_access(&old, draft.file()))
                .naming(&name)?;
        }
        // Not the later of the two times, so that this also mends one that lies in the future.
        let statements = held.statements().iter().cloned().chain(statement);
        let snapshot = Snapshot::new(times::now()?, statements)?;
        self.replace(&target, draft, &snapshot).naming(name)?;
        Ok(Written { snapshot, is_new })
    }

    /// The file that will replace `target`. While it exists other writers wait, so that none
    /// overwrites a statement that it has not read.
    fn lock(&self, target: &Path) -> Result<Draft> {
        let lock = target.with_added_extension("lock");
        let started = Instant::now();
        loop {
            match Draft::create(&lock, Readers::Anyone) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => return made.naming(lock.display()),
            }
            if started.elapsed() >= self.lock_wait {
                let sentence =
                    "another command is changing the snapshot; if none is, delete this file";
                return Err(Failure::new(Reason::Timeout, sentence)).naming(lock.display());
            }
            thread::sleep(LOCK_POLL);
        }
    }

    fn replace(&self, target: &Path, draft: Draft, snapshot: &Snapshot) -> Result<()> {
        let contents = text::indented_json(&text::from_canonical(&snapshot.to_json())?) + "\n";
        if contents.len() > self.max_bytes {
            let sentence = format!("it would have more than {} MiB", self.max_bytes >> 20);
            return Err(Failure::new(Reason::TooLarge, sentence));
        }
        Ok(draft.holding(contents.as_bytes())?.rename(target)?)
    }
}

/// Unlike `fs::canonicalize`, this follows a link to a file that does not exist yet.
fn behind_links(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.with_file_name(fs::read_link(link).ok()?));
    let way = iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS + 1);
    way.last().unwrap_or_default()
}

/// An agent that could read the old file must be able to read the new one.
fn copy_access(old: &Metadata, new: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};

        const OTHERS_MAY_READ: u32 = 0o004;
        const GROUP_MAY_READ: u32 = 0o040;

        // Anyone may set a group of their own, and only root may set the user.
        let is_kept = |change: io::Result<()>| match change {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Ok(old.mode() & OTHERS_MAY_READ != 0)
            }
            change => change.map(|()| true),
        };
        if !is_kept(fchown(new, None, Some(old.gid())))? && old.mode() & GROUP_MAY_READ != 0 {
            let sentence = "its group could no longer read it, since you are not in that group";
            return Err(io::Error::other(sentence));
        }
        if !is_kept(fchown(new, Some(old.uid()), None))? {
            crate::output::warn(
                "the snapshot is now yours, so check that its old owner can still read it",
            );
        }
    }
    new.set_permissions(old.permissions())
}

#[cfg(test)]
mod tests {
    use ca2a_response::{Chain, Delegation, SigningKey};

    use super::*;
    use crate::failure::Kind;

    fn statement() -> Option<Statement> {
        let root = SigningKey::generate().unwrap();
        let chain = Chain::issue(&root, Delegation::new(root.public_key(), ["read"])).unwrap();
        Some(Statement::sign(&chain, 0, &root, 1).unwrap())
    }

    #[test]
    fn a_snapshot_that_could_not_be_read_again_is_not_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("revoked.json");
        let mut file = SnapshotFile::at(&path);
        file.extend(statement(), IfMissing::Create).unwrap();
        let before = fs::read(&path).unwrap();

        file.max_bytes = before.len();
        file.extend(None, IfMissing::Fail).unwrap();
        let before = fs::read(&path).unwrap();
        let failure = file.extend(statement(), IfMissing::Fail).unwrap_err();
        assert!(matches!(failure.kind, Kind::Reason(Reason::TooLarge)));
        assert_eq!(fs::read(&path).unwrap(), before);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn another_writers_lock_is_named_and_left() {
        let folder = tempfile::tempdir().unwrap();
        let [path, lock] = ["revoked.json", "revoked.json.lock"].map(|f| folder.path().join(f));
        File::create(&lock).unwrap();
        let mut file = SnapshotFile::at(&path);
        file.lock_wait = Duration::from_millis(100);

        let failure = file.extend(statement(), IfMissing::Create).unwrap_err();
        let start = format!("{}: another command", lock.display());
        assert!(failure.sentence.starts_with(&start), "{failure}");
        assert_eq!((lock.exists(), path.exists()), (true, false));
    }
}
