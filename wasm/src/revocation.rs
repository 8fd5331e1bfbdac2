//! Statements, snapshots and the offline check.
//!
//! A snapshot is a handle, because as plain bytes it would be copied whole for each check.

use ca2a_response::Chain;
use ca2a_response::bridge::revocation::*;
use ca2a_response::revocation::{self as core, Statement};
use wasm_bindgen::prelude::*;

use crate::clock::clock;
use crate::convert::{FromJs, ToJs};
use crate::failure::{Failure, Fallible};

pub(crate) fn refusal(error: impl Into<RevocationError>) -> Failure {
    Failure(error.into().to_js())
}

#[wasm_bindgen(js_name = maxSnapshotBytes)]
pub fn max_snapshot_bytes() -> usize {
    core::MAX_SNAPSHOT_BYTES
}

#[wasm_bindgen(js_name = readStatement, unchecked_return_type = "StatementFields")]
pub fn read_statement(json: &[u8]) -> Fallible {
    Ok(StatementFields::from(&Statement::from_json(json).map_err(refusal)?).to_js())
}

/// A statement that awaits its revoker's signature.
#[wasm_bindgen]
pub struct UnsignedStatement(core::UnsignedStatement);

#[wasm_bindgen]
impl UnsignedStatement {
    #[wasm_bindgen(constructor)]
    pub fn new(
        chain: &str,
        #[wasm_bindgen(unchecked_param_type = "RevokeFields")] options: &JsValue,
    ) -> Fallible<Self> {
        let (chain, options) = (read_chain(chain)?, RevokeFields::from_js(options)?);
        Ok(Self(options.draft(&chain, &*clock())?))
    }

    #[wasm_bindgen(js_name = signingBytes, unchecked_return_type = "Bytes")]
    pub fn signing_bytes(&self) -> Fallible {
        Ok(self.0.signing_bytes().to_js())
    }

    /// Frees the draft.
    #[wasm_bindgen(unchecked_return_type = "StatementFields")]
    pub fn finish(self, signature: &[u8]) -> Fallible {
        Ok(StatementFields::from(&self.0.finish(signature)?).to_js())
    }
}

#[wasm_bindgen]
pub struct Snapshot(pub(crate) core::Snapshot);

#[wasm_bindgen]
impl Snapshot {
    pub fn of(
        #[wasm_bindgen(unchecked_param_type = "SnapshotFields")] fields: &JsValue,
    ) -> Fallible<Self> {
        Ok(Self(SnapshotFields::from_js(fields)?.snapshot(&*clock())?))
    }

    pub fn read(json: &[u8]) -> Fallible<Self> {
        core::Snapshot::from_json(json).map(Self).map_err(refusal)
    }

    pub fn write(&self) -> String {
        self.0.to_json()
    }

    #[wasm_bindgen(js_name = asOf, unchecked_return_type = "number")]
    pub fn as_of(&self) -> Fallible {
        Ok(self.0.as_of().to_js())
    }

    #[wasm_bindgen(unchecked_return_type = "StatementFields[]")]
    pub fn statements(&self) -> Fallible {
        Ok(statements_of(&self.0).to_js())
    }

    pub fn merge(&self, other: &Self) -> Self {
        Self(self.0.merge(&other.0))
    }

    /// Another handle to the same statements, for a function that frees the one it is given.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Frees `revocations`, and returns its time.
#[wasm_bindgen(js_name = verifyChain, unchecked_return_type = "number | undefined")]
pub fn verify_chain(
    chain: &str,
    #[wasm_bindgen(unchecked_param_type = "ChainCheckFields")] options: &JsValue,
    revocations: Option<Snapshot>,
) -> Fallible {
    let snapshot = revocations.as_ref().map(|held| &held.0);
    let check = ChainCheckFields::from_js(options)?.check(snapshot, &*clock())?;
    let verified = check.verify(&read_chain(chain)?).map_err(refusal)?;
    Ok(verified.revocations_as_of().to_js())
}

fn read_chain(json: &str) -> Fallible<Chain> {
    Ok(Chain::from_json(json.as_bytes())?)
}
