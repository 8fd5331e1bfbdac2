//! A receipt names content only by commitments, which give nothing away without their salts.

use sha2::{Digest as _, Sha256};

use crate::crypto::Secret;

shape! {
    /// What a receipt commits to.
    #[non_exhaustive]
    pub names Content as ContentName [input output] {
        /// The task's payload, or an HTTP request's body.
        Payload = "payload",
        /// An HTTP request's method, target and headers, as the JSON of their record.
        Request = "request",
        /// The reply's items, joined.
        Output = "output",
        /// An HTTP response's status and headers, as the JSON of their record.
        Response = "response",
        /// The body of the acceptance or the denial, as canonical JSON.
        Body = "body",
    }
}

impl Content {
    /// Every kind, in the order in which a call has them.
    pub const EVERY: [Self; 5] = [
        Self::Payload,
        Self::Request,
        Self::Output,
        Self::Response,
        Self::Body,
    ];
}

pub(crate) type Commitment = [u8; 32];

/// A commitment to content that arrives in pieces.
#[derive(Clone)]
pub(crate) struct Committer(Sha256);

impl Committer {
    pub(crate) fn new(salt: &Secret) -> Self {
        Self(Sha256::new_with_prefix(salt.as_ref()))
    }

    pub(crate) fn add(&mut self, piece: &[u8]) {
        self.0.update(piece);
    }

    pub(crate) fn finish(self) -> Commitment {
        self.0.finalize().into()
    }
}

/// The salts of one call, which only its two ends can derive.
pub(crate) struct Salts([Secret; Content::EVERY.len()]);

impl Salts {
    pub(crate) fn derive(salt_of: impl FnMut(Content) -> Secret) -> Self {
        Self(Content::EVERY.map(salt_of))
    }

    pub(crate) fn of(&self, content: Content) -> &Secret {
        &self.0[content as usize]
    }

    pub(crate) fn commit(&self, content: Content, bytes: &[u8]) -> Commitment {
        let mut committer = Committer::new(self.of(content));
        committer.add(bytes);
        committer.finish()
    }
}
