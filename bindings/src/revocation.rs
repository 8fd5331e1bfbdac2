//! Statements, snapshots and the offline check.

use std::sync::Arc;

use ca2a_response::SystemClock;
use ca2a_response::bridge::revocation::{
    ChainCheckFields, RevocationError, RevokeFields, SnapshotFields, StatementFields, statements_of,
};
use ca2a_response::revocation::{
    ChainCheck, MAX_SNAPSHOT_BYTES, Snapshot, Statement, UnsignedStatement,
};

use crate::chain::FfiChain;
use crate::error::Result;

type Judged<T> = std::result::Result<T, RevocationError>;

#[uniffi::export]
fn ffi_max_snapshot_bytes() -> u64 {
    MAX_SNAPSHOT_BYTES as u64
}

#[uniffi::export]
fn ffi_read_statement(json: &[u8]) -> Judged<StatementFields> {
    Ok((&Statement::from_json(json)?).into())
}

#[derive(Debug, uniffi::Object)]
pub struct FfiUnsignedStatement(UnsignedStatement);

#[uniffi::export]
impl FfiUnsignedStatement {
    #[uniffi::constructor]
    fn new(chain: &FfiChain, options: RevokeFields) -> Result<Self> {
        Ok(Self(options.draft(&chain.0, &*SystemClock::shared())?))
    }

    fn signing_bytes(&self) -> Vec<u8> {
        self.0.signing_bytes()
    }

    fn finish(&self, signature: Vec<u8>) -> Result<StatementFields> {
        Ok((&self.0.clone().finish(&signature)?).into())
    }
}

#[derive(Debug, uniffi::Object)]
pub struct FfiSnapshot(pub(crate) Snapshot);

#[uniffi::export]
impl FfiSnapshot {
    #[uniffi::constructor]
    fn new(fields: SnapshotFields) -> Result<Self> {
        Ok(Self(fields.snapshot(&*SystemClock::shared())?))
    }

    #[uniffi::constructor]
    fn from_json(json: &[u8]) -> Judged<Self> {
        Ok(Self(Snapshot::from_json(json)?))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn as_of(&self) -> u64 {
        self.0.as_of()
    }

    fn statements(&self) -> Vec<StatementFields> {
        statements_of(&self.0)
    }

    fn merge(&self, other: &FfiSnapshot) -> Self {
        Self(self.0.merge(&other.0))
    }
}

#[derive(Debug, uniffi::Object)]
pub struct FfiChainCheck(ChainCheck);

#[uniffi::export]
impl FfiChainCheck {
    #[uniffi::constructor]
    fn new(options: ChainCheckFields, revocations: Option<Arc<FfiSnapshot>>) -> Result<Self> {
        let snapshot = revocations.as_ref().map(|held| &held.0);
        Ok(Self(options.check(snapshot, &*SystemClock::shared())?))
    }

    /// Returns the time of the snapshot, if there is one.
    fn verify(&self, chain: &FfiChain) -> Judged<Option<u64>> {
        Ok(self.0.verify(&chain.0)?.revocations_as_of())
    }
}
