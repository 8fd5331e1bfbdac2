//! What the relying party supplies on either platform: policy files, PEM and measurements.

use rustls_pki_types::pem::PemObject;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::invalid_term;
use crate::encoding;
use crate::failure::{NotSent, Reason};

const MAX_FILE_BYTES: usize = 1 << 20;
const DIGEST_LABEL: &str = "sha384:";

/// The contents of a file of bounded size, without the byte order mark that some editors add.
pub(super) fn contents(file: &[u8]) -> Result<&[u8], &'static str> {
    if file.len() > MAX_FILE_BYTES {
        return Err("larger than 1 MiB");
    }
    Ok(encoding::without_bom(file))
}

/// The terms of a policy file whose `trust` is `kind`.
pub(super) fn policy_terms<T: DeserializeOwned>(json: &[u8], kind: &str) -> Result<T, NotSent> {
    #[derive(Deserialize)]
    #[serde(expecting = "a JSON object")]
    struct Header {
        version: u64,
        trust: String,
    }

    // The header goes first, so that a later version is not reported as an unknown field.
    let json = contents(json).map_err(unreadable)?;
    let header: Header = serde_json::from_slice(json).map_err(unreadable)?;
    if header.version != 1 {
        return Err(invalid_term("version", "this release reads version 1"));
    }
    if header.trust != kind {
        return Err(invalid_term("trust", format_args!("expected \"{kind}\"")));
    }
    // A line and a column mean nothing to someone who passed the terms as arguments.
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(json))
        .map_err(unreadable)
}

fn unreadable(cause: impl std::fmt::Display) -> NotSent {
    // serde repeats an unknown name as it was written.
    let cause = cause.to_string().replace(char::is_control, "\u{fffd}");
    NotSent::new(
        Reason::InvalidPolicy,
        format!("the policy cannot be read: {cause}"),
    )
}

/// The certificates or CRLs in PEM and DER files that were joined end to end: at least one.
/// Other text, and PEM blocks of other kinds, are passed over.
pub(super) fn der_objects<T>(files: &[u8]) -> Result<Vec<T>, &'static str>
where
    T: PemObject + From<Vec<u8>>,
{
    let (mut objects, mut text) = (Vec::new(), Vec::new());
    let mut rest = contents(files)?;
    while let Some((&byte, after)) = rest.split_first() {
        // A SEQUENCE with a two-byte length. No UTF-8 text has these first two bytes.
        if let [0x30, 0x82, high, low, ..] = *rest {
            let length = 4 + usize::from(u16::from_be_bytes([high, low]));
            let (der, after) = rest
                .split_at_checked(length)
                .ok_or("a DER file is cut short")?;
            objects.push(der.to_vec().into());
            rest = after;
        } else {
            // The PEM parser sees a boundary only at the start of a line, where joining files
            // leaves a byte order mark or the last block's end, and pasting leaves indentation.
            if rest.starts_with(b"-----BEGIN") || rest.starts_with(b"-----END") {
                text.push(b'\n');
            }
            text.push(byte);
            rest = after;
        }
    }
    for block in T::pem_slice_iter(&text) {
        objects.push(block.map_err(|_| "a PEM block is damaged or cut short")?);
    }
    if objects.is_empty() {
        return Err("found neither DER nor a PEM block of the right kind in ASCII or UTF-8 text");
    }
    Ok(objects)
}

/// A SHA-384 digest as policies, claims and offers write it.
pub(super) fn measurement(digest: &[u8; 48]) -> String {
    format!("{DIGEST_LABEL}{}", hex::encode(digest))
}

/// The values that a policy allows for one measurement: at least one.
#[derive(Clone, Debug)]
pub(super) struct Allowed(Vec<String>);

impl Allowed {
    pub(super) fn new(
        term: &str,
        values: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, NotSent> {
        let normalize = |value: &str| {
            let digest = hex::FromHex::from_hex(value.strip_prefix(DIGEST_LABEL)?).ok()?;
            Some(measurement(&digest))
        };
        let values: Option<Vec<_>> = values.into_iter().map(|v| normalize(v.as_ref())).collect();
        match values {
            None => Err(invalid_term(
                term,
                "each must be \"sha384:\" and 96 hex digits",
            )),
            Some(values) if values.is_empty() => Err(invalid_term(term, EMPTY_LIST)),
            Some(values) => Ok(Self(values)),
        }
    }

    pub(super) fn contains(&self, measurement: &str) -> bool {
        self.0.iter().any(|allowed| allowed == measurement)
    }
}

pub(super) const EMPTY_LIST: &str = "the list is empty, so nothing could pass";
