//! Trust policies: which offers a party accepts, chosen before it sees one.

use std::str::FromStr;
use std::time::Duration;

#[cfg(any(feature = "sev-snp", feature = "tdx", feature = "tpm"))]
use crate::evidence::HardwarePolicy;
use crate::failure::{InvalidInput, NotSent, Reason};
use crate::json::{self, Document, Value};
use crate::keys::{ChannelPublicKey, VerifyingKey};
use crate::offer::Offer;
use crate::peer::Assurance;

/// A policy for appraising offers. Nothing that a peer sends or omits can lower it.
#[derive(Clone, Debug)]
pub struct Trust(Policy);

#[derive(Clone, Debug)]
enum Policy {
    Unattested,
    /// Channel keys, and signers. An empty list of those pins none.
    PinnedKeys(Vec<ChannelPublicKey>, Vec<VerifyingKey>),
    HostVerifier,
    /// Shared, since each handshake clones its policy.
    #[cfg(any(feature = "sev-snp", feature = "tdx", feature = "tpm"))]
    Hardware(std::sync::Arc<HardwarePolicy>),
}

/// What a policy makes of an offer that it does not refuse.
pub(crate) enum Verdict {
    Trusted {
        assurance: Assurance,
        measurement: Option<String>,
    },
    AskHost,
}

json::members! {
    struct PolicyMembers { version, trust, keys, signers }
}

impl Trust {
    /// Accepts any software-only offer, with assurance `none`. **An active attacker can then
    /// substitute its own key**, read the payload and answer as the peer.
    pub fn unattested() -> Self {
        Self(Policy::Unattested)
    }

    /// Accepts these keys alone, with assurance `pinned`, and ignores evidence. List several
    /// while a key is rotated; the network may pick any of them.
    pub fn pinned_keys(
        keys: impl IntoIterator<Item = ChannelPublicKey>,
    ) -> Result<Self, InvalidInput> {
        let keys: Vec<_> = keys.into_iter().collect();
        if keys.is_empty() {
            return Err(invalid_policy("pinning needs at least one key"));
        }
        Ok(Self(Policy::PinnedKeys(keys, Vec::new())))
    }

    /// Pins the agents' signers too, as verifying a receipt needs. Live calls are then held to them.
    pub fn with_signers(
        self,
        signers: impl IntoIterator<Item = VerifyingKey>,
    ) -> Result<Self, InvalidInput> {
        match (self.0, Vec::from_iter(signers)) {
            (Policy::PinnedKeys(keys, _), signers) if !signers.is_empty() => {
                Ok(Self(Policy::PinnedKeys(keys, signers)))
            }
            _ => Err(invalid_policy(
                "`signers` goes with pinned keys, and needs at least one",
            )),
        }
    }

    /// Refuses software-only offers and hands the rest to the host, as a
    /// [`Step::Appraise`](crate::Step::Appraise). What it approves has assurance `hardware`.
    pub fn verifier() -> Self {
        Self(Policy::HostVerifier)
    }

    /// Reads a policy file: `{"version": 1, "trust": KIND, ...}`, where the kind is `unattested`,
    /// `pinned_key` (with `keys`, and perhaps `signers`), `verifier`, or `sev_snp`, `tdx`, `azure` or `tpm` with that
    /// policy's terms.
    pub fn from_policy(json: &[u8]) -> Result<Self, InvalidInput> {
        let document = Document::parse_file(json)
            .map_err(|error| invalid_policy(format!("the policy has {error}")))?;
        let policy = PolicyMembers::of(document.root())
            .ok_or_else(|| invalid_policy("a policy is a JSON object"))?;
        if policy.version.and_then(Value::integer) != Some(1) {
            return Err(invalid_policy("the policy needs `\"version\": 1`"));
        }
        let (trust, has_unused_keys) = match policy.trust.and_then(Value::escaped) {
            Some("unattested") => (Self::unattested(), policy.keys.is_some()),
            Some("verifier") => (Self::verifier(), policy.keys.is_some()),
            Some("pinned_key") => (Self::pinned_keys(read_keys("keys", policy.keys)?)?, false),
            _kind => {
                #[cfg(any(feature = "sev-snp", feature = "tdx", feature = "tpm"))]
                if let Some(policy) = _kind.and_then(|kind| HardwarePolicy::read(kind, json)) {
                    return Ok(Self(Policy::Hardware(policy?.into())));
                }
                return Err(invalid_policy(
                    "the policy's `trust` is not one that this build has",
                ));
            }
        };
        if has_unused_keys || policy.has_others {
            return Err(invalid_policy(
                "the policy has a field that its `trust` does not take",
            ));
        }
        match policy.signers {
            Some(_) => trust.with_signers(read_keys("signers", policy.signers)?),
            None => Ok(trust),
        }
    }

    pub(crate) fn is_unattested(&self) -> bool {
        matches!(self.0, Policy::Unattested)
    }

    /// False if the policy pins signers, and not this one.
    pub(crate) fn allows_signer(&self, signer: VerifyingKey) -> bool {
        match &self.0 {
            Policy::PinnedKeys(_, signers) => signers.is_empty() || signers.contains(&signer),
            _ => true,
        }
    }

    #[cfg(feature = "revocation")]
    pub(crate) fn pins(&self, key: ChannelPublicKey, signer: VerifyingKey) -> bool {
        matches!(&self.0, Policy::PinnedKeys(keys, signers)
            if keys.contains(&key) && signers.contains(&signer))
    }

    pub(crate) fn asks_host(&self) -> bool {
        matches!(self.0, Policy::HostVerifier)
    }

    pub(crate) fn appraises_hardware(&self) -> bool {
        !matches!(self.0, Policy::Unattested | Policy::PinnedKeys(..))
    }

    /// `now` is the time since the Unix epoch.
    #[cfg_attr(
        not(any(feature = "sev-snp", feature = "tdx", feature = "tpm")),
        expect(unused_variables)
    )]
    pub(crate) fn appraise(&self, offer: &Offer, now: Duration) -> Result<Verdict, NotSent> {
        let trusted = |assurance| {
            Ok(Verdict::Trusted {
                assurance,
                measurement: None,
            })
        };
        let untrusted = |sentence| Err(NotSent::new(Reason::UntrustedPeer, sentence));
        match (&self.0, offer.evidence.is_software_only()) {
            (Policy::PinnedKeys(keys, _), _) if keys.contains(&offer.binding.public_key) => {
                trusted(Assurance::Pinned)
            }
            (Policy::PinnedKeys(..), _) => untrusted("the offered key is not a pinned key"),
            (Policy::Unattested, true) => trusted(Assurance::None),
            (Policy::Unattested, false) => {
                untrusted("the offer has hardware evidence, which needs a policy that verifies it")
            }
            (_, true) => untrusted("the offer is software-only, and the policy requires hardware"),
            (Policy::HostVerifier, false) => Ok(Verdict::AskHost),
            #[cfg(any(feature = "sev-snp", feature = "tdx", feature = "tpm"))]
            (Policy::Hardware(policy), false) => Ok(Verdict::Trusted {
                assurance: Assurance::Hardware,
                measurement: Some(policy.appraise(offer, now.as_secs())?),
            }),
        }
    }
}

/// Checks the host verifier's answer, so that one that returns nothing approves nothing.
pub(crate) fn host_measurement(measurement: String) -> Result<String, InvalidInput> {
    if measurement.is_empty() {
        return Err(InvalidInput::new(
            Reason::AppraisalFailed,
            "the verifier returned no measurement",
        ));
    }
    Ok(measurement)
}

fn read_keys<Key: FromStr<Err = InvalidInput>>(
    name: &str,
    keys: Option<Value<'_>>,
) -> Result<Vec<Key>, InvalidInput> {
    keys.and_then(Value::elements)
        .ok_or_else(|| invalid_policy(format!("pinning needs an array as `{name}`")))?
        .map(|key| key.string().unwrap_or_default().parse())
        .collect()
}

fn invalid_policy(sentence: impl Into<std::borrow::Cow<'static, str>>) -> InvalidInput {
    InvalidInput::new(Reason::InvalidPolicy, sentence)
}
