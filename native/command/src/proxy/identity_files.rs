//! A key and a chain that are read again when they change, so that a renewed chain needs no signal.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ca2a_response::{Chain, Identity, SigningKey};
use ca2a_response_tokio::lock;

use crate::failure::{Failure, Result};
use crate::sidecar::file_watch::Version;
use crate::{files, key_files, times};

pub(super) struct IdentityFiles {
    key: PathBuf,
    chain: PathBuf,
    last: Mutex<Reading>,
}

struct Reading {
    /// The last one that was good, and its key.
    identity: Identity,
    key: SigningKey,
    versions: Versions,
    complaint: Option<String>,
}

/// Of the key, if it is a file, and of the chain. `None` if they must be read to tell.
type Versions = Option<(Option<Version>, Version)>;

impl IdentityFiles {
    pub(super) fn read(key: &Path, chain: &Path, earlier: Option<&Self>) -> Result<Self> {
        let versions = versions(key, chain);
        let signing_key = read_key(key)?;
        let earlier = earlier.map(Self::current);
        let reading = Reading {
            identity: read_identity(&signing_key, chain, earlier.as_ref())?,
            key: signing_key,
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
        let versions = versions(&self.key, &self.chain);
        let mut last = lock(&self.last);
        let is_unchanged = versions.is_some() && versions == last.versions;
        if !is_unchanged && self.chain.is_file() {
            match self.read_again(&mut last) {
                Ok(()) => (last.versions, last.complaint) = (versions, None),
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

    fn read_again(&self, last: &mut Reading) -> Result<()> {
        // A pipe cannot be read twice, and an operator may delete a key once it has been read.
        let key = match self.key.is_file() {
            true => read_key(&self.key)?,
            false => last.key.clone(),
        };
        last.identity = read_identity(&key, &self.chain, Some(&last.identity))?;
        last.key = key;
        Ok(())
    }
}

fn versions(key: &Path, chain: &Path) -> Versions {
    let key = match key.is_file() {
        true => Some(Version::of(key)?),
        false => None,
    };
    Some((key, Version::of(chain)?))
}

fn read_key(path: &Path) -> Result<SigningKey> {
    key_files::secret("--key", path, SigningKey::parse)
}

fn read_identity(key: &SigningKey, path: &Path, earlier: Option<&Identity>) -> Result<Identity> {
    let chain = files::load(path, Chain::from_json)?;
    if !holds_now(&chain) && earlier.is_some_and(|earlier| holds_now(earlier.chain())) {
        return Err(Failure::invalid(
            "the new chain has ended, or has not begun",
        ));
    }
    Ok(Identity::new(chain, key.clone())?)
}

fn holds_now(chain: &Chain) -> bool {
    let (first, last) = (chain.not_before(), chain.not_after());
    times::now().is_ok_and(|now| (first.unwrap_or(0)..=last.unwrap_or(u64::MAX)).contains(&now))
}
