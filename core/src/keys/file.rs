//! Secret keys in files: 64 hex digits, or PKCS#8 PEM (RFC 8410).

use pkcs8::der::asn1::OctetStringRef;
use pkcs8::der::{Decode as _, Encode as _};
use pkcs8::{
    AlgorithmIdentifierRef, LineEnding, ObjectIdentifier, PrivateKeyInfoRef, SecretDocument,
};
use zeroize::Zeroizing;

use super::{ChannelKey, SigningKey, invalid_key};
use crate::crypto::Secret;
use crate::encoding;
use crate::failure::NotSent;

const LABEL: &str = "PRIVATE KEY";
const MAX_FILE_BYTES: usize = 16 * 1024;

struct Algorithm {
    oid: ObjectIdentifier,
    mismatch: &'static str,
}

const ED25519: Algorithm = Algorithm {
    oid: ObjectIdentifier::new_unwrap("1.3.101.112"),
    mismatch: "the key file holds another kind of key; a signing key is Ed25519",
};

const X25519: Algorithm = Algorithm {
    oid: ObjectIdentifier::new_unwrap("1.3.101.110"),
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
    if text.contains("-----BEGIN") {
        return read_pem(text, algorithm);
    }
    encoding::from_hex(text)
        .map(Secret::new)
        .ok_or_else(|| invalid_key("the key file holds neither 64 hex digits nor PKCS#8 PEM"))
}

fn read_pem(text: &str, algorithm: &Algorithm) -> Result<Secret, NotSent> {
    let malformed = || invalid_key("the key file's PEM is not one well-formed PKCS#8 key");
    // Pasting indents lines and leaves blank ones, which RFC 7468's strict grammar refuses.
    let lines = text
        .split(['\r', '\n'])
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let pem = Zeroizing::new(lines.collect::<Vec<_>>().join("\n"));

    let label = pkcs8::der::pem::decode_label(pem.as_bytes()).map_err(|_| malformed())?;
    if label != LABEL {
        return Err(invalid_key(match label {
            "ENCRYPTED PRIVATE KEY" => "the key file is encrypted; decrypt it with `openssl pkey`",
            "PUBLIC KEY" => "the key file holds a public key, not a secret one",
            _ => "the key file's PEM is not PKCS#8, which starts with BEGIN PRIVATE KEY",
        }));
    }
    let (_, document) = SecretDocument::from_pem(&pem).map_err(|_| malformed())?;
    let info: PrivateKeyInfoRef<'_> = document.decode_msg().map_err(|_| malformed())?;
    if info.algorithm.oid != algorithm.oid {
        return Err(invalid_key(algorithm.mismatch));
    }
    <&OctetStringRef>::from_der(info.private_key.as_bytes())
        .ok()
        .and_then(|secret| secret.as_bytes().try_into().ok())
        .map(Secret::new)
        .ok_or_else(malformed)
}

fn write(secret: &Secret, algorithm: &Algorithm) -> Zeroizing<String> {
    let encode = || -> pkcs8::der::Result<_> {
        let secret = Zeroizing::new(OctetStringRef::new(secret.as_ref())?.to_der()?);
        let algorithm = AlgorithmIdentifierRef {
            oid: algorithm.oid,
            parameters: None,
        };
        let info = PrivateKeyInfoRef::new(algorithm, OctetStringRef::new(&secret)?);
        SecretDocument::encode_msg(&info)?.to_pem(LABEL, LineEnding::LF)
    };
    #[expect(
        clippy::expect_used,
        reason = "only lengths can fail, and they are constant"
    )]
    encode().expect("a 32-byte key fits in DER")
}
