//! The statements that a verifier holds.

use std::fmt;
use std::sync::Arc;

use super::statement::{self, Body, Statement, Unverified};
use super::{InvalidRevocation, parse_file};
use crate::clock::check_unix_seconds;
use crate::credential::Credential;
use crate::failure::InvalidInput;
use crate::json::{self, Field, Value};

/// The largest snapshot that is read: 64 MiB, which holds over 100,000 indented statements.
pub const MAX_SNAPSHOT_BYTES: usize = 64 << 20;

/// How far a supplier's clock may be ahead of a verifier's.
const CLOCK_SKEW_SECONDS: u64 = 300;

/// Verified statements, and the time at which their supplier last brought them up to date. Nobody
/// signs that time or the list, so a supplier can withhold a statement but cannot forge one.
///
/// A clone shares the statements.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Snapshot {
    as_of: u64,
    /// Sorted by body, with no body twice.
    statements: Arc<[Statement]>,
}

json::members! {
    struct SnapshotMembers { as_of, revocations }
}

impl Snapshot {
    /// A snapshot that is current at `as_of`, in Unix seconds.
    pub fn new(
        as_of: u64,
        statements: impl IntoIterator<Item = Statement>,
    ) -> Result<Self, InvalidInput> {
        Ok(Self::sorted(
            check_unix_seconds("as_of", as_of)?,
            statements,
        ))
    }

    fn sorted(as_of: u64, statements: impl IntoIterator<Item = Statement>) -> Self {
        let mut statements = Vec::from_iter(statements);
        statements.sort_by_key(|statement| statement.body);
        statements.dedup_by_key(|statement| statement.body);
        Self {
            as_of,
            statements: statements.into(),
        }
    }

    /// Reads `{"as_of": ..., "revocations": [...]}`. One bad statement refuses the whole: to skip
    /// it would let damage undo a revocation.
    pub fn from_json(json: &[u8]) -> Result<Self, InvalidRevocation> {
        Self::read(json, &[])
    }

    fn read(json: &[u8], known: &[Statement]) -> Result<Self, InvalidRevocation> {
        let malformed = |flaw| InvalidRevocation(format!("the snapshot {flaw}"));
        let document = parse_file("the snapshot", json)?;
        let given = SnapshotMembers::of(document.root())
            .filter(|given| !given.has_others)
            .ok_or_else(|| malformed("must be an object with `as_of` and `revocations` alone"))?;
        let as_of = (given.as_of.and_then(Value::unsigned))
            .ok_or_else(|| malformed("needs a non-negative integer as `as_of`"))?;
        let listed = (given.revocations.and_then(Value::elements))
            .ok_or_else(|| malformed("needs an array as `revocations`"))?;

        let statements = listed.enumerate().map(|(index, value)| {
            Unverified::read(value)
                .and_then(|statement| statement.verify_unless_in(known))
                .map_err(|flaw| {
                    InvalidRevocation(format!("statement {index} of the snapshot {flaw}"))
                })
        });
        let statements: Vec<_> = statements.collect::<Result<_, _>>()?;
        Ok(Self::sorted(as_of, statements))
    }

    /// The statements of both snapshots, as of the later of their times.
    #[must_use]
    pub fn merge(&self, other: &Self) -> Self {
        let both = self.statements.iter().chain(other.statements.iter());
        Self::sorted(self.as_of.max(other.as_of), both.cloned())
    }

    /// Reads a supplier's latest snapshot and [merges](Self::merge) it with this one, so that an
    /// older or emptied one undoes nothing. Only the signatures of new statements are checked.
    ///
    /// A time more than five minutes after `now` is refused, since it would keep the result fresh.
    pub fn update(&self, json: &[u8], now: u64) -> Result<Self, InvalidRevocation> {
        Ok(self.merge(&Self::read(json, &self.statements)?.received_at(now)?))
    }

    /// The snapshot, dated no later than `now`.
    pub(crate) fn received_at(self, now: u64) -> Result<Self, InvalidRevocation> {
        self.check_date(Some(now)).map_err(InvalidRevocation)?;
        let as_of = self.as_of.min(now);
        Ok(Self { as_of, ..self })
    }

    /// Refuses a date in milliseconds, or one that is well after `now`. A file with such a date
    /// still opens, so that its statements can be kept.
    pub(super) fn check_date(&self, now: Option<u64>) -> Result<(), String> {
        check_unix_seconds("as_of", self.as_of).map_err(|flaw| format!("the snapshot's {flaw}"))?;
        match now.map(|now| self.as_of.saturating_sub(now)) {
            Some(ahead) if ahead > CLOCK_SKEW_SECONDS => Err(format!(
                "the snapshot's `as_of` is {ahead} s in the future: check the clocks, and date it \
                 again with `ca2a-response revoke --refresh`"
            )),
            _ => Ok(()),
        }
    }

    /// The snapshot as canonical JSON, with the oldest statement first.
    pub fn to_json(&self) -> String {
        let mut statements = Vec::from_iter(self.statements());
        statements.sort_by_key(|statement| statement.issued_at());
        let revocations = json::array(statements.into_iter().map(Statement::to_json));
        json::object(&[
            ("as_of", Field::Integer(self.as_of)),
            ("revocations", Field::Json(&revocations)),
        ])
    }

    /// When it was last brought up to date, in Unix seconds.
    pub fn as_of(&self) -> u64 {
        self.as_of
    }

    /// Each statement once, in no stated order.
    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }

    /// The earliest time at which someone with the right revoked `credential`.
    pub(super) fn revoked_at(
        &self,
        credential: &Credential,
        ancestors: &[Credential],
    ) -> Option<u64> {
        let digest = statement::digest_of(credential);
        statement::authorities(credential, ancestors)
            .filter_map(|revoker| self.earliest(digest, revoker.0))
            .min()
    }

    fn earliest(&self, digest: [u8; 32], revoker: [u8; 32]) -> Option<u64> {
        let least = Body {
            digest,
            revoker,
            issued_at: 0,
        };
        let index = self.statements.partition_point(|held| held.body < least);
        let found = self.statements.get(index)?.body;
        (found.digest == digest && found.revoker == revoker).then_some(found.issued_at)
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("as_of", &self.as_of)
            .field("statements", &self.statements.len())
            .finish()
    }
}
