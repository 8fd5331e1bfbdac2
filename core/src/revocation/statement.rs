//! One signed withdrawal of one credential.

use super::{InvalidRevocation, parse_file};
use crate::clock::check_unix_seconds;
use crate::credential::{Chain, Credential, Flaw};
use crate::failure::{InvalidInput, Reason};
use crate::json::{self, Field, Value};
use crate::keys::{SigningKey, VerifyingKey};
use crate::{crypto, encoding};

const TYPE: &str = "ca2a.delegation-revocation.v1";
const DIGEST_PREFIX: &str = "sha256:";

/// The name by which a statement knows a credential: the digest of all that its issuer signed.
pub(super) fn digest_of(credential: &Credential) -> [u8; 32] {
    crypto::sha256(credential.body().as_bytes())
}

/// Whose statements count against `credential`. Its subject is not among them, so that nobody
/// can revoke upwards.
pub(super) fn authorities<'a>(
    credential: &'a Credential,
    ancestors: &'a [Credential],
) -> impl Iterator<Item = VerifyingKey> {
    ancestors.iter().chain([credential]).map(|hop| hop.issuer)
}

/// What a revoker signs. Snapshots rely on the order of the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Body {
    pub(super) digest: [u8; 32],
    pub(super) revoker: [u8; 32],
    pub(super) issued_at: u64,
}

impl Body {
    fn revoked_digest(&self) -> String {
        format!("{DIGEST_PREFIX}{}", hex::encode(self.digest))
    }

    fn write(&self, signature: Option<&[u8]>) -> String {
        json::object_with(
            &[
                ("type", Field::Text(TYPE)),
                ("revoked_digest", Field::Text(&self.revoked_digest())),
                ("revoker", Field::Hex(&self.revoker)),
                ("issued_at", Field::Integer(self.issued_at)),
            ],
            &[("signature", signature.map(Field::Hex))],
        )
    }
}

/// A revoker's word that a credential is withdrawn. Its signature has been verified. Whether the
/// revoker has the right is judged against each chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub(super) body: Body,
    signature: [u8; 64],
}

impl Statement {
    /// Revokes credential number `hop` of `chain`, the root being 0. `issued_at` is in Unix seconds.
    pub fn sign(
        chain: &Chain,
        hop: usize,
        revoker: &SigningKey,
        issued_at: u64,
    ) -> Result<Self, InvalidInput> {
        let unsigned = UnsignedStatement::new(chain, hop, revoker.public_key(), issued_at)?;
        let signature = revoker.sign(&unsigned.signing_bytes());
        unsigned.finish(&signature)
    }

    /// Reads one statement, and verifies its signature.
    pub fn from_json(json: &[u8]) -> Result<Self, InvalidRevocation> {
        Unverified::read(parse_file("the statement", json)?.root())
            .and_then(Unverified::verify)
            .map_err(|flaw| InvalidRevocation(format!("the statement {flaw}")))
    }

    /// The statement as canonical JSON.
    pub fn to_json(&self) -> String {
        self.body.write(Some(&self.signature))
    }

    /// Which credential is withdrawn: `sha256:`, and the digest in hex of what its issuer signed.
    pub fn revoked_digest(&self) -> String {
        self.body.revoked_digest()
    }

    /// Who signed the statement.
    pub fn revoker(&self) -> VerifyingKey {
        VerifyingKey(self.body.revoker)
    }

    /// When, in Unix seconds, by the revoker's own word.
    pub fn issued_at(&self) -> u64 {
        self.body.issued_at
    }
}

/// A statement that awaits its revoker's signature, for keys that cannot be exported.
#[derive(Clone, Debug)]
pub struct UnsignedStatement(Body);

impl UnsignedStatement {
    /// Drafts what [`Statement::sign`] signs. It refuses a statement that would revoke nothing.
    pub fn new(
        chain: &Chain,
        hop: usize,
        revoker: VerifyingKey,
        issued_at: u64,
    ) -> Result<Self, InvalidInput> {
        let hops = chain.credentials();
        let Some(credential) = hops.get(hop) else {
            let last = hops.len() - 1;
            let sentence = format!("the chain has no credential {hop}: its last is number {last}");
            return Err(InvalidInput::new(Reason::InvalidInput, sentence));
        };
        // An edited copy has another digest than the credential that is in use.
        if !credential.is_signed() {
            let sentence = format!("credential {hop} of the chain is not signed by its issuer");
            return Err(InvalidInput::new(Reason::InvalidChain, sentence));
        }
        if !authorities(credential, &hops[..hop]).any(|issuer| issuer == revoker) {
            let sentence = format!(
                "the key {revoker} cannot revoke credential {hop}: it issued neither that \
                 credential nor one above it"
            );
            return Err(InvalidInput::new(Reason::KeyMismatch, sentence));
        }
        Ok(Self(Body {
            digest: digest_of(credential),
            revoker: revoker.0,
            issued_at: check_unix_seconds("issued_at", issued_at)?,
        }))
    }

    /// The bytes for the revoker to sign with Ed25519.
    pub fn signing_bytes(&self) -> Vec<u8> {
        self.0.write(None).into_bytes()
    }

    /// Checks the revoker's signature, and returns the statement.
    pub fn finish(self, signature: &[u8]) -> Result<Statement, InvalidInput> {
        let revoker = VerifyingKey(self.0.revoker);
        Ok(Statement {
            signature: revoker.check_host_signature(&self.signing_bytes(), signature)?,
            body: self.0,
        })
    }
}

json::members! {
    struct StatementMembers { kind = "type", revoked_digest, revoker, issued_at, signature }
}

/// A statement of the right form, whose signature may be anything.
pub(super) struct Unverified(Statement);

impl Unverified {
    pub(super) fn read(value: Value<'_>) -> Result<Self, Flaw> {
        let given = StatementMembers::of(value).ok_or("is not an object")?;
        if given.has_others {
            return Err("has a field that statements do not have");
        }
        if given.kind.and_then(Value::escaped) != Some(TYPE) {
            return Err("needs \"ca2a.delegation-revocation.v1\" as `type`");
        }
        let read_digest = |value: Value<'_>| {
            encoding::from_lowercase_hex(value.escaped()?.strip_prefix(DIGEST_PREFIX)?)
        };
        let body = Body {
            digest: (given.revoked_digest.and_then(read_digest))
                .ok_or("needs \"sha256:\" and 64 lowercase hex digits as `revoked_digest`")?,
            revoker: (given.revoker.and_then(Value::lowercase_hex))
                .ok_or("needs 64 lowercase hex digits as `revoker`")?,
            issued_at: (given.issued_at.and_then(Value::unsigned))
                .ok_or("needs a non-negative integer as `issued_at`")?,
        };
        let signature = (given.signature.and_then(Value::lowercase_hex))
            .ok_or("needs 128 lowercase hex digits as `signature`")?;
        Ok(Self(Statement { body, signature }))
    }

    /// As lenient as the reference, or a stranger's statement under a weak key could spoil a whole
    /// snapshot for us alone. Such a key revokes nothing, since no chain that it signs verifies.
    fn verify(self) -> Result<Statement, Flaw> {
        let Statement { body, signature } = &self.0;
        if !VerifyingKey(body.revoker).verifies_leniently(body.write(None).as_bytes(), signature) {
            return Err("is not signed by its revoker");
        }
        Ok(self.0)
    }

    /// Spares the signature check if `known`, which is sorted, has this very statement.
    pub(super) fn verify_unless_in(self, known: &[Statement]) -> Result<Statement, Flaw> {
        match known.binary_search_by_key(&self.0.body, |statement| statement.body) {
            Ok(index) if known[index] == self.0 => Ok(self.0),
            _ => self.verify(),
        }
    }
}
