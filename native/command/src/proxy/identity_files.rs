//! A key and a chain that are read again when they change, so that a renewed chain needs no signal.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ca2a_response::Identity;
use ca2a_response_tokio::lock;

use crate::client_options::read_identity;
use crate::failure::Result;
use crate::sidecar::file_watch::Version;

pub(super) struct IdentityFiles {
    key: PathBuf,
    chain: PathBuf,
    last: Mutex<Reading>,
}

struct Reading {
    /// The last one that was good.
    identity: Identity,
    versions: Option<(Version, Version)>,
    complaint: Option<String>,
}

impl IdentityFiles {
    pub(super) fn read(key: &Path, chain: &Path) -> Result<Self> {
        let versions = Version::of(key).zip(Version::of(chain));
        let reading = Reading {
            identity: read_identity(key, chain)?,
            versions,
            complaint: None,
        };
        Ok(Self {
            key: key.into(),
            chain: chain.into(),
            last: Mutex::new(reading),
        })
    }

    pub(super) fn current(&self) -> Identity {
        let versions = Version::of(&self.key).zip(Version::of(&self.chain));
        let mut last = lock(&self.last);
        let is_unchanged = versions.is_some() && versions == last.versions;
        // A pipe cannot be read twice, and an operator may delete a key once it has been read.
        if !is_unchanged && self.key.is_file() && self.chain.is_file() {
            last.versions = versions;
            match read_identity(&self.key, &self.chain) {
                Ok(identity) => (last.identity, last.complaint) = (identity, None),
                Err(failure) if last.complaint.as_ref() == Some(&failure.sentence) => {}
                Err(failure) => {
                    tracing::warn!(
                        "the old key and chain stay, since the new ones are bad: {failure}"
                    );
                    last.complaint = Some(failure.sentence);
                }
            }
        }
        last.identity.clone()
    }
}
