//! Ed25519 keys, which name the parties to a delegation, and X25519 keys, which name a channel.

#[cfg(feature = "key-files")]
mod file;

use std::fmt;
use std::str::FromStr;

use curve25519_dalek::MontgomeryPoint;
use ed25519_dalek::Signer as _;
use x25519_dalek::SharedSecret;
use zeroize::Zeroizing;

use crate::crypto;
use crate::failure::{InvalidInput, NotSent, Reason};

macro_rules! public_key {
    ($(#[$doc:meta])+ $name:ident) => {
        $(#[$doc])+
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) [u8; 32]);

        impl $name {
            /// The key with these bytes.
            pub fn from_bytes(bytes: [u8; 32]) -> Self {
                Self(bytes)
            }

            /// The key's bytes.
            pub fn as_bytes(&self) -> &[u8; 32] {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidInput;

            #[cfg(feature = "key-files")]
            fn from_str(text: &str) -> Result<Self, InvalidInput> {
                Self::parse(text.as_bytes())
            }

            #[cfg(not(feature = "key-files"))]
            fn from_str(hex: &str) -> Result<Self, InvalidInput> {
                use crate::encoding;

                let sentence = "a public key must be 64 hex digits";
                // The text is often a whole file.
                encoding::from_hex(encoding::without_bom(hex.as_bytes()).trim_ascii())
                    .map(Self)
                    .ok_or_else(|| InvalidInput::new(Reason::InvalidKey, sentence))
            }
        }

        crossings! { $name => String: |key| key.to_string(); }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&hex::encode(self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }
    };
}

public_key! {
    /// The public half of a [`SigningKey`]. It displays as hex, and parses from hex or, with the
    /// feature `key-files`, from PEM.
    VerifyingKey
}

public_key! {
    /// The public half of a [`ChannelKey`]. It displays as hex, and parses from hex or, with the
    /// feature `key-files`, from PEM.
    ChannelPublicKey
}

impl VerifyingKey {
    /// Strict verification: a small-order key, for which anyone can sign, never verifies.
    pub(crate) fn verifies(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        ed25519_dalek::VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(message, &signature.into()))
            .is_ok()
    }

    /// Verification as RFC 8032 has it, for where a signature grants nothing.
    #[cfg(feature = "revocation")]
    pub(crate) fn verifies_leniently(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        use ed25519_dalek::Verifier as _;

        ed25519_dalek::VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify(message, &signature.into()))
            .is_ok()
    }

    /// Checks what a host's signer returned, so that a wrong key fails here and not at the peer.
    pub(crate) fn check_host_signature(
        &self,
        message: &[u8],
        signature: &[u8],
    ) -> Result<[u8; 64], InvalidInput> {
        <[u8; 64]>::try_from(signature)
            .ok()
            .filter(|signature| self.verifies(message, signature))
            .ok_or_else(|| {
                let sentence = "the signer did not return an Ed25519 signature by its public key";
                InvalidInput::new(Reason::SignerFailed, sentence)
            })
    }
}

impl ChannelPublicKey {
    pub(crate) fn is_low_order(&self) -> bool {
        // The cofactors of the curve and of its twist both divide 8, which is 0b1000.
        let eightfold =
            MontgomeryPoint(self.0).mul_bits_be([true, false, false, false].into_iter());
        eightfold.to_bytes() == [0; 32]
    }
}

/// A secret Ed25519 key: it issues credentials, and proves that its owner holds one.
#[derive(Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// A fresh key.
    pub fn generate() -> Result<Self, InvalidInput> {
        Self::from_bytes(crypto::random::<32>()?.as_ref())
    }

    /// The key with this 32-byte seed.
    pub fn from_bytes(seed: &[u8]) -> Result<Self, InvalidInput> {
        Ok(Self(secret_bytes(seed)?.into()))
    }

    /// The secret seed.
    pub fn to_bytes(&self) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(self.0.to_bytes())
    }

    /// The key that credentials name as issuer or subject.
    pub fn public_key(&self) -> VerifyingKey {
        VerifyingKey(self.0.verifying_key().to_bytes())
    }

    /// Signs `message` with plain Ed25519.
    pub fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SigningKey(public {})", self.public_key())
    }
}

/// A secret X25519 key: payloads are sealed to it, and replies are authenticated with it.
#[derive(Clone)]
pub struct ChannelKey {
    pub(crate) secret: x25519_dalek::StaticSecret,
    pub(crate) public: ChannelPublicKey,
}

impl ChannelKey {
    /// A fresh key.
    pub fn generate() -> Result<Self, InvalidInput> {
        Self::from_bytes(crypto::random::<32>()?.as_ref())
    }

    /// The key with this 32-byte secret.
    pub fn from_bytes(secret: &[u8]) -> Result<Self, InvalidInput> {
        let secret = x25519_dalek::StaticSecret::from(*secret_bytes(secret)?);
        let public = ChannelPublicKey(x25519_dalek::PublicKey::from(&secret).to_bytes());
        Ok(Self { secret, public })
    }

    /// The secret.
    pub fn to_bytes(&self) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(self.secret.to_bytes())
    }

    /// The key that callers appraise or pin.
    pub fn public_key(&self) -> ChannelPublicKey {
        self.public
    }

    /// The *signer* of an agent with this key: the key that signs its receipts, and that callers
    /// give their grants to.
    pub fn signer_key(&self) -> VerifyingKey {
        self.signer().public_key()
    }

    /// Users pin the signer, so this derivation must never change.
    pub(crate) fn signer(&self) -> SigningKey {
        let secret = self.clamped_secret();
        let seed = crypto::derive_key(None, &[&*secret], "ca2a-response/agent signer/v1");
        SigningKey((&*seed).into())
    }

    pub(crate) fn clamped_secret(&self) -> crypto::Secret {
        curve25519_dalek::scalar::clamp_integer(*self.secret.as_bytes()).into()
    }

    /// Refuses a low-order point, with which anyone could compute the result.
    pub(crate) fn agree(&self, other: &ChannelPublicKey) -> Result<SharedSecret, WeakKey> {
        Some(self.secret.diffie_hellman(&other.0.into()))
            .filter(SharedSecret::was_contributory)
            .ok_or(WeakKey)
    }
}

impl fmt::Debug for ChannelKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ChannelKey(public {})", self.public)
    }
}

/// The other side's channel key gives an all-zero shared secret.
#[derive(Debug)]
pub(crate) struct WeakKey;

impl From<WeakKey> for NotSent {
    fn from(_: WeakKey) -> Self {
        Self::new(
            Reason::InvalidKey,
            "the peer's channel key is a low-order point",
        )
    }
}

fn secret_bytes(secret: &[u8]) -> Result<&[u8; 32], InvalidInput> {
    secret.try_into().map_err(|_| {
        let sentence = format!("a secret key must be 32 bytes, not {}", secret.len());
        InvalidInput::new(Reason::InvalidKey, sentence)
    })
}
