//! The input is a receipt's file. Or it is a head and claims, on two lines, which are then signed
//! so that the search gets past the signatures. Words in capitals become what would be right.
#![no_main]

use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64URL;
use ca2a_response::audit::{Check, Facts, Parent, ReceiptCheck, lineage};
use ca2a_response::receipt::{Content, Receipt};
use ca2a_response::{Chain, ChannelKey, Delegation, SigningKey, Trust};
use serde_json::json;
use sha2::{Digest as _, Sha256};

const HEADER: &str = r#"{"alg":"EdDSA","typ":"ca2a-response-receipt+jwt"}"#;

static KEYS: LazyLock<[SigningKey; 3]> =
    LazyLock::new(|| [0, 1, 2].map(|seed| SigningKey::from_bytes(&[seed; 32]).unwrap()));
static CALLEE: LazyLock<ChannelKey> = LazyLock::new(|| ChannelKey::from_bytes(&[3; 32]).unwrap());
static CHAIN: LazyLock<String> = LazyLock::new(|| {
    let mut delegation = Delegation::new(KEYS[1].public_key(), ["read"]);
    (delegation.credential_id, delegation.not_after) = (Some("a".into()), Some(1000));
    Chain::issue(&KEYS[0], delegation).unwrap().to_json()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    assert!(audit(input).is_none(), "a forgery got through");
    let Some((head, claims)) = str::from_utf8(input).ok().and_then(|t| t.split_once('\n')) else {
        return;
    };
    if let Some(facts) = audit(signed(head, claims).as_bytes()) {
        let [_, holder, signer] = KEYS.each_ref().map(SigningKey::public_key);
        assert_eq!((facts.user, facts.signer), (holder, signer));
        assert!(facts.capability == "read" && facts.issued_at <= 1000);
        assert_ne!(lineage(&[facts.link]), [Parent::Proven(0)]);
    }
});

/// Writing a file again, without its salts, must not change the verdict.
fn audit(file: &[u8]) -> Option<Facts> {
    let pin = Trust::pinned_keys([CALLEE.public_key()]).unwrap();
    let pin = pin.with_signers([KEYS[2].public_key()]).unwrap();
    let [pinning, verifying] = [pin, Trust::verifier()]
        .map(|trust| ReceiptCheck::new(trust, vec![KEYS[0].public_key()], 0).unwrap());
    assert!(verifying.verify(file).is_err(), "no verifier approved");

    let verdict = |file: &[u8]| pinning.verify(file).map_err(|error| error.check());
    let again = Receipt::from_json(file).map(|read| read.without_salts(&Content::EVERY).to_json());
    let again = again.map_or(Err(Check::Format), |file| verdict(file.as_bytes()));
    assert_eq!(verdict(file), again);
    again.ok()
}

fn signed(head: &str, claims: &str) -> String {
    let [_, holder, signer] = &*KEYS;
    let fill = |text: &str| {
        text.replace("\"CHAIN\"", &CHAIN)
            .replace("CALLEE", &CALLEE.public_key().to_string())
            .replace("SIGNER", &signer.public_key().to_string())
    };
    let head = fill(head);
    let digest = Sha256::digest(&head);
    let claims = fill(claims).replace("DIGEST", &hex::encode(digest));
    let parts = [HEADER, &claims]
        .map(|part| BASE64URL.encode(part))
        .join(".");
    let signature = BASE64URL.encode(signer.sign(parts.as_bytes()));
    let proof = holder.sign(&[&b"ca2a-response/sealed/v2 holder\0"[..], &digest].concat());
    let file = json!({
        "version": 1,
        "head": head,
        "proof": hex::encode(proof),
        "jws": format!("{parts}.{signature}"),
        "signer_offer": null,
        "salts": {},
    });
    file.to_string()
}
