//! The folder in which `call`, `proxy` and `serve` save receipts.

use std::fs::{self, DirBuilder};
use std::io;
use std::path::{Path, PathBuf};

use ca2a_response::receipt::{Content, Receipt};

use crate::failure::{Failure, Naming, Result};
use crate::files::{self, Readers};

// The two ends' copies of one receipt differ in their salts, and may share a folder.
pub(crate) const OF_CALLER: &str = ".json";
pub(crate) const OF_CALLEE: &str = ".callee.json";

pub(crate) struct ReceiptFolder {
    path: PathBuf,
    suffix: &'static str,
    without_salts: Vec<Content>,
    keeps_http_records: bool,
}

impl ReceiptFolder {
    /// Makes the folder if need be, and refuses one in which a receipt could not be saved.
    pub fn open(
        path: &Path,
        suffix: &'static str,
        without_salts: Vec<Content>,
        keeps_http_records: bool,
    ) -> Result<Self> {
        if path.as_os_str().is_empty() || files::is_standard_input(path) {
            return Err(Failure::invalid("--receipts: name a folder"));
        }
        let folder = Self {
            path: path.into(),
            suffix,
            without_salts,
            keeps_http_records,
        };
        (folder.make_and_try()).naming(format_args!("--receipts: {}", path.display()))?;
        Ok(folder)
    }

    /// Waits for the disk, and returns the file's path.
    pub fn save(&self, receipt: &Receipt) -> Result<PathBuf> {
        let receipt = receipt.clone().without_salts(&self.without_salts);
        let digest = hex::encode(receipt.request_sha256());
        let save = |what: &str, suffix: &str, contents: &[u8]| {
            let folder = self.path.display();
            (self.publish(&format!("{digest}{suffix}"), contents)).naming(format_args!(
                "cannot save the {what} of {digest} in {folder}"
            ))
        };
        let path = save(
            "receipt",
            self.suffix,
            (receipt.to_json() + "\n").as_bytes(),
        )?;
        if self.keeps_http_records {
            // Without its salt, a record could not be checked.
            for content in receipt.salts() {
                if let Some(record) = receipt.http_record(content) {
                    save(content.as_str(), &format!(".{}", content.as_str()), record)?;
                }
            }
        }
        Ok(path)
    }

    fn make_and_try(&self) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        match builder.recursive(true).create(&self.path) {
            // If it is a file, the trial says so more clearly.
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => fs::remove_file(self.publish(&hidden_name()?, b"a trial")?),
        }
    }

    /// The file appears whole. Unlike a rename, a link never replaces another file.
    fn publish(&self, name: &str, contents: &[u8]) -> io::Result<PathBuf> {
        let (path, draft) = (self.path.join(name), self.path.join(hidden_name()?));
        files::write_new(&draft, contents, Readers::Owner)?;
        let linked = fs::hard_link(&draft, &path);
        linked.and(fs::remove_file(draft)).map(|()| path)
    }
}

fn hidden_name() -> io::Result<String> {
    let random = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!(".{random:016x}.tmp"))
}
