//! New files that a failure or Ctrl-C takes away again.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use ca2a_response_tokio::lock;

use crate::files::Readers;

type Unfinished = MutexGuard<'static, BTreeSet<PathBuf>>;

/// The path of every draft. A draft is made, renamed or removed only while this is held.
fn unfinished() -> Unfinished {
    static PATHS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    lock(&PATHS)
}

/// Removes every draft. None can be made or finished while the result is held.
pub(crate) fn abandon_all() -> Unfinished {
    let paths = unfinished();
    for path in paths.iter() {
        _ = fs::remove_file(path);
    }
    paths
}

/// A new file, which is removed unless it is kept or renamed.
#[must_use]
pub(crate) struct Draft {
    path: PathBuf,
    file: File,
    is_finished: bool,
}

impl Draft {
    /// An existing file or link is left as it is.
    pub fn create(path: &Path, readers: Readers) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        if readers == Readers::Owner {
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let mut paths = unfinished();
        let file = options.write(true).create_new(true).open(path)?;
        paths.insert(path.into());
        Ok(Self {
            path: path.into(),
            file,
            is_finished: false,
        })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Returns once the contents are on the disk.
    pub fn holding(mut self, contents: &[u8]) -> io::Result<Self> {
        self.file.write_all(contents)?;
        self.file.sync_all()?;
        Ok(self)
    }

    /// Keeps them in one step, so that Ctrl-C leaves all or none.
    pub fn keep(drafts: impl IntoIterator<Item = Self>) {
        let mut paths = unfinished();
        for mut draft in drafts {
            draft.finish(&mut paths);
        }
    }

    /// Takes the place of `target`.
    pub fn rename(mut self, target: &Path) -> io::Result<()> {
        let mut paths = unfinished();
        fs::rename(&self.path, target).inspect(|()| self.finish(&mut paths))
    }

    fn finish(&mut self, paths: &mut Unfinished) {
        paths.remove(&self.path);
        self.is_finished = true;
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_finished {
            let mut paths = unfinished();
            // Whatever stopped the draft is the error to report.
            _ = fs::remove_file(&self.path);
            self.finish(&mut paths);
        }
    }
}
