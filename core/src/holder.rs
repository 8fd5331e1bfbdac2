//! What a caller proves about one request: that it holds the leaf's key, and that it holds the
//! channel key which it attests.

use x25519_dalek::SharedSecret;

use crate::credential::Credential;
use crate::crypto::{self, Mac};
use crate::json::{self, Field};
use crate::keys::ChannelPublicKey;

pub(crate) const POSSESSION_VERSION: &str = "ca2a-caller-offer-v2";

/// The facts of a request that both proofs cover.
pub(crate) struct Transcript<'a> {
    pub(crate) callee_key: ChannelPublicKey,
    pub(crate) caller_key: Option<&'a str>,
    pub(crate) challenge: &'a str,
    pub(crate) leaf: &'a Credential,
    pub(crate) capability: &'a str,
    pub(crate) record_id: &'a str,
    pub(crate) payload_sha256: Option<&'a [u8; 32]>,
    pub(crate) parent_record_hash: Option<&'a str>,
}

impl Transcript<'_> {
    /// What the leaf's subject signs.
    pub(crate) fn holder_proof_body(&self) -> String {
        self.write(&[
            ("domain", Field::Text("ca2a-holder-proof-v1")),
            ("audience", Field::Hex(&self.callee_key.0)),
        ])
    }

    /// `shared` is the secret that `caller_key` and the callee's key agree on.
    pub(crate) fn possession_mac(
        &self,
        caller_key: &ChannelPublicKey,
        shared: &SharedSecret,
        holder_signature: &str,
    ) -> Mac {
        let material: [&[u8]; 3] = [&caller_key.0, &self.callee_key.0, shared.as_bytes()];
        let key = crypto::derive_key(None, &material, "ca2a/caller-possession/v2/key");
        let statement = self.write(&[
            ("version", Field::Text(POSSESSION_VERSION)),
            ("callee_channel_key", Field::Hex(&self.callee_key.0)),
            ("holder_proof_signature", Field::Text(holder_signature)),
        ]);
        Mac::new(
            &key,
            "ca2a/caller-possession/v2/statement",
            &[statement.as_bytes()],
        )
    }

    fn write(&self, particular: &[(&str, Field<'_>)]) -> String {
        let common = [
            ("challenge", Field::Text(self.challenge)),
            ("caller_channel_key", Field::text_or_null(self.caller_key)),
            ("credential_id", Field::Text(&self.leaf.credential_id)),
            ("subject", Field::Hex(&self.leaf.subject.0)),
            ("requested_capability", Field::Text(self.capability)),
            ("record_id", Field::Text(self.record_id)),
            ("payload_sha256", Field::hex_or_null(self.payload_sha256)),
            (
                "parent_record_hash",
                Field::text_or_null(self.parent_record_hash),
            ),
        ];
        json::object(&[&common, particular].concat())
    }
}
