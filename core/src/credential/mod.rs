//! Delegation credentials: reading, writing and issuing them.

mod grant;
mod issue;
#[cfg(feature = "revocation")]
pub(crate) mod verify;

use std::fmt;

pub use issue::{Delegation, UnsignedCredential};

use crate::failure::{InvalidInput, Reason};
use crate::json::{self, Document, Field, Value};
use crate::keys::VerifyingKey;

/// One hop of a delegation. Reading it checks its form; a callee judges what it says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credential {
    /// Its name, unique in its chain.
    pub credential_id: String,
    /// Who signed it.
    pub issuer: VerifyingKey,
    /// Who may use it.
    pub subject: VerifyingKey,
    /// The capabilities that it grants, sorted by code point.
    pub scope: Vec<String>,
    /// Its place in the chain, the root being 0.
    pub depth: u64,
    /// The previous hop's name.
    pub parent_id: Option<String>,
    /// The first Unix second at which it holds.
    pub not_before: Option<u64>,
    /// The last Unix second at which it holds.
    pub not_after: Option<u64>,
    /// The issuer's signature over the rest.
    pub signature: [u8; 64],
}

/// What is wrong with a credential or a statement, as the end of a sentence that starts with it.
pub(crate) type Flaw = &'static str;

const BAD_ID: Flaw = "needs a non-empty string as `credential_id`";
const BAD_SCOPE: Flaw = "needs one or more distinct, non-empty strings as `scope`";
const BAD_WINDOW: Flaw = "may only have non-negative integers as `not_before` and `not_after`";

json::members! {
    struct CredentialMembers {
        credential_id, issuer, subject, scope, depth, parent_id, not_before, not_after, signature,
    }
}

impl Credential {
    pub(crate) fn read(value: Value<'_>) -> Result<Self, Flaw> {
        let given = CredentialMembers::of(value).ok_or("is not an object")?;
        if given.has_others {
            return Err("has a field that credentials do not have");
        }
        let key = |value: Option<Value<'_>>| value?.lowercase_hex().map(VerifyingKey);
        let bound = |value: Option<Value<'_>>| value.map(|v| v.unsigned().ok_or(BAD_WINDOW));

        Self {
            credential_id: (given.credential_id.and_then(Value::owned_string)).ok_or(BAD_ID)?,
            issuer: key(given.issuer).ok_or("needs 64 lowercase hex digits as `issuer`")?,
            subject: key(given.subject).ok_or("needs 64 lowercase hex digits as `subject`")?,
            scope: (given.scope)
                .and_then(|scope| scope.elements()?.map(Value::owned_string).collect())
                .ok_or(BAD_SCOPE)?,
            depth: (given.depth.and_then(Value::unsigned))
                .ok_or("needs a non-negative integer as `depth`")?,
            parent_id: (given.parent_id)
                .and_then(|id| id.nullable(Value::non_empty_string))
                .ok_or("needs null or a non-empty string as `parent_id`")?,
            not_before: bound(given.not_before).transpose()?,
            not_after: bound(given.not_after).transpose()?,
            signature: (given.signature.and_then(Value::lowercase_hex))
                .ok_or("needs 128 lowercase hex digits as `signature`")?,
        }
        .normalized()
    }

    /// Sorts the scope, and applies the rules that hold for read and issued credentials alike.
    fn normalized(mut self) -> Result<Self, Flaw> {
        if self.credential_id.is_empty() {
            return Err(BAD_ID);
        }
        // Rust orders strings by UTF-8 byte, which is by code point.
        self.scope.sort_unstable();
        let distinct = self.scope.is_sorted_by(|a, b| a < b);
        if !distinct || self.scope.first().is_none_or(String::is_empty) {
            return Err(BAD_SCOPE);
        }
        if self.not_after.is_some() && self.not_before > self.not_after {
            return Err("has `not_before` later than `not_after`");
        }
        Ok(self)
    }

    pub(crate) fn grants(&self, capability: &str) -> bool {
        self.scope
            .binary_search_by(|granted| granted.as_str().cmp(capability))
            .is_ok()
    }

    /// What the issuer signs.
    pub(crate) fn body(&self) -> String {
        self.write(None)
    }

    pub(crate) fn to_json(&self) -> String {
        self.write(Some(&self.signature))
    }

    fn write(&self, signature: Option<&[u8]>) -> String {
        json::object_with(
            &[
                ("credential_id", Field::Text(&self.credential_id)),
                ("issuer", Field::Hex(&self.issuer.0)),
                ("subject", Field::Hex(&self.subject.0)),
                ("scope", Field::Strings(&self.scope)),
                ("depth", Field::Integer(self.depth)),
                ("parent_id", Field::text_or_null(self.parent_id.as_deref())),
            ],
            &[
                ("not_before", self.not_before.map(Field::Integer)),
                ("not_after", self.not_after.map(Field::Integer)),
                ("signature", signature.map(Field::Hex)),
            ],
        )
    }
}

/// One or more credentials, root first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chain {
    credentials: Vec<Credential>,
}

/// Why a value is not a chain. It quotes no input, so a callee can put it in a denial.
#[derive(Debug)]
pub(crate) enum MalformedChain {
    NoCredentials,
    Credential { index: usize, flaw: Flaw },
}

impl fmt::Display for MalformedChain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCredentials => f.write_str("a chain is an array of one or more credentials"),
            Self::Credential { index, flaw } => write!(f, "credential {index} of the chain {flaw}"),
        }
    }
}

impl From<MalformedChain> for InvalidInput {
    fn from(error: MalformedChain) -> Self {
        Self::new(Reason::InvalidChain, error.to_string())
    }
}

impl Chain {
    /// Reads a chain as files hold it: `{"chain": [...]}` or the bare array.
    pub fn from_json(json: &[u8]) -> Result<Self, InvalidInput> {
        let document =
            Document::parse_file(json).map_err(|e| InvalidInput::invalid_json("the chain", &e))?;
        let root = document.root();
        Ok(Self::read(root.member("chain").unwrap_or(root))?)
    }

    pub(crate) fn read(array: Value<'_>) -> Result<Self, MalformedChain> {
        let credentials = (array
            .elements()
            .ok_or(MalformedChain::NoCredentials)?
            .enumerate())
        .map(|(index, value)| {
            Credential::read(value).map_err(|flaw| MalformedChain::Credential { index, flaw })
        })
        .collect::<Result<Vec<_>, _>>()?;
        if credentials.is_empty() {
            return Err(MalformedChain::NoCredentials);
        }
        Ok(Self { credentials })
    }

    /// The chain as a canonical JSON array.
    pub fn to_json(&self) -> String {
        json::array(self.credentials.iter().map(Credential::to_json))
    }

    /// Every hop, root first.
    pub fn credentials(&self) -> &[Credential] {
        &self.credentials
    }

    /// The last hop, whose subject may use the chain.
    pub fn leaf(&self) -> &Credential {
        &self.credentials[self.credentials.len() - 1]
    }

    /// The first Unix second at which every hop holds, if any sets one.
    pub fn not_before(&self) -> Option<u64> {
        (self.credentials.iter().filter_map(|hop| hop.not_before)).max()
    }

    /// The last Unix second at which every hop holds, if any sets one.
    pub fn not_after(&self) -> Option<u64> {
        (self.credentials.iter().filter_map(|hop| hop.not_after)).min()
    }

    /// Refuses any key but the one that may use or extend the chain.
    pub(crate) fn check_holder(&self, key: VerifyingKey) -> Result<(), InvalidInput> {
        let subject = self.leaf().subject;
        if key != subject {
            let sentence = format!("the key {key} is not the chain's leaf subject, {subject}");
            return Err(InvalidInput::new(Reason::KeyMismatch, sentence));
        }
        Ok(())
    }
}
