//! Secret keys in files: 64 hex digits, or PKCS#8 PEM.

use base64ct::{Base64, Encoding as _};
use pkcs8::der::asn1::{AnyRef, OctetStringRef};
use pkcs8::der::{self, Decode as _, Encode as _, Reader as _};
use pkcs8::{
    AlgorithmIdentifierRef, LineEnding, ObjectIdentifier, PrivateKeyInfoRef, SecretDocument,
    Version,
};
use zeroize::Zeroizing;

use super::{ChannelKey, SigningKey, invalid_key};
use crate::crypto::Secret;
use crate::encoding;
use crate::failure::NotSent;

const LABEL: &str = "PRIVATE KEY";
const MAX_FILE_BYTES: usize = 16 * 1024;

/// One of the algorithms of RFC 8410.
struct Algorithm {
    identifier: AlgorithmIdentifierRef<'static>,
    /// What to say of a file with any other algorithm.
    mismatch: &'static str,
}

impl Algorithm {
    const fn new(oid: &str, mismatch: &'static str) -> Self {
        let identifier = AlgorithmIdentifierRef {
            oid: ObjectIdentifier::new_unwrap(oid),
            parameters: None,
        };
        Self {
            identifier,
            mismatch,
        }
    }
}

const ED25519: Algorithm = Algorithm::new(
    "1.3.101.112",
    "the key file holds another kind of key; a signing key is Ed25519",
);

const X25519: Algorithm = Algorithm::new(
    "1.3.101.110",
    "the key file holds another kind of key; a channel key is X25519",
);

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
    let der = der.ok_or_else(malformed)?;
    let (identifier, private_key) = read_pkcs8(&der).map_err(|_| malformed())?;
    if identifier != algorithm.identifier {
        return Err(invalid_key(algorithm.mismatch));
    }
    // RFC 8410 wraps the secret in a second octet string.
    <&OctetStringRef>::from_der(private_key.as_bytes())
        .ok()
        .and_then(|secret| secret.as_bytes().try_into().ok())
        .map(Secret::new)
        .ok_or_else(malformed)
}

/// The algorithm and the private key. The attributes and the public key that may follow are not
/// read: `PrivateKeyInfo` would refuse the wrongly tagged public key that `ring` 0.16 writes.
fn read_pkcs8(der: &[u8]) -> der::Result<(AlgorithmIdentifierRef<'_>, &OctetStringRef)> {
    AnyRef::from_der(der)?.sequence(|fields| {
        Version::decode(fields)?;
        let key = (fields.decode()?, fields.decode()?);
        fields.drain(fields.remaining_len())?;
        Ok(key)
    })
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

fn write(secret: &Secret, algorithm: &Algorithm) -> Zeroizing<String> {
    let encode = || -> der::Result<_> {
        let private_key = Zeroizing::new(OctetStringRef::new(secret.as_ref())?.to_der()?);
        let key = PrivateKeyInfoRef::new(algorithm.identifier, OctetStringRef::new(&private_key)?);
        SecretDocument::encode_msg(&key)?.to_pem(LABEL, LineEnding::LF)
    };
    #[expect(clippy::expect_used, reason = "every length is a small constant")]
    encode().expect("DER holds a 32-byte key")
}
