//! What a key file turned out to be, and what to do about it. No sentence quotes the file.

use super::Half;
use crate::failure::{InvalidInput, Reason};

const IMPORT: &str =
    "`ca2a-response keygen NEW.pem --import-hex FILE`, and `--channel` for a channel key";

#[derive(Clone, Copy)]
pub(super) enum Fault {
    TooLarge,
    Empty,
    Unknown,
    Utf16,
    BareHex,
    NotHex,
    HexDigits(usize),
    HexPrefix,
    Raw,
    RawInBase64,
    Malformed,
    CutOff,
    SeveralKeys,
    OtherLabel,
    /// A public key where a secret one is needed, or the reverse.
    OtherHalf,
    WrongPublicKey,
    SigningKey,
    ChannelKey,
    /// The algorithm's name, with its article.
    OtherAlgorithm(&'static str),
    Certificate,
    Encrypted,
    Pkcs12,
    JavaKeystore,
    OpenSsh,
    Jwk,
}

impl Fault {
    pub(super) const RSA: Self = Self::OtherAlgorithm("an RSA");
    pub(super) const DSA: Self = Self::OtherAlgorithm("a DSA");
    pub(super) const ELLIPTIC_CURVE: Self = Self::OtherAlgorithm("an EC (ECDSA)");

    pub(super) fn refusal(self, half: Half) -> InvalidInput {
        let (subject, format) = match half {
            Half::Secret => ("the key file", "PKCS#8"),
            Half::Public => ("the public key", "SPKI"),
        };
        let cause: &str = match (self, half) {
            (Self::TooLarge, _) => "is over 256 KiB, too large to be a key",
            (Self::Empty, _) => "is empty",
            (Self::Unknown, Half::Secret) => "does not hold PKCS#8 in PEM or DER",
            (Self::Unknown, Half::Public) => "holds neither 64 hex digits nor SPKI in PEM or DER",
            (Self::BareHex, _) => {
                "holds bare hex, as a public key's file does; if it is a secret key, convert it"
            }
            (Self::NotHex, _) => "is not bare hex, and needs no import",
            (Self::Utf16, _) => {
                "is UTF-16, as PowerShell's `>` writes it; save it as UTF-8, or convert it with \
                 `iconv -f UTF-16 -t UTF-8`"
            }
            (Self::HexDigits(count), _) => &format!("must be 64 hex digits, and has {count}"),
            (Self::HexPrefix, _) => "must be 64 hex digits, without `0x`",
            (Self::Raw, _) => "is 32 raw bytes; write them in hex, with `xxd -p -c 32`",
            (Self::RawInBase64, _) => {
                "is 32 raw bytes in base64; write them in hex, with `base64 -d | xxd -p -c 32`"
            }
            (Self::Malformed, _) => &format!("is damaged: it is not well-formed {format}"),
            (Self::CutOff, _) => "is cut off: well-formed PEM has a BEGIN line and an END line",
            (Self::SeveralKeys, _) => "holds several keys, not one well-formed key; keep one",
            (Self::OtherLabel, Half::Secret) => "is PEM with no `BEGIN PRIVATE KEY` block",
            (Self::OtherLabel, Half::Public) => "is PEM with no `BEGIN PUBLIC KEY` block",
            (Self::OtherHalf, Half::Secret) => "holds a public key, not a secret one",
            (Self::OtherHalf | Self::Encrypted, Half::Public) => {
                "is a secret key; `openssl pkey -pubout` writes its public key"
            }
            (Self::WrongPublicKey, _) => "holds a public key that does not match its secret key",
            (Self::SigningKey, _) => {
                "holds an Ed25519 signing key, and a channel key is X25519; make one with \
                 `ca2a-response keygen --channel`"
            }
            (Self::ChannelKey, _) => {
                "holds an X25519 channel key, and a signing key is Ed25519; make one with \
                 `ca2a-response keygen`"
            }
            (Self::OtherAlgorithm(name), _) => &format!(
                "holds {name} key, which cannot be converted; `ca2a-response keygen` makes an \
                 Ed25519 signing key, or with `--channel` an X25519 channel key"
            ),
            (Self::Certificate, Half::Secret) => "holds a certificate, which has no secret key",
            (Self::Certificate, Half::Public) => {
                "is a certificate; take its key out with `openssl x509 -pubkey -noout`"
            }
            (Self::Encrypted, Half::Secret) => "is encrypted; decrypt it with `openssl pkey`",
            (Self::Pkcs12, _) => "is a PKCS#12 archive; unpack it with `openssl pkcs12 -nodes`",
            (Self::JavaKeystore, _) => {
                "is a Java keystore; make it PKCS#12 with `keytool -importkeystore`, and unpack \
                 that with `openssl pkcs12 -nodes`"
            }
            (Self::OpenSsh, _) => &format!(
                "is an OpenSSH or other SSH key; convert it to {format} PEM, for example with \
                 `load_ssh_private_key` or `load_ssh_public_key` of Python's `cryptography`"
            ),
            (Self::Jwk, _) => &format!(
                "is a JWK; convert it to {format} PEM, for example with `createPrivateKey` or \
                 `createPublicKey` of Node's `crypto`"
            ),
        };
        let import = match (self, half) {
            (Self::BareHex, _) => &format!(" with {IMPORT}"),
            (Self::Raw | Self::RawInBase64 | Self::HexPrefix, Half::Secret) => {
                &format!("; then convert the hex with {IMPORT}")
            }
            _ => "",
        };
        InvalidInput::new(Reason::InvalidKey, format!("{subject} {cause}{import}"))
    }
}
