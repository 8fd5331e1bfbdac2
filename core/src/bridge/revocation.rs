//! Revocation and the offline check, with the defaults that every language shares.
//!
//! Its shapes, errors included, are a list of their own, so that a build without it carries none.

use std::fmt;
use std::time::Duration;

use super::bad_input;
use crate::clock::{Clock, check_unix_seconds, clock_fault};
use crate::credential::Chain;
use crate::failure::{InvalidInput, Reason};
use crate::revocation::{
    ChainCheck, ChainRefused, InvalidRevocation, Snapshot, Statement, Time, UnsignedStatement,
};

// Times are in Unix seconds, and spans in seconds. An absent option keeps the core's default.
shape! { [input] struct RevokeFields {
    revoker: String,
    hop: Option<u64>,
    issued_at: Option<u64>,
}}
shape! { [input] struct SnapshotFields {
    // The `json` of each.
    statements: Vec<String>,
    as_of: Option<u64>,
}}
shape! { [input] struct ChainCheckFields {
    trusted_issuers: Vec<String>,
    at: Option<u64>,
    max_depth: Option<u64>,
    max_revocation_staleness: Option<u64>,
}}

shape! { [output] struct StatementFields {
    json: String,
    revoked_digest: String,
    revoker: String,
    issued_at: u64,
}}
shape! { [output] enum RevocationError {
    InvalidRevocation { code: String, sentence: String },
    ChainRefused { code: String, hop: Option<u64>, sentence: String },
}}

pub(super) fn or_now(time: Option<u64>, clock: &dyn Clock) -> Result<u64, InvalidInput> {
    let now = || clock.now().map(|now| now.unix.as_secs());
    time.or_else(now).ok_or_else(clock_fault)
}

impl RevokeFields {
    /// By default the leaf is revoked, now.
    pub fn draft(
        self,
        chain: &Chain,
        clock: &dyn Clock,
    ) -> Result<UnsignedStatement, InvalidInput> {
        let leaf = chain.credentials().len() - 1;
        let hop = (self.hop).map_or(leaf, |hop| hop.try_into().unwrap_or(usize::MAX));
        let issued_at = or_now(self.issued_at, clock)?;
        UnsignedStatement::new(chain, hop, self.revoker.parse()?, issued_at)
    }
}

impl SnapshotFields {
    /// A host holds statements as text, so they are verified again.
    pub fn snapshot(self, clock: &dyn Clock) -> Result<Snapshot, InvalidInput> {
        let statements = (self.statements.iter())
            .map(|json| Statement::from_json(json.as_bytes()))
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| bad_input(Reason::InvalidInput, error.to_string()))?;
        Snapshot::new(or_now(self.as_of, clock)?, statements)
    }
}

impl ChainCheckFields {
    pub fn check(
        self,
        revocations: Option<&Snapshot>,
        clock: &dyn Clock,
    ) -> Result<ChainCheck, InvalidInput> {
        let time = match self.at {
            Some(at) => Time::At(check_unix_seconds("at", at)?),
            None => Time::Now(or_now(None, clock)?),
        };
        let issuers = self.trusted_issuers.iter().map(|key| key.parse());
        let mut check = ChainCheck::new(issuers.collect::<Result<_, _>>()?, time);
        check.max_depth = self.max_depth.unwrap_or(check.max_depth);
        check.revocations = revocations.cloned();
        check.max_revocation_staleness = self.max_revocation_staleness.map(Duration::from_secs);
        Ok(check)
    }
}

impl From<&Statement> for StatementFields {
    fn from(statement: &Statement) -> Self {
        Self {
            json: statement.to_json(),
            revoked_digest: statement.revoked_digest(),
            revoker: statement.revoker().to_string(),
            issued_at: statement.issued_at(),
        }
    }
}

pub fn statements_of(snapshot: &Snapshot) -> Vec<StatementFields> {
    snapshot.statements().iter().map(Into::into).collect()
}

impl From<InvalidRevocation> for RevocationError {
    fn from(error: InvalidRevocation) -> Self {
        Self::InvalidRevocation {
            code: InvalidRevocation::CODE.into(),
            sentence: error.to_string(),
        }
    }
}

impl From<ChainRefused> for RevocationError {
    fn from(refusal: ChainRefused) -> Self {
        Self::ChainRefused {
            code: refusal.fault().code().into(),
            hop: refusal.hop().map(|hop| hop as u64),
            sentence: refusal.to_string(),
        }
    }
}

impl fmt::Display for RevocationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::InvalidRevocation { sentence, .. } | Self::ChainRefused { sentence, .. }) = self;
        f.write_str(sentence)
    }
}

impl fmt::Debug for RevocationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RevocationError({self})")
    }
}
