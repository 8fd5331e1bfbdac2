use std::path::{Path, PathBuf};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Evidence that other people captured from hardware, which is kept beside the repository.
pub struct Captured(PathBuf);

impl Captured {
    pub fn open() -> Option<Self> {
        let folder = repository().join("../shared/data");
        if !folder.is_dir() {
            eprintln!("skipped: the captured evidence is absent");
            return None;
        }
        Some(Self(folder))
    }

    pub fn read(&self, path: &str) -> Vec<u8> {
        std::fs::read(self.0.join(path)).unwrap()
    }
}
