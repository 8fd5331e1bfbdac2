//! Receipts: proof for a third party of who asked for what, and what the agent answered.
//!
//! A sealed call asks for one with [`Task::receipt`](crate::Task::receipt). The caller has signed
//! what it asked, and the agent signs what it answered, so neither can make one alone. The module
//! `audit` verifies them offline.

pub(crate) mod claims;
pub(crate) mod content;

use std::fmt;

pub use content::Content;

use self::content::ContentName;
use crate::crypto::Secret;
use crate::failure::{InvalidInput, Reason};
use crate::json::{self, Document, Field, Value};
use crate::shape::Cross;
use crate::shape::values::Bytes;

/// A receipt, as it is kept in a file. Holding one proves nothing until it has been verified.
#[derive(Clone, PartialEq, Eq)]
pub struct Receipt {
    /// The JSON text that the caller signed the digest of.
    pub(crate) head: String,
    pub(crate) proof: [u8; 64],
    pub(crate) jws: String,
    /// As canonical JSON.
    pub(crate) signer_offer: Option<String>,
    pub(crate) salts: KeptSalts,
    /// The `http` records of a live call. The file has no content.
    pub(crate) records: Vec<(Content, Vec<u8>)>,
}

/// Each content's salt, in the order of [`Content::EVERY`].
type KeptSalts = Box<[Option<Secret>; Content::EVERY.len()]>;

json::members! {
    struct FileMembers { version, head, proof, jws, signer_offer, salts }
}

impl Receipt {
    /// Reads a file, of at most 1 MiB. It may have a byte order mark and any spacing.
    pub fn from_json(file: &[u8]) -> Result<Self, InvalidInput> {
        let document = Document::parse_file(file)
            .map_err(|error| malformed(format!("the receipt has {}", error.reason())))?;
        let given = FileMembers::of(document.root())
            .filter(|given| given.version.and_then(Value::integer) == Some(1))
            .ok_or_else(|| malformed("a receipt is a JSON object with `\"version\": 1`".into()))?;
        if given.has_others {
            return Err(malformed("the receipt has a member that none has".into()));
        }
        let lacks = |what| move || malformed(format!("the receipt needs {what}"));
        let object = |value: Value<'_>| value.is_object().then(|| value.text().to_owned());
        Ok(Self {
            head: (given.head.and_then(Value::owned_string))
                .ok_or_else(lacks("a string as `head`"))?,
            proof: (given.proof.and_then(Value::lowercase_hex))
                .ok_or_else(lacks("128 lowercase hex digits as `proof`"))?,
            jws: (given.jws.and_then(Value::owned_string))
                .ok_or_else(lacks("a string as `jws`"))?,
            signer_offer: (given.signer_offer.and_then(|offer| offer.nullable(object)))
                .ok_or_else(lacks("null or an object as `signer_offer`"))?,
            salts: (given.salts.and_then(read_salts)).ok_or_else(lacks(
                "`salts` with known names, and 64 lowercase hex digits in each",
            ))?,
            records: Vec::new(),
        })
    }

    /// The file, as canonical JSON. **Whoever has a salt in it can test guesses of that content.**
    pub fn to_json(&self) -> String {
        let salts = (Content::EVERY.into_iter())
            .filter_map(|content| Some((content.as_str(), Field::Hex(&**self.salt(content)?))));
        json::object(&[
            ("version", Field::Integer(1)),
            ("head", Field::Text(&self.head)),
            ("proof", Field::Hex(&self.proof)),
            ("jws", Field::Text(&self.jws)),
            (
                "signer_offer",
                Field::json_or_null(self.signer_offer.as_deref()),
            ),
            ("salts", Field::Json(&json::object(&Vec::from_iter(salts)))),
        ])
    }

    /// The same receipt, from which nobody can check or guess these contents.
    pub fn without_salts(mut self, contents: &[Content]) -> Self {
        for content in contents {
            self.salts[*content as usize] = None;
        }
        self
    }

    /// The contents whose salts it has.
    pub fn salts(&self) -> Vec<Content> {
        let has = |content: &Content| self.salt(*content).is_some();
        Content::EVERY.into_iter().filter(has).collect()
    }

    pub(crate) fn salt(&self, content: Content) -> Option<&Secret> {
        self.salts[content as usize].as_ref()
    }

    /// The bytes of [`Content::Request`] or [`Content::Response`], which an application sees in no
    /// other way. Only the receipt of a caller's own HTTP request has them, and its file does not.
    pub fn http_record(&self, content: Content) -> Option<&[u8]> {
        let (_, record) = self.records.iter().find(|(name, _)| *name == content)?;
        Some(record)
    }

    /// The digest of the request that it is about, which makes a good name for its file.
    pub fn request_sha256(&self) -> [u8; 32] {
        crate::crypto::sha256(self.head.as_bytes())
    }
}

impl fmt::Debug for Receipt {
    // The head is private, and the salts are secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receipt").finish_non_exhaustive()
    }
}

/// A salt has exactly 32 bytes, or content could be moved into it.
fn read_salts(given: Value<'_>) -> Option<KeptSalts> {
    let mut salts = KeptSalts::default();
    for (name, salt) in given.entries()? {
        salts[Content::from_name(name)? as usize] = Some(salt.lowercase_hex()?.into());
    }
    Some(salts)
}

fn malformed(sentence: String) -> InvalidInput {
    InvalidInput::new(Reason::InvalidInput, sentence)
}

shape! { [output] struct ReceiptFields {
    json: String,
    request_sha256: String,
    salts: Vec<ContentName>,
    request_record: Option<Bytes>,
    response_record: Option<Bytes>,
}}

crossings! {
    Receipt => ReceiptFields: |receipt| ReceiptFields {
        json: receipt.to_json(),
        request_sha256: receipt.request_sha256().cross(),
        salts: receipt.salts().into_iter().map(Cross::cross).collect(),
        request_record: receipt.http_record(Content::Request).map(Into::into),
        response_record: receipt.http_record(Content::Response).map(Into::into),
    };
}
