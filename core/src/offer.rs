//! Channel offers: a key, and evidence about the workload that holds it.

use std::fmt;

use crate::json::{self, Field, Value};
use crate::keys::{ChannelPublicKey, VerifyingKey};
use crate::shape::Cross as _;
use crate::shape::values::Bytes;
use crate::{crypto, encoding};

const SOFTWARE_ONLY: &str = "software-only";

shape! {
    /// What an offered key is for. Evidence for one role never serves for another.
    pub names Role as RoleName [input output] {
        /// The agent that receives the task.
        Callee = "callee",
        /// The agent that sends it.
        Caller = "caller",
        /// The key that signs the receiving agent's receipts. The nonce is its channel key.
        Signer = "signer",
    }
}

/// What hardware evidence must vouch for: this key, in this role, after this nonce was chosen.
#[derive(Clone, PartialEq, Eq)]
pub struct Binding {
    /// The end that holds the key.
    pub role: Role,
    /// The offered key.
    pub public_key: ChannelPublicKey,
    /// The other end's nonce.
    pub nonce: String,
}

shape! { [input output] struct BindingFields {
    role: RoleName,
    public_key: String,
    nonce: String,
}}

crossings! {
    Binding => BindingFields: |binding| BindingFields {
        role: binding.role.cross(),
        public_key: binding.public_key.cross(),
        nonce: binding.nonce,
    };
}

impl Binding {
    /// Ties an agent's signer to its channel key. A handshake's nonce could not, since anyone can
    /// choose that.
    pub(crate) fn of_signer(signer: VerifyingKey, callee: ChannelPublicKey) -> Self {
        Self {
            role: Role::Signer,
            public_key: ChannelPublicKey(signer.0),
            nonce: callee.to_string(),
        }
    }

    /// The digest that `sev-snp`, `tdx` or `tpm` hardware signs; `None` for any other platform.
    /// SEV-SNP and TDX pad it with zeros to 64 bytes.
    pub fn digest(&self, platform: &str) -> Option<[u8; 32]> {
        let name = match platform {
            "sev-snp" => "snp",
            "tdx" | "tpm" => platform,
            _ => return None,
        };
        let prefix = match self.role {
            Role::Callee => format!("ca2a-{name}-v1|"),
            Role::Caller => format!("ca2a-{name}-caller-v2|"),
            Role::Signer => format!("ca2a-response-{name}-signer-v1|"),
        };
        let mut preimage = prefix.into_bytes();
        for part in [&self.public_key.to_string(), &self.nonce] {
            preimage.extend(u32::try_from(part.len()).ok()?.to_be_bytes());
            preimage.extend(part.as_bytes());
        }
        Some(crypto::sha256(&preimage))
    }
}

impl BindingFields {
    /// `None` if the key is not one.
    pub fn parse(self) -> Option<Binding> {
        Some(Binding {
            role: self.role.cross(),
            public_key: self.public_key.parse().ok()?,
            nonce: self.nonce,
        })
    }
}

impl fmt::Debug for Binding {
    // The nonce may be the other end's text.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binding")
            .field("role", &self.role)
            .finish_non_exhaustive()
    }
}

shape! {
    /// What a workload says about itself. Nothing in it is verified.
    #[derive(Clone, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct Evidence as EvidenceFields [input output] {
        /// `sev-snp`, `tdx`, `tpm`, `software-only` or another name.
        pub platform: String,
        /// The measurement that the workload claims.
        pub claimed_measurement: String,
        /// The report or quote.
        pub raw_evidence: Option<Bytes>,
        /// Its signature, where that travels apart.
        pub quote_signature: Option<Bytes>,
        /// The key that signed it.
        pub attestation_key_pem: Option<Bytes>,
        /// That key's certificates.
        pub attestation_key_chain_pem: Option<Bytes>,
    }
}

impl Evidence {
    /// A claim with no evidence attached yet.
    pub fn new(platform: impl Into<String>, claimed_measurement: impl Into<String>) -> Self {
        Self {
            platform: platform.into(),
            claimed_measurement: claimed_measurement.into(),
            raw_evidence: None,
            quote_signature: None,
            attestation_key_pem: None,
            attestation_key_chain_pem: None,
        }
    }

    /// What a workload offers when no hardware vouches for it.
    pub fn software_only() -> Self {
        Self::new(SOFTWARE_ONLY, "software-only-no-hardware-guarantee")
    }

    pub(crate) fn is_software_only(&self) -> bool {
        self.platform == SOFTWARE_ONLY
    }
}

impl fmt::Debug for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Evidence").finish_non_exhaustive()
    }
}

shape! {
    /// An offer that is well formed and answers our nonce. Its evidence is not appraised yet.
    #[derive(Clone, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct Offer as OfferFields [output] {
        /// What the evidence must vouch for.
        pub binding: Binding as BindingFields,
        /// What was offered for it.
        pub evidence: Evidence as EvidenceFields,
    }
}

impl Offer {
    /// `None` unless `json`, which is canonical, is an offer for this signer of this channel key.
    pub(crate) fn read_for_signer(
        json: &str,
        signer: VerifyingKey,
        callee: ChannelPublicKey,
    ) -> Option<Self> {
        let offer = ReceivedOffer::read_in_any_role(Value::of_canonical(json))?;
        let (binding, key) = (Binding::of_signer(signer, callee), signer.to_string());
        let named = (
            offer.role,
            &offer.channel_key,
            &offer.attested_key,
            &offer.nonce,
        );
        (named == (binding.role, &key, &key, &binding.nonce)).then_some(Self {
            binding,
            evidence: offer.evidence,
        })
    }

    /// A handshake's reply has `more` members than a caller's offer.
    pub(crate) fn to_json(&self, more: &[(&str, Option<Field<'_>>)]) -> String {
        let Self { binding, evidence } = self;
        let key = Field::Hex(&binding.public_key.0);
        let role = (binding.role != Role::Callee).then(|| Field::Text(binding.role.as_str()));
        let encoded = |blob: &Option<Vec<u8>>| {
            let blob = blob.as_deref().filter(|blob| !blob.is_empty())?;
            Some(encoding::to_base64url(blob))
        };
        let raw = encoded(&evidence.raw_evidence);
        let signature = encoded(&evidence.quote_signature);
        let signer = encoded(&evidence.attestation_key_pem);
        let signer_chain = encoded(&evidence.attestation_key_chain_pem);

        let attestation = json::object_with(
            &[
                ("platform", Field::Text(&evidence.platform)),
                ("measurement", Field::Text(&evidence.claimed_measurement)),
                ("public_key", key),
                ("nonce", Field::Text(&binding.nonce)),
            ],
            &[
                ("role", role),
                ("raw_evidence", raw.as_deref().map(Field::Text)),
                ("quote_signature", signature.as_deref().map(Field::Text)),
                ("attestation_key_pem", signer.as_deref().map(Field::Text)),
                (
                    "attestation_key_chain_pem",
                    signer_chain.as_deref().map(Field::Text),
                ),
            ],
        );
        json::object_with(
            &[
                ("channel_public_key", key),
                ("attestation", Field::Json(&attestation)),
            ],
            more,
        )
    }
}

/// An offer as it arrived: of the right shape, and otherwise unchecked.
#[derive(Clone)]
pub(crate) struct ReceivedOffer {
    pub(crate) channel_key: String,
    pub(crate) nonce: String,
    attested_key: String,
    role: Role,
    evidence: Evidence,
}

json::members! {
    struct OfferMembers { channel_public_key, attestation }
}

json::members! {
    struct AttestationMembers {
        platform, measurement, public_key, nonce, role,
        raw_evidence, quote_signature, attestation_key_pem, attestation_key_chain_pem,
    }
}

impl ReceivedOffer {
    /// Reads an offer in one of cA2A's two roles.
    pub(crate) fn read(offer: Value<'_>) -> Option<Self> {
        Self::read_in_any_role(offer).filter(|offer| offer.role != Role::Signer)
    }

    fn read_in_any_role(offer: Value<'_>) -> Option<Self> {
        let offer = OfferMembers::of(offer)?;
        let attestation = AttestationMembers::of(offer.attestation?)?;
        let blob = |field: Option<Value<'_>>| match field {
            Some(text) => encoding::from_base64url(text.escaped()?).map(Some),
            None => Some(None),
        };
        Some(Self {
            channel_key: offer.channel_public_key?.owned_string()?,
            nonce: attestation.nonce?.owned_string()?,
            attested_key: attestation.public_key?.owned_string()?,
            role: match attestation.role {
                Some(role) => Role::from_name(role.escaped()?)?,
                None => Role::Callee,
            },
            evidence: Evidence {
                platform: attestation.platform?.owned_string()?,
                claimed_measurement: attestation.measurement?.owned_string()?,
                raw_evidence: blob(attestation.raw_evidence)?,
                quote_signature: blob(attestation.quote_signature)?,
                attestation_key_pem: blob(attestation.attestation_key_pem)?,
                attestation_key_chain_pem: blob(attestation.attestation_key_chain_pem)?,
            },
        })
    }

    /// The checks that come before any policy. The error ends a sentence about the offer.
    pub(crate) fn check(self, role: Role, nonce: &str) -> Result<Offer, &'static str> {
        if self.role != role {
            return Err("was made for the other role");
        }
        if self.attested_key != self.channel_key {
            return Err("attests another key than it offers");
        }
        if self.nonce != nonce {
            return Err("answers another nonce, so it is stale or replayed");
        }
        let public_key = encoding::from_lowercase_hex(&self.channel_key)
            .map(ChannelPublicKey)
            .ok_or("has a key that is not 64 lowercase hex digits")?;
        if public_key.is_low_order() {
            return Err("has a low-order key");
        }
        let binding = Binding {
            role,
            public_key,
            nonce: self.nonce,
        };
        Ok(Offer {
            binding,
            evidence: self.evidence,
        })
    }
}
