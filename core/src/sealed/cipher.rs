//! The keys of Chunked Oblivious HTTP, under this profile's labels: HPKE for the request, and a
//! key exported from it for the reply.

use std::convert::Infallible;

use hkdf::Hkdf;
use hpke::rand_core::{TryCryptoRng, TryRng, utils};
use hpke::{OpModeS, Serializable as _};
use sha2::Sha256;
use zeroize::Zeroizing;

use super::aead::{self, Nonce};
use super::prekey::{Kem, PublicPrekey};
use crate::crypto::{self, Secret};
use crate::receipt::content::Salts;

type Kdf = hpke::kdf::HkdfSha256;
type Aead = hpke::aead::ChaCha20Poly1305;

/// The identifiers of the KEM and of those two.
const SUITE: [u8; 6] = [0x64, 0x7a, 0x00, 0x01, 0x00, 0x03];
const REQUEST_LABEL: &[u8] = label!("request").as_bytes();
const REPLY_LABEL: &[u8] = label!("response").as_bytes();

pub(crate) const REPLY_NONCE_BYTES: usize = 32;
pub(crate) const TAG_BYTES: usize = 16;

/// Seals one message's chunks, in order.
pub(crate) trait Seal {
    /// Encrypts `chunk` in place, and returns its tag.
    fn seal(&mut self, chunk: &mut [u8], aad: &[u8]) -> [u8; TAG_BYTES];
}

/// Opens one message's chunks, in order.
pub(crate) trait Open {
    fn open(&mut self, ciphertext: &[u8], aad: &[u8]) -> Option<Vec<u8>>;
}

/// All the randomness of one request's encryption.
pub(crate) type KeySeed = Zeroizing<[u8; 64]>;

/// What precedes a request's chunks.
pub(crate) struct Preamble {
    pub(crate) key_id: u8,
    /// The request's key, encapsulated to the prekey.
    enc: Vec<u8>,
}

impl Preamble {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        [&[self.key_id][..], &SUITE, &self.enc].concat()
    }

    /// Names this one encryption, so that a head and its proof serve in no other: whoever wraps
    /// them again can neither change the payload nor make the reply readable to itself.
    pub(crate) fn session(&self, prekey: &PublicPrekey) -> [u8; 32] {
        crypto::sha256(&[&prekey.bytes[..], &self.to_bytes()].concat())
    }
}

fn request_info(key_id: u8) -> Vec<u8> {
    [REQUEST_LABEL, &[0, key_id], &SUITE].concat()
}

/// The caller's end of the request.
pub(crate) struct RequestSealer {
    context: hpke::aead::AeadCtxS<Aead, Kdf, Kem>,
    pub(crate) preamble: Preamble,
}

impl RequestSealer {
    /// `seed` is fresh and secret.
    pub(crate) fn new(prekey: &PublicPrekey, seed: &KeySeed) -> Self {
        let setup = hpke::setup_sender_with_rng::<Aead, Kdf, Kem>(
            &OpModeS::Base,
            &prekey.key,
            &request_info(prekey.id),
            &mut DrawnSeed(Some(seed)),
        );
        #[expect(clippy::expect_used, reason = "X-Wing refuses no key that has parsed")]
        let (enc, context) = setup.expect("HPKE encapsulates");
        let preamble = Preamble {
            key_id: prekey.id,
            enc: enc.to_bytes().to_vec(),
        };
        Self { context, preamble }
    }

    pub(crate) fn reply_secret(&self) -> ReplySecret {
        ReplySecret::new(&self.preamble, |out| self.context.export(REPLY_LABEL, out))
    }

    pub(crate) fn salts(&self) -> Salts {
        salts(|label, out| self.context.export(label, out))
    }
}

impl Seal for RequestSealer {
    fn seal(&mut self, chunk: &mut [u8], aad: &[u8]) -> [u8; TAG_BYTES] {
        let tag = self.context.seal_inout_detached(chunk.into(), aad);
        #[expect(clippy::expect_used, reason = "no request has 2^64 chunks")]
        tag.expect("HPKE seals").to_bytes().into()
    }
}

/// Gives HPKE bytes that were drawn before, since it panics if its own source of them fails.
struct DrawnSeed<'a>(Option<&'a KeySeed>);

impl TryRng for DrawnSeed<'_> {
    type Error = Infallible;

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), Infallible> {
        #[expect(clippy::expect_used, reason = "a seed must never serve twice")]
        let seed = self.0.take().expect("HPKE draws one seed");
        out.copy_from_slice(seed.as_ref());
        Ok(())
    }

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_word_via_fill(self)
    }
}

impl TryCryptoRng for DrawnSeed<'_> {}

#[cfg(feature = "callee")]
pub(crate) use callee_end::{PREAMBLE_BYTES, RequestOpener};

#[cfg(feature = "callee")]
mod callee_end {
    use hpke::{Deserializable as _, OpModeR};

    use super::*;
    use crate::sealed::prekey::{Prekey, wiping_the_stack};

    const ENC_BYTES: usize = 1120;
    pub(crate) const PREAMBLE_BYTES: usize = 1 + SUITE.len() + ENC_BYTES;

    impl Preamble {
        /// `None` unless it names this suite.
        pub(crate) fn read(bytes: &[u8]) -> Option<Self> {
            let (&key_id, rest) = bytes.split_first()?;
            let enc = rest.strip_prefix(&SUITE)?.to_vec();
            Some(Self { key_id, enc })
        }
    }

    /// The callee's end of the request.
    pub(crate) struct RequestOpener(hpke::aead::AeadCtxR<Aead, Kdf, Kem>);

    impl RequestOpener {
        /// Only a chunk that opens shows that `prekey` is the right one.
        pub(crate) fn new(preamble: &Preamble, prekey: &Prekey) -> Option<Self> {
            let enc = <Kem as hpke::Kem>::EncappedKey::from_bytes(&preamble.enc).ok()?;
            let info = request_info(preamble.key_id);
            let context = wiping_the_stack(|| {
                hpke::setup_receiver(&OpModeR::Base, &prekey.secret, &enc, &info)
            });
            context.ok().map(Self)
        }

        pub(crate) fn reply_secret(&self, preamble: &Preamble) -> ReplySecret {
            ReplySecret::new(preamble, |out| self.0.export(REPLY_LABEL, out))
        }

        pub(crate) fn salts(&self) -> Salts {
            salts(|label, out| self.0.export(label, out))
        }
    }

    impl Open for RequestOpener {
        fn open(&mut self, ciphertext: &[u8], aad: &[u8]) -> Option<Vec<u8>> {
            self.0.open(ciphertext, aad).ok()
        }
    }
}

fn exported(export: impl FnOnce(&mut [u8]) -> Result<(), hpke::HpkeError>) -> Secret {
    let mut secret = Secret::default();
    #[expect(clippy::expect_used, reason = "the length is a constant")]
    export(secret.as_mut()).expect("HPKE exports up to 8160 bytes");
    secret
}

fn salts(export: impl Fn(&[u8], &mut [u8]) -> Result<(), hpke::HpkeError>) -> Salts {
    Salts::derive(|content| {
        let label = [label!("salt "), content.as_str()].concat();
        exported(|out| export(label.as_bytes(), out))
    })
}

/// What both ends derive the reply's key from, together with the reply's nonce.
pub(crate) struct ReplySecret {
    exported: Secret,
    enc: Vec<u8>,
}

impl ReplySecret {
    fn new(
        preamble: &Preamble,
        export: impl FnOnce(&mut [u8]) -> Result<(), hpke::HpkeError>,
    ) -> Self {
        Self {
            exported: exported(export),
            enc: preamble.enc.clone(),
        }
    }

    pub(crate) fn cipher(&self, reply_nonce: &[u8]) -> ReplyCipher {
        let salt = [&self.enc, reply_nonce].concat();
        let hkdf = Hkdf::<Sha256>::new(Some(&salt), self.exported.as_ref());
        let (mut key, mut base_nonce) = (Secret::default(), Nonce::default());
        #[expect(clippy::expect_used, reason = "the lengths are constants")]
        (hkdf.expand(b"key", key.as_mut()))
            .and_then(|()| hkdf.expand(b"nonce", &mut base_nonce))
            .expect("HKDF-SHA256 gives up to 8160 bytes");
        ReplyCipher {
            key,
            base_nonce,
            chunk_number: 0,
        }
    }
}

/// Either end of the reply.
pub(crate) struct ReplyCipher {
    key: Secret,
    base_nonce: Nonce,
    chunk_number: u64,
}

impl ReplyCipher {
    /// The chunk's number is part of its nonce, so a chunk opens only in its own place.
    fn next_nonce(&mut self) -> Nonce {
        let mut nonce = self.base_nonce;
        let number = self.chunk_number.to_be_bytes();
        for (byte, mask) in nonce.iter_mut().rev().zip(number.into_iter().rev()) {
            *byte ^= mask;
        }
        self.chunk_number += 1;
        nonce
    }
}

impl Seal for ReplyCipher {
    fn seal(&mut self, chunk: &mut [u8], aad: &[u8]) -> [u8; TAG_BYTES] {
        let nonce = self.next_nonce();
        let tag = aead::seal(&self.key, nonce, aad, chunk);
        #[expect(
            clippy::expect_used,
            reason = "a chunk is far below the cipher's limit"
        )]
        tag.expect("ChaCha20-Poly1305 seals")
    }
}

impl Open for ReplyCipher {
    fn open(&mut self, ciphertext: &[u8], aad: &[u8]) -> Option<Vec<u8>> {
        let nonce = self.next_nonce();
        aead::open(&self.key, nonce, aad, ciphertext)
    }
}
