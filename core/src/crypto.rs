//! The library primitives, in the shapes that the protocol uses them.

use hkdf::Hkdf;
use hmac::{Hmac, KeyInit as _, Mac as _};
use sha2::{Digest as _, Sha256};
use zeroize::Zeroizing;

use crate::failure::{InvalidInput, Reason};

pub(crate) type Secret = Zeroizing<[u8; 32]>;

pub(crate) fn random<const N: usize>() -> Result<Zeroizing<[u8; N]>, InvalidInput> {
    let mut bytes = Zeroizing::new([0; N]);
    getrandom::fill(bytes.as_mut())
        .map_err(|_| InvalidInput::new(Reason::NoRandomness, "the system gave no random bytes"))?;
    Ok(bytes)
}

/// Runs `work`, and then wipes so many bytes of the stack that it used.
#[cfg(any(feature = "callee", feature = "ring"))]
pub(crate) fn wiping_the_stack<const BYTES: usize, T>(work: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn in_own_frame<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    let result = in_own_frame(work);
    zeroize::zeroize_stack::<BYTES>();
    result
}

/// A fresh nonce or identifier: 128 bits in hex.
pub(crate) fn random_token() -> Result<String, InvalidInput> {
    Ok(hex::encode(random::<16>()?.as_ref()))
}

pub(crate) fn sha256(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// HKDF-SHA256 over the concatenation of `material`.
pub(crate) fn derive_key(salt: Option<&[u8]>, material: &[&[u8]], info: &str) -> Secret {
    let material = Zeroizing::new(material.concat());
    let mut key = Secret::default();
    #[expect(clippy::expect_used, reason = "the length is a constant")]
    Hkdf::<Sha256>::new(salt, &material)
        .expand(info.as_bytes(), key.as_mut())
        .expect("HKDF-SHA256 gives up to 8160 bytes");
    key
}

/// HMAC-SHA256.
pub(crate) struct Mac(Hmac<Sha256>);

impl Mac {
    /// Over `domain ‖ 0x00 ‖ parts`.
    pub(crate) fn new(key: &Secret, domain: &str, parts: &[&[u8]]) -> Self {
        let mut mac = Self::of(key, domain.as_bytes());
        mac.0.update(&[0]);
        for part in parts {
            mac.0.update(part);
        }
        mac
    }

    /// Over `message` alone, for a key that serves nothing else.
    pub(crate) fn of(key: &Secret, message: &[u8]) -> Self {
        #[expect(clippy::expect_used, reason = "HMAC has no invalid key length")]
        let mac = Hmac::new_from_slice(key.as_ref()).expect("HMAC takes any key");
        Self(mac.chain_update(message))
    }

    pub(crate) fn tag(self) -> [u8; 32] {
        self.0.finalize().into_bytes().into()
    }

    /// Compares in constant time.
    pub(crate) fn matches(self, tag: &[u8; 32]) -> bool {
        self.0.verify_slice(tag).is_ok()
    }
}
