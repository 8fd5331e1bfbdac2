//! A reply's ChaCha20-Poly1305: RustCrypto's, or with the feature `ring`, that library's.

pub(super) use self::library::{open, seal};
use super::cipher::TAG_BYTES;
use crate::crypto::Secret;

pub(super) type Nonce = [u8; 12];
type Tag = [u8; TAG_BYTES];

#[cfg(not(feature = "ring"))]
mod library {
    use chacha20poly1305::aead::{Aead as _, AeadInOut as _, Payload};
    use chacha20poly1305::{ChaCha20Poly1305, KeyInit as _};

    use super::{Nonce, Secret, Tag};

    pub(crate) fn seal(key: &Secret, nonce: Nonce, aad: &[u8], chunk: &mut [u8]) -> Option<Tag> {
        let key = ChaCha20Poly1305::new((&**key).into());
        let tag = key.encrypt_inout_detached(&nonce.into(), aad, chunk.into());
        tag.ok().map(Tag::from)
    }

    pub(crate) fn open(key: &Secret, nonce: Nonce, aad: &[u8], msg: &[u8]) -> Option<Vec<u8>> {
        let key = ChaCha20Poly1305::new((&**key).into());
        key.decrypt(&nonce.into(), Payload { msg, aad }).ok()
    }
}

#[cfg(feature = "ring")]
mod library {
    use ring::aead::{self, Aad, CHACHA20_POLY1305, LessSafeKey, UnboundKey};

    use super::{Nonce, Secret, Tag};
    use crate::crypto::wiping_the_stack;

    pub(crate) fn seal(key: &Secret, nonce: Nonce, aad: &[u8], chunk: &mut [u8]) -> Option<Tag> {
        let nonce = aead::Nonce::assume_unique_for_key(nonce);
        with_key(key, |key| {
            let tag = key.seal_in_place_separate_tag(nonce, Aad::from(aad), chunk);
            tag.ok()?.as_ref().try_into().ok()
        })
    }

    pub(crate) fn open(key: &Secret, nonce: Nonce, aad: &[u8], msg: &[u8]) -> Option<Vec<u8>> {
        let (nonce, mut chunk) = (aead::Nonce::assume_unique_for_key(nonce), msg.to_vec());
        let length = with_key(key, |key| {
            let plaintext = key.open_in_place(nonce, Aad::from(aad), &mut chunk);
            Some(plaintext.ok()?.len())
        })?;
        chunk.truncate(length);
        Some(chunk)
    }

    /// `ring` never wipes a key, so its copy lasts for one chunk, on a stack that we wipe.
    fn with_key<T>(key: &Secret, work: impl FnOnce(&LessSafeKey) -> Option<T>) -> Option<T> {
        wiping_the_stack::<{ 8 << 10 }, _>(|| {
            let key = UnboundKey::new(&CHACHA20_POLY1305, key.as_ref()).ok()?;
            work(&LessSafeKey::new(key))
        })
    }
}
