//! Constants, codes, keys, chains and JSON.

use std::borrow::Cow;
use std::time::Duration;

use ca2a_response::*;
use serde_json::json;
use zeroize::Zeroizing;

use crate::{Result, hex, stored, stored_json};

#[test]
fn constants() {
    let (bytes, depth): (usize, usize) = (MAX_MESSAGE_BYTES, MAX_DEPTH);
    assert_eq!((bytes, depth), (1 << 20, 64));
    assert_eq!(DEFAULT_TIMEOUT, Duration::from_secs(30));
    assert_eq!(MAX_TIMEOUT, Duration::from_secs(300));
    assert_eq!(PROFILE, "ca2a-response-mac-v1");
}

#[test]
fn reasons() {
    let all: &'static [Reason] = Reason::ALL;
    for (reason, code) in [
        (Reason::InvalidInput, "invalid_input"),
        (Reason::InvalidUrl, "invalid_url"),
        (Reason::InvalidKey, "invalid_key"),
        (Reason::InvalidChain, "invalid_chain"),
        (Reason::KeyMismatch, "key_mismatch"),
        (Reason::InvalidPolicy, "invalid_policy"),
        (Reason::ConnectionFailed, "connection_failed"),
        (Reason::HandshakeFailed, "handshake_failed"),
        (Reason::InvalidOffer, "invalid_offer"),
        (Reason::UntrustedPeer, "untrusted_peer"),
        (Reason::AppraisalFailed, "appraisal_failed"),
        (Reason::PeerExpired, "peer_expired"),
        (Reason::SignerFailed, "signer_failed"),
        (Reason::AttesterFailed, "attester_failed"),
        (Reason::NoRandomness, "no_randomness"),
        (Reason::Timeout, "timeout"),
        (Reason::Cancelled, "cancelled"),
        (Reason::ClockFault, "clock_fault"),
        (Reason::ConnectionLost, "connection_lost"),
        (Reason::WrongProcess, "wrong_process"),
        (Reason::AlreadyUsed, "already_used"),
        (Reason::TooLarge, "too_large"),
        (Reason::InvalidJson, "invalid_json"),
        (Reason::MalformedReply, "malformed_reply"),
        (Reason::UnknownProfile, "unknown_profile"),
        (Reason::WrongRequest, "wrong_request"),
        (Reason::BadStatus, "bad_status"),
        (Reason::BadMac, "bad_mac"),
        (Reason::WrongKind, "wrong_kind"),
        (Reason::MalformedBody, "malformed_body"),
    ] {
        assert_eq!((reason.as_str(), reason.to_string()), (code, code.into()));
        assert!(all.contains(&reason));
    }
}

#[test]
fn other_codes() {
    assert_eq!(
        [Assurance::None, Assurance::Pinned, Assurance::Hardware].map(Assurance::as_str),
        ["none", "pinned", "hardware"]
    );
    assert_eq!(
        [
            Stage::Authentication,
            Stage::Admission,
            Stage::Duplicate,
            Stage::Handler
        ]
        .map(Stage::as_str),
        ["authentication", "admission", "duplicate", "handler"]
    );
    for execution in [Execution::NotStarted, Execution::Unknown] {
        let code = match execution {
            Execution::NotStarted => "not_started",
            Execution::Unknown => "unknown",
        };
        assert_eq!(execution.as_str(), code);
    }
    for role in [Role::Callee, Role::Caller] {
        let code = match role {
            Role::Callee => "callee",
            Role::Caller => "caller",
        };
        assert_eq!(role.as_str(), code);
    }
}

#[test]
fn canonical_json() -> Result {
    let text: Cow<'_, str> = canonicalize(br#"{"b": 1, "a": 2}"#)?;
    assert_eq!(text, r#"{"a":2,"b":1}"#);
    for (raw, fault, code) in [
        (
            &vec![b' '; MAX_MESSAGE_BYTES + 1][..],
            JsonFault::TooLarge,
            "too_large",
        ),
        (&[b'['; 99], JsonFault::TooDeep, "too_deep"),
        (b"\"\xff\"", JsonFault::InvalidUtf8, "invalid_utf8"),
        (b"{", JsonFault::Syntax, "syntax"),
        (b"0.5", JsonFault::NotAnInteger, "not_an_integer"),
        (
            b"9007199254740992",
            JsonFault::UnsafeInteger,
            "unsafe_integer",
        ),
        (br#""\ud800""#, JsonFault::LoneSurrogate, "lone_surrogate"),
        (
            br#"{"a":1,"a":1}"#,
            JsonFault::DuplicateKey,
            "duplicate_key",
        ),
    ] {
        let error: InvalidJson = canonicalize(raw).unwrap_err();
        assert_eq!((error.reason(), fault.as_str()), (fault, code));
    }
    assert_eq!(
        canonicalize(br#"{"a":[0.5]}"#).unwrap_err().path(),
        "$.a[0]"
    );
    Ok(())
}

#[test]
fn keys() -> Result {
    let signing = SigningKey::generate()?;
    let (seed, public): (Zeroizing<[u8; 32]>, VerifyingKey) =
        (signing.to_bytes(), signing.public_key());
    assert_eq!(
        SigningKey::from_bytes(&seed[..])?.sign(b"m"),
        signing.sign(b"m")
    );
    assert_eq!(
        VerifyingKey::from_bytes(*public.as_bytes()),
        hex(public.as_bytes()).parse()?
    );

    let channel = ChannelKey::generate()?;
    let (secret, public): (Zeroizing<[u8; 32]>, ChannelPublicKey) =
        (channel.to_bytes(), channel.public_key());
    assert_eq!(ChannelKey::from_bytes(&secret[..])?.public_key(), public);
    assert_eq!(
        ChannelPublicKey::from_bytes(*public.as_bytes()),
        public.to_string().parse()?
    );
    Ok(())
}

#[test]
fn issuing_a_chain() -> Result {
    let (root, holder) = (SigningKey::generate()?, SigningKey::generate()?);
    let first = Chain::issue(&root, Delegation::new(holder.public_key(), ["a", "b"]))?;

    let mut grant = Delegation::new(holder.public_key(), Vec::<String>::new());
    grant.subject = root.public_key();
    grant.scope = vec!["a".to_owned()];
    grant.credential_id = Some("second".to_owned());
    (grant.not_before, grant.not_after) = (Some(1_u64), Some(2_u64));
    let unsigned = UnsignedCredential::new(Some(&first), holder.public_key(), grant.clone())?;
    let bytes: Vec<u8> = unsigned.signing_bytes();
    let signature: [u8; 64] = holder.sign(&bytes);
    let chain = unsigned.finish(&signature)?;

    assert_eq!(chain, first.extend(&holder, grant)?);
    let leaf: &Credential = chain.leaf();
    assert_eq!(
        (leaf.signature, leaf.not_before, leaf.not_after),
        (signature, Some(1), Some(2))
    );
    assert_eq!(Identity::new(chain.clone(), root)?.chain(), &chain);
    assert_eq!(
        Identity::new(chain, holder).unwrap_err().reason(),
        Reason::KeyMismatch
    );
    Ok(())
}

#[test]
fn stored_chains() -> Result {
    let expected = stored_json("chains/expected.json");
    for (name, length) in [
        ("one-hop", 1),
        ("delegate-out", 2),
        ("delegate-json", 2),
        ("to-json", 2),
    ] {
        let chain = Chain::from_json(&stored(&format!("chains/{name}.json")))?;
        let hops: &[Credential] = chain.credentials();
        assert_eq!(hops.len(), length);
        for (index, hop) in hops.iter().enumerate() {
            let fields = json!({
                "credential_id": hop.credential_id,
                "issuer": hex(hop.issuer.as_bytes()),
                "subject": hex(hop.subject.as_bytes()),
                "scope": hop.scope,
                "depth": hop.depth,
                "parent_id": hop.parent_id,
                "not_before": hop.not_before,
                "not_after": hop.not_after,
                "signature": hex(&hop.signature),
            });
            assert_eq!(fields, expected[index]);
        }
    }
    let text = stored("chains/to-json.json");
    assert_eq!(Chain::from_json(&text)?.to_json().into_bytes(), text);
    Ok(())
}
