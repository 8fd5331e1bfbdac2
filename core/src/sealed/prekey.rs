//! Prekeys: the short-lived X-Wing keys that requests are encrypted to.

use hpke::Deserializable as _;

use crate::keys::ChannelPublicKey;

/// ML-KEM-768 and X25519 together. This form refuses a request whose X25519 secret is zero.
pub(super) type Kem = hpke::kem::XWingRejectNonContrib;

pub(crate) struct PublicPrekey {
    /// A hint from the callee, which several of its prekeys may share.
    pub(crate) id: u8,
    pub(super) bytes: Vec<u8>,
    pub(super) key: <Kem as hpke::Kem>::PublicKey,
}

impl PublicPrekey {
    /// `None` unless both halves are sound. HPKE checks only the ML-KEM half.
    pub(super) fn read(id: u8, bytes: Vec<u8>) -> Option<Self> {
        let key = <Kem as hpke::Kem>::PublicKey::from_bytes(&bytes).ok()?;
        let classical_half = ChannelPublicKey(*bytes.last_chunk()?);
        (!classical_half.is_low_order()).then_some(Self { id, bytes, key })
    }
}

/// Its secret is wiped when it is dropped.
#[cfg(feature = "callee")]
pub(crate) struct Prekey {
    pub(super) secret: <Kem as hpke::Kem>::PrivateKey,
    pub(crate) public: PublicPrekey,
}

#[cfg(feature = "callee")]
impl Prekey {
    /// The same seed gives the same prekey and the same ID in every worker.
    pub(crate) fn derive(seed: &crate::crypto::Secret) -> Self {
        use hpke::{Kem as _, Serializable as _};

        let (secret, key) = Kem::derive_keypair(seed.as_ref());
        let bytes = key.to_bytes().to_vec();
        let [id, ..] = crate::crypto::sha256(&bytes);
        let public = PublicPrekey { id, bytes, key };
        Self { secret, public }
    }
}

/// Runs `work` with a prekey's secret, which X-Wing expands on the stack and leaves there.
#[cfg(feature = "callee")]
pub(crate) fn wiping_the_stack<T>(work: impl FnOnce() -> T) -> T {
    crate::crypto::wiping_the_stack::<{ 96 << 10 }, T>(work)
}
