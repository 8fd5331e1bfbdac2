//! The encapsulation on its own, to make messages that neither of our ends would send.

use std::convert::Infallible;

use chacha20poly1305::KeyInit as _;
use chacha20poly1305::aead::{Aead as _, Payload};
use hpke::rand_core::{TryCryptoRng, TryRng, utils};
use hpke::{Deserializable as _, Serializable as _};

type Kem = hpke::kem::X25519HkdfSha256;
type Kdf = hpke::kdf::HkdfSha256;
type Aead = hpke::aead::ChaCha20Poly1305;

const HEADER_BYTES: usize = 7;
pub const PREAMBLE_BYTES: usize = HEADER_BYTES + 32;
pub const NONCE_BYTES: usize = 32;

pub fn record(kind: u8, content: &[u8]) -> Vec<u8> {
    [&[kind][..], &(content.len() as u32).to_be_bytes(), content].concat()
}

/// Each chunk of a well-formed message, with its length, and last the final chunk.
pub fn split_chunks(mut chunks: &[u8]) -> Vec<&[u8]> {
    let mut found = Vec::new();
    while let Some(first) = chunks.first() {
        let prefix = &chunks[..1 << (first >> 6)];
        let length = (prefix[1..].iter()).fold(usize::from(first & 0x3f), |sum, byte| {
            sum << 8 | usize::from(*byte)
        });
        found.push(chunks.split_off(..prefix.len() + length.max(16)).unwrap());
    }
    found
}

fn seal_chunks(plaintext: &[u8], mut seal: impl FnMut(&[u8], &[u8]) -> Vec<u8>) -> Vec<u8> {
    let mut out = Vec::new();
    for chunk in plaintext.chunks(16_384) {
        let ciphertext = seal(chunk, b"");
        out.extend((0x8000_0000 | ciphertext.len() as u32).to_be_bytes());
        out.extend(ciphertext);
    }
    [out, vec![0], seal(b"", b"final")].concat()
}

fn info(header: &[u8]) -> Vec<u8> {
    [b"ca2a-response/sealed/v1 request\0", header].concat()
}

/// A request to `callee`, under a key pair that depends on `seed` alone. `plaintext` is told the
/// request's preamble.
pub fn seal_request(
    callee: &[u8; 32],
    seed: u8,
    plaintext: impl FnOnce(&[u8]) -> Vec<u8>,
) -> Vec<u8> {
    let header = [callee[0], 0, 0x20, 0, 1, 0, 3];
    let key = <Kem as hpke::Kem>::PublicKey::from_bytes(callee).unwrap();
    let (mode, info) = (hpke::OpModeS::Base, info(&header));
    let (enc, mut context) =
        hpke::setup_sender_with_rng::<Aead, Kdf, Kem>(&mode, &key, &info, &mut Repeat(seed))
            .unwrap();
    let preamble = [&header[..], &enc.to_bytes()].concat();
    let chunks = seal_chunks(&plaintext(&preamble), |chunk, aad| {
        context.seal(chunk, aad).unwrap()
    });
    [preamble, chunks].concat()
}

/// A well-formed request, as its callee sees it.
pub struct OpenedRequest {
    pub plaintext: Vec<u8>,
    enc: Vec<u8>,
    exported: [u8; 32],
}

impl OpenedRequest {
    pub fn new(callee_secret: &[u8; 32], request: &[u8]) -> Self {
        let (header, enc) = request[..PREAMBLE_BYTES].split_at(HEADER_BYTES);
        let mut context = hpke::setup_receiver::<Aead, Kdf, Kem>(
            &hpke::OpModeR::Base,
            &<Kem as hpke::Kem>::PrivateKey::from_bytes(callee_secret).unwrap(),
            &<Kem as hpke::Kem>::EncappedKey::from_bytes(enc).unwrap(),
            &info(header),
        )
        .unwrap();
        let mut chunks = split_chunks(&request[PREAMBLE_BYTES..]);
        chunks.pop();
        let open = |chunk: &[u8]| context.open(&chunk[1 << (chunk[0] >> 6)..], b"").unwrap();
        let plaintext = chunks.into_iter().flat_map(open).collect();
        let mut exported = [0; 32];
        (context.export(b"ca2a-response/sealed/v1 response", &mut exported)).unwrap();
        Self {
            plaintext,
            enc: enc.to_vec(),
            exported,
        }
    }

    /// A reply that holds `plaintext`, whatever that is.
    pub fn seal_reply(&self, plaintext: &[u8]) -> Vec<u8> {
        let reply_nonce = [7; NONCE_BYTES];
        let salt = [&self.enc[..], &reply_nonce].concat();
        let hkdf = hkdf::Hkdf::<sha2::Sha256>::new(Some(&salt), &self.exported);
        let (mut key, mut base_nonce) = ([0; 32], [0; 16]);
        hkdf.expand(b"key", &mut key).unwrap();
        hkdf.expand(b"nonce", &mut base_nonce[4..]).unwrap();
        let cipher = chacha20poly1305::ChaCha20Poly1305::new(&key.into());
        let mut numbers = 0..;
        let chunks = seal_chunks(plaintext, |msg, aad| {
            let nonce = (u128::from_be_bytes(base_nonce) ^ numbers.next().unwrap()).to_be_bytes();
            (cipher.encrypt(nonce[4..].try_into().unwrap(), Payload { msg, aad })).unwrap()
        });
        [&reply_nonce[..], &chunks].concat()
    }
}

struct Repeat(u8);

impl TryRng for Repeat {
    type Error = Infallible;

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), Infallible> {
        out.fill(self.0);
        Ok(())
    }

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_word_via_fill(self)
    }
}

impl TryCryptoRng for Repeat {}
