//! What the relying party supplies on any platform: policy files, PEM and DER.

use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, CertificateRevocationListDer, SubjectPublicKeyInfoDer};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::invalid_term;
use crate::encoding;
use crate::failure::{InvalidInput, Reason};

const MAX_FILE_BYTES: usize = 1 << 20;

/// The contents of a file of bounded size, without the byte order mark that some editors add.
pub(super) fn contents(file: &[u8]) -> Result<&[u8], &'static str> {
    if file.len() > MAX_FILE_BYTES {
        return Err("larger than 1 MiB");
    }
    Ok(encoding::without_bom(file))
}

/// The `trust` of a policy file of version 1.
pub(super) fn policy_kind(json: &[u8]) -> Result<String, InvalidInput> {
    #[derive(Deserialize)]
    #[serde(expecting = "a JSON object")]
    struct Header {
        version: u64,
        trust: String,
    }

    let json = contents(json).map_err(unreadable)?;
    let header: Header = serde_json::from_slice(json).map_err(unreadable)?;
    if header.version != 1 {
        return Err(invalid_term("version", "this release reads version 1"));
    }
    Ok(header.trust)
}

/// The terms of a policy file whose `trust` is `kind`.
pub(super) fn policy_terms<T: DeserializeOwned>(
    json: &[u8],
    kind: &str,
) -> Result<T, InvalidInput> {
    // The header goes first, so that a later version is not reported as an unknown field.
    if policy_kind(json)? != kind {
        return Err(invalid_term("trust", format_args!("expected \"{kind}\"")));
    }
    let json = encoding::without_bom(json);
    // A line and a column mean nothing to someone who passed the terms as arguments.
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(json))
        .map_err(unreadable)
}

fn unreadable(cause: impl std::fmt::Display) -> InvalidInput {
    // serde repeats an unknown name as it was written.
    let cause = cause.to_string().replace(char::is_control, "\u{fffd}");
    InvalidInput::new(
        Reason::InvalidPolicy,
        format!("the policy cannot be read: {cause}"),
    )
}

/// What a PEM or DER file may hold.
pub(super) trait DerObject: PemObject + From<Vec<u8>> {
    /// The refusal of files that hold none.
    const MISSING: &str;
}

impl DerObject for CertificateDer<'static> {
    const MISSING: &str = "a certificate is needed, and this has neither DER nor a PEM block \
        `BEGIN CERTIFICATE` in ASCII or UTF-8 text";
}

impl DerObject for CertificateRevocationListDer<'static> {
    const MISSING: &str = "a CRL is needed, and this has neither DER nor a PEM block \
        `BEGIN X509 CRL` in ASCII or UTF-8 text";
}

impl DerObject for SubjectPublicKeyInfoDer<'static> {
    const MISSING: &str = "a public key is needed, as a PEM block `BEGIN PUBLIC KEY` in ASCII or \
        UTF-8 text: `tpm2_readpublic --format=pem` writes one";
}

/// The certificates, CRLs or keys in PEM and DER files that were joined end to end: at least one.
/// Other text, and PEM blocks of other kinds, are passed over.
pub(super) fn der_objects<T: DerObject>(files: &[u8]) -> Result<Vec<T>, &'static str> {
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
        return Err(T::MISSING);
    }
    Ok(objects)
}

/// JSON that a policy holds as a value, or as a string: a binding then need not parse a file.
#[cfg(feature = "tdx")]
pub(super) fn embedded_json(term: &serde_json::value::RawValue) -> String {
    serde_json::from_str(term.get()).unwrap_or_else(|_| term.get().to_owned())
}

/// Base64 in either alphabet, with or without padding and line breaks.
#[cfg(feature = "tdx")]
pub(super) fn from_base64(text: &[u8]) -> Option<Vec<u8>> {
    use base64::Engine as _;
    use base64::engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT};

    let digits: Vec<u8> = text
        .iter()
        .copied()
        .filter(|c| !c.is_ascii_whitespace())
        .collect();
    let decoded = URL_SAFE_PAD_INDIFFERENT.decode(&digits);
    decoded
        .or_else(|_| STANDARD_PAD_INDIFFERENT.decode(&digits))
        .ok()
}

#[cfg(feature = "azure")]
pub(super) fn to_pem(label: &str, contents: &[u8]) -> String {
    use base64::prelude::{BASE64_STANDARD, Engine as _};

    let lines = contents
        .chunks(48)
        .map(|line| BASE64_STANDARD.encode(line) + "\n");
    format!(
        "-----BEGIN {label}-----\n{}-----END {label}-----\n",
        String::from_iter(lines)
    )
}
