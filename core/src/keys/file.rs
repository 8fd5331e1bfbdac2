//! Secret keys in files: 64 hex digits, or PKCS#8 PEM.
//!
//! RFC 8410 leaves these keys one DER layout up to the secret, so it is matched and not parsed. A
//! general DER reader would take a sixth of the npm package's size.

use base64ct::{Base64, Encoding as _};
use zeroize::Zeroizing;

use super::{ChannelKey, SigningKey, invalid_key};
use crate::crypto::Secret;
use crate::encoding;
use crate::failure::NotSent;

const LABEL: &str = "PRIVATE KEY";
const MAX_FILE_BYTES: usize = 16 * 1024;

struct Algorithm {
    /// The last arc of its object identifier, 1.3.101.x.
    arc: u8,
    mismatch: &'static str,
}

impl Algorithm {
    /// What lies between a key's version and its secret: the algorithm, and the headers of two
    /// nested octet strings.
    fn header(&self) -> [u8; 11] {
        [0x30, 5, 0x06, 3, 43, 101, self.arc, 0x04, 34, 0x04, 32]
    }
}

const ED25519: Algorithm = Algorithm {
    arc: 112,
    mismatch: "the key file holds another kind of key; a signing key is Ed25519",
};

const X25519: Algorithm = Algorithm {
    arc: 110,
    mismatch: "the key file holds another kind of key; a channel key is X25519",
};

impl SigningKey {
    /// Reads the contents of a key file: the seed in hex, or PKCS#8 PEM.
    pub fn parse(file: &[u8]) -> Result<Self, NotSent> {
        Self::from_bytes(read(file, &ED25519)?.as_ref())
    }

    /// The secret key as PKCS#8 PEM.
    pub fn to_pem(&self) -> Zeroizing<String> {
        write(&self.to_bytes(), &ED25519)
    }
}

impl ChannelKey {
    /// Reads the contents of a key file: the secret in hex, or PKCS#8 PEM.
    pub fn parse(file: &[u8]) -> Result<Self, NotSent> {
        Self::from_bytes(read(file, &X25519)?.as_ref())
    }

    /// The secret key as PKCS#8 PEM.
    pub fn to_pem(&self) -> Zeroizing<String> {
        write(&self.to_bytes(), &X25519)
    }
}

fn read(file: &[u8], algorithm: &Algorithm) -> Result<Secret, NotSent> {
    if file.len() > MAX_FILE_BYTES {
        return Err(invalid_key(
            "the key file is over 16 KiB, too large to be a key",
        ));
    }
    let text = str::from_utf8(encoding::without_bom(file))
        .map_err(|_| invalid_key("the key file is not UTF-8 text; save it as hex or PEM in UTF-8"))?
        .trim();
    if lines(text).any(|line| line.starts_with("-----")) {
        return read_pem(text, algorithm);
    }
    encoding::from_hex(text.as_bytes())
        .map(Secret::new)
        .ok_or_else(|| invalid_key("the key file holds neither 64 hex digits nor PKCS#8 PEM"))
}

fn read_pem(text: &str, algorithm: &Algorithm) -> Result<Secret, NotSent> {
    let malformed = || invalid_key("the key file's PEM is not one well-formed PKCS#8 key");
    let (label, der) = decode_pem(text).ok_or_else(malformed)?;
    if label != LABEL {
        return Err(invalid_key(match label {
            "ENCRYPTED PRIVATE KEY" => "the key file is encrypted; decrypt it with `openssl pkey`",
            "PUBLIC KEY" => "the key file holds a public key, not a secret one",
            _ => "the key file's PEM is not PKCS#8, which starts with BEGIN PRIVATE KEY",
        }));
    }
    let Some([0x02, 1, 0 | 1, key @ ..]) = der.as_deref().and_then(|der| sequence(der)) else {
        return Err(malformed());
    };
    // Attributes and the public key may follow the secret.
    key.strip_prefix(&algorithm.header())
        .ok_or_else(|| invalid_key(algorithm.mismatch))?
        .first_chunk()
        .map(|secret| Secret::new(*secret))
        .ok_or_else(malformed)
}

/// Pasting indents lines and leaves blank ones, which RFC 7468's strict grammar refuses.
fn lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(['\r', '\n']).map(str::trim)
}

/// The label of the text's one block, and its contents if they are base64.
fn decode_pem(text: &str) -> Option<(&str, Option<Zeroizing<Vec<u8>>>)> {
    let mut lines = lines(text);
    let begin = lines.find_map(|line| line.strip_prefix("-----BEGIN "))?;
    if lines.next_back()?.strip_prefix("-----END ")? != begin {
        return None;
    }
    let label = begin.strip_suffix("-----")?;
    let mut base64 = Zeroizing::new(String::with_capacity(text.len()));
    base64.extend(lines);
    Some((label, Base64::decode_vec(&base64).ok().map(Zeroizing::new)))
}

/// The contents of the DER sequence that is all of `der`.
fn sequence(der: &[u8]) -> Option<&[u8]> {
    let (length, contents) = match *der {
        [0x30, length @ ..=0x7f, ref rest @ ..] | [0x30, 0x81, length, ref rest @ ..] => {
            (length.into(), rest)
        }
        [0x30, 0x82, high, low, ref rest @ ..] => (u16::from_be_bytes([high, low]), rest),
        _ => return None,
    };
    (contents.len() == usize::from(length)).then_some(contents)
}

fn write(secret: &Secret, algorithm: &Algorithm) -> Zeroizing<String> {
    let sequence_and_version = [0x30, 46, 0x02, 1, 0];
    let der = [&sequence_and_version[..], &algorithm.header(), &secret[..]];
    let base64 = Zeroizing::new(Base64::encode_string(&Zeroizing::new(der.concat())));
    let pem = [
        "-----BEGIN ",
        LABEL,
        "-----\n",
        &base64,
        "\n-----END ",
        LABEL,
        "-----\n",
    ];
    Zeroizing::new(pem.concat())
}
