//! Key files: PKCS#8 for a secret key, and SPKI or 64 hex digits for a public one.
//!
//! [`container`] takes off what a tool has wrapped around a key, [`structure`] reads the DER that
//! is left, and [`fault`] names whatever else a file turns out to be.

mod container;
mod fault;
mod pem;
mod structure;

use zeroize::Zeroizing;

use self::container::Contents;
use self::fault::Fault;
use self::structure::Algorithm;
use super::{ChannelKey, ChannelPublicKey, SigningKey, VerifyingKey};
use crate::failure::InvalidInput;

/// The half of a key pair that a file should hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Half {
    Secret,
    Public,
}

macro_rules! key_files {
    ($secret:ident, $public:ident, $algorithm:expr) => {
        impl $secret {
            /// Reads the contents of a key file: unencrypted PKCS#8 in PEM or DER. Text and
            /// certificates around PEM are skipped, and its line breaks may be lost.
            ///
            /// Bare hex is refused, because it could be a public key's file.
            ///
            /// The DER may be in base64 or hex, and a whole PEM file may be in base64. Quotes,
            /// indentation, a byte order mark, CRLF and lines that start with `#` are tolerated. So
            /// are PKCS#8 attributes, and the forms that Java 11 and `ring` 0.16 write. A file may
            /// have up to 256 KiB, and must hold only one key.
            pub fn parse(file: &[u8]) -> Result<Self, InvalidInput> {
                let refuse = |fault: Fault| fault.refusal(Half::Secret);
                let der = match container::open(file, Half::Secret).map_err(refuse)? {
                    Contents::Bare(_) => return Err(refuse(Fault::BareHex)),
                    Contents::Der(der) => der,
                };
                let pair = structure::read_secret(&der, $algorithm).map_err(refuse)?;
                let key = Self::from_bytes(pair.secret)?;
                pair.check(key.public_key().as_bytes()).map_err(refuse)?;
                Ok(key)
            }

            /// Reads a file of 64 hex digits. **Nothing shows that they are not a public key**, so
            /// use it once, to convert the file with [`to_pem`](Self::to_pem).
            pub fn import_hex(file: &[u8]) -> Result<Self, InvalidInput> {
                let refuse = |fault: Fault| fault.refusal(Half::Secret);
                match container::open(file, Half::Secret).map_err(refuse)? {
                    Contents::Bare(secret) => Self::from_bytes(secret.as_ref()),
                    Contents::Der(_) => Err(refuse(Fault::NotHex)),
                }
            }

            /// The secret key as PKCS#8 PEM.
            pub fn to_pem(&self) -> Zeroizing<String> {
                structure::write_secret(&self.to_bytes(), $algorithm)
            }
        }

        impl $public {
            /// Reads the contents of a public key's file: 64 hex digits, or SPKI in PEM or DER, as
            /// `openssl pkey -pubout` writes it.
            pub fn parse(file: &[u8]) -> Result<Self, InvalidInput> {
                (read_public(file, $algorithm).map(Self))
                    .map_err(|fault| fault.refusal(Half::Public))
            }
        }
    };
}

key_files!(SigningKey, VerifyingKey, Algorithm::Ed25519);
key_files!(ChannelKey, ChannelPublicKey, Algorithm::X25519);

fn read_public(file: &[u8], algorithm: Algorithm) -> Result<[u8; 32], Fault> {
    match container::open(file, Half::Public)? {
        Contents::Bare(key) => Ok(*key),
        Contents::Der(der) => structure::read_public(&der, algorithm),
    }
}
