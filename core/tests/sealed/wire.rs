//! Both ends of the wire on their own, to make messages that neither of ours would send.

use std::convert::Infallible;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64URL;
use chacha20poly1305::aead::{Aead as _, Payload};
use chacha20poly1305::{ChaCha20Poly1305, KeyInit as _, Nonce};
use hmac::Mac as _;
use hpke::rand_core::{TryCryptoRng, TryRng, utils};
use hpke::{Deserializable as _, Kem as _, Serializable as _};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

type Kem = hpke::kem::XWing;
type Kdf = hpke::kdf::HkdfSha256;
type Aead = hpke::aead::ChaCha20Poly1305;

pub const PATH: &str = "/ca2a-response/sealed/v2";
pub const MEMBER: &str = "ca2a_response_sealed_v2";
const HEADER_BYTES: usize = 7;
pub const PREAMBLE_BYTES: usize = HEADER_BYTES + 1120;
pub const NONCE_BYTES: usize = 32;

fn label(name: &str) -> Vec<u8> {
    format!("ca2a-response/sealed/v2 {name}").into()
}

/// A handshake's query that asks for terms, for a caller that will not check their MAC.
pub fn query_for_terms() -> String {
    format!("nonce=sealed2.09{}", "00".repeat(31))
}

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

fn open_chunks(chunks: &[u8], mut open: impl FnMut(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let mut chunks = split_chunks(chunks);
    chunks.pop();
    (chunks
        .iter()
        .flat_map(|chunk| open(&chunk[1 << (chunk[0] >> 6)..])))
    .collect()
}

fn info(header: &[u8]) -> Vec<u8> {
    [&label("request")[..], &[0], header].concat()
}

/// The records `head` and `proof`.
pub fn signed(head: &[u8], holder: &ca2a_response::SigningKey) -> Vec<u8> {
    let message = [&label("holder")[..], &[0], &Sha256::digest(head)].concat();
    [record(1, head), record(2, &holder.sign(&message))].concat()
}

/// A request under these terms, whose key depends on `seed` alone. `plaintext` is told its session.
pub fn seal_request(
    terms: &Value,
    seed: u8,
    plaintext: impl FnOnce(&str) -> Vec<u8>,
) -> (Vec<u8>, ReplyKey) {
    let header = [
        terms["key_id"].as_u64().unwrap() as u8,
        0x64,
        0x7a,
        0,
        1,
        0,
        3,
    ];
    let prekey = BASE64URL.decode(terms["prekey"].as_str().unwrap()).unwrap();
    let key = <Kem as hpke::Kem>::PublicKey::from_bytes(&prekey).unwrap();
    let (mode, info) = (hpke::OpModeS::Base, info(&header));
    let (enc, mut context) =
        hpke::setup_sender_with_rng::<Aead, Kdf, Kem>(&mode, &key, &info, &mut Repeat(seed))
            .unwrap();
    let (enc, mut exported) = (enc.to_bytes().to_vec(), [0; 32]);
    context.export(&label("response"), &mut exported).unwrap();
    let preamble = [&header[..], &enc].concat();
    let session = hex::encode(Sha256::digest([&prekey[..], &preamble].concat()));
    let chunks = seal_chunks(&plaintext(&session), |chunk, aad| {
        context.seal(chunk, aad).unwrap()
    });
    ([preamble, chunks].concat(), ReplyKey { enc, exported })
}

/// A callee whose keys follow from one byte, and which says whatever a test wants.
pub struct Puppet {
    channel: x25519_dalek::StaticSecret,
    prekey: <Kem as hpke::Kem>::PrivateKey,
}

impl Puppet {
    pub fn new(seed: u8) -> Self {
        Self {
            channel: [seed; 32].into(),
            prekey: Kem::derive_keypair(&[seed; 32]).0,
        }
    }

    pub fn public_key(&self) -> [u8; 32] {
        x25519_dalek::PublicKey::from(&self.channel).to_bytes()
    }

    pub fn terms(&self) -> Value {
        json!({
            "challenge": "c",
            "valid_for": 60,
            "prekey": BASE64URL.encode(Kem::sk_to_pk(&self.prekey).to_bytes()),
            "key_id": 7,
            "max_payload_bytes": 100,
            "signer": "11".repeat(32),
            "receipts": false,
            "signer_offer": null,
        })
    }

    /// Its reply to a handshake or a renewal at `url`, with a good MAC on `terms`.
    pub fn answer(&self, url: &str, terms: &Value) -> Value {
        let fresh: [u8; 32] = hex::decode(&url[url.len() - 64..])
            .unwrap()
            .try_into()
            .unwrap();
        let shared = self.channel.diffie_hellman(&fresh.into());
        let (salt, mut key) = ([fresh, self.public_key()].concat(), [0; 32]);
        let hkdf = hkdf::Hkdf::<Sha256>::new(Some(&salt), shared.as_bytes());
        hkdf.expand(&label("terms"), &mut key).unwrap();
        let mac = hmac::Hmac::<Sha256>::new_from_slice(&key).unwrap();
        let mac = mac.chain_update(terms.to_string()).finalize().into_bytes();
        let offered = json!({"terms": terms, "mac": hex::encode(mac)});
        let Some((_, nonce)) = url.split_once("?nonce=") else {
            return offered;
        };
        let key = hex::encode(self.public_key());
        json!({
            "channel_public_key": key,
            "attestation": {"platform": "software-only", "measurement": "m", "public_key": key, "nonce": nonce},
            "challenge": "beside the terms",
            MEMBER: offered,
        })
    }

    /// The plaintext of a well-formed request.
    pub fn open(&self, request: &[u8]) -> (Vec<u8>, ReplyKey) {
        let (header, enc) = request[..PREAMBLE_BYTES].split_at(HEADER_BYTES);
        let mut context = hpke::setup_receiver::<Aead, Kdf, Kem>(
            &hpke::OpModeR::Base,
            &self.prekey,
            &<Kem as hpke::Kem>::EncappedKey::from_bytes(enc).unwrap(),
            &info(header),
        )
        .unwrap();
        let (enc, mut exported) = (enc.to_vec(), [0; 32]);
        context.export(&label("response"), &mut exported).unwrap();
        let open = |chunk: &[u8]| context.open(chunk, b"").unwrap();
        let plaintext = open_chunks(&request[PREAMBLE_BYTES..], open);
        (plaintext, ReplyKey { enc, exported })
    }
}

/// The content of the record that `plaintext` starts with.
pub fn first_record(plaintext: &[u8]) -> &[u8] {
    &plaintext[5..][..u32::from_be_bytes(plaintext[1..5].try_into().unwrap()) as usize]
}

pub struct ReplyKey {
    enc: Vec<u8>,
    exported: [u8; 32],
}

impl ReplyKey {
    /// A reply that holds `plaintext`, whatever that is.
    pub fn seal(&self, plaintext: &[u8]) -> Vec<u8> {
        let reply_nonce = [7; NONCE_BYTES];
        let (cipher, mut nonces) = self.cipher(&reply_nonce);
        let chunks = seal_chunks(plaintext, |msg, aad| {
            (cipher.encrypt(&nonces.next().unwrap(), Payload { msg, aad })).unwrap()
        });
        [&reply_nonce[..], &chunks].concat()
    }

    /// The plaintext of a well-formed reply.
    pub fn open(&self, reply: &[u8]) -> Vec<u8> {
        let (reply_nonce, chunks) = reply.split_at(NONCE_BYTES);
        let (cipher, mut nonces) = self.cipher(reply_nonce);
        open_chunks(chunks, |chunk| {
            cipher.decrypt(&nonces.next().unwrap(), chunk).unwrap()
        })
    }

    fn cipher(&self, reply_nonce: &[u8]) -> (ChaCha20Poly1305, impl Iterator<Item = Nonce>) {
        let salt = [&self.enc[..], reply_nonce].concat();
        let hkdf = hkdf::Hkdf::<Sha256>::new(Some(&salt), &self.exported);
        let (mut key, mut base_nonce) = ([0; 32], [0; 16]);
        hkdf.expand(b"key", &mut key).unwrap();
        hkdf.expand(b"nonce", &mut base_nonce[4..]).unwrap();
        let nonces = (0..).map(move |number: u128| {
            let nonce = (u128::from_be_bytes(base_nonce) ^ number).to_be_bytes();
            nonce[4..].try_into().unwrap()
        });
        (ChaCha20Poly1305::new(&key.into()), nonces)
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
