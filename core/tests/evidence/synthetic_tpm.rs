//! Synthetic TPM quotes, under roots and under keys.

use ca2a_response::evidence::{Check, verify_tpm};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use serde_json::{Value, json};

use crate::support::{Synthetic, failed};

fn host(options: Value) -> Synthetic {
    Synthetic::new("tpm", options)
}

fn under_key_of(host: &Synthetic) -> Value {
    let key = String::from_utf8(host.get("attestation_key_pem")).unwrap();
    json!({"roots": null, "attestation_keys": key})
}

#[test]
fn each_scheme_verifies_under_each_kind_of_authority() {
    for options in [
        json!({}),
        json!({"scheme": "pss", "purpose": null}),
        json!({"scheme": "pss_long_salt"}),
        json!({"scheme": "ecdsa", "key_kind": "p256"}),
        json!({"authority_kind": "p384", "authority_digest": "SHA384"}),
        json!({"authority_kind": "rsa", "authority_digest": "SHA256"}),
        json!({"authority_kind": "rsa", "authority_digest": "SHA384"}),
        json!({"authority_kind": "rsa", "authority_digest": "SHA512"}),
    ] {
        let mut host = host(options.clone());
        for terms in [json!({}), under_key_of(&host)] {
            let claims = host.verify(terms).unwrap();
            assert_eq!(
                claims["measurement"], host.policy["measurements"][0],
                "{options}"
            );
        }
        let mut forger = options.clone();
        forger["vendor"] = "forger".into();
        assert_eq!(
            failed(self::host(forger).verify_under(&host.policy)),
            Some(Check::Chain)
        );

        let mut quote = host.get("raw_evidence");
        quote[50] ^= 1;
        host.set("raw_evidence", &quote);
        assert_eq!(
            failed(host.verify(json!({}))),
            Some(Check::Signature),
            "{options}"
        );
    }
}

#[test]
fn a_correctly_signed_quote_must_pass_every_other_check() {
    let (certify, sha1) = (0x8017, 4);
    for (options, check) in [
        (json!({"kind": certify}), Check::Format),
        (json!({"bank": sha1}), Check::Format),
        (json!({"key_kind": "rsa1024"}), Check::Endorsements),
        (
            json!({"authority_kind": "rsa1024", "authority_digest": "SHA256"}),
            Check::Chain,
        ),
        (json!({"ca_is_ca": false}), Check::Chain),
        (json!({"purpose": "endorsement"}), Check::Chain),
        (json!({"expired": "ca"}), Check::Validity),
        (json!({"expired": "key"}), Check::Validity),
        // The allowed digest, made of other PCRs.
        (
            json!({"selection": [8, 9, 12, 13, 14, 15, 16, 23]}),
            Check::Pcr,
        ),
    ] {
        assert_eq!(
            failed(host(options.clone()).verify(json!({}))),
            Some(check),
            "{options}"
        );
    }
    let other = json!({"measurements": [format!("sha256:{}", "ee".repeat(32))]});
    assert_eq!(
        failed(host(json!({})).verify(other)),
        Some(Check::Measurement)
    );
    host(json!({"selection": [4, 23]}))
        .verify(json!({"pcr_selection": [23, 4]}))
        .unwrap();
}

#[test]
fn a_key_passes_only_if_it_is_certified_to_sign_quotes() {
    let (attestation, endorsement) = (Some("attestation"), Some("endorsement"));
    for (ca_purpose, purpose, usages, passes) in [
        (endorsement, endorsement, &["sign"][..], true),
        (endorsement, None, &["sign"], true),
        (None, None, &["sign"], true),
        (attestation, attestation, &["sign", "encrypt_keys"], true),
        (endorsement, None, &[], false),
        (None, endorsement, &["encrypt_keys"], false),
        (None, endorsement, &["sign", "encrypt_keys"], false),
        (None, endorsement, &["sign", "encrypt_data"], false),
        (None, endorsement, &["sign", "agree"], false),
        (None, None, &["encrypt_keys"], false),
        (None, attestation, &["agree"], false),
        (None, Some("platform"), &["sign"], false),
        (Some("platform"), endorsement, &["sign"], false),
    ] {
        let options = json!({"ca_purpose": ca_purpose, "purpose": purpose, "usages": usages});
        let verdict = host(options.clone()).verify(json!({}));
        assert_eq!(
            failed(verdict),
            (!passes).then_some(Check::Chain),
            "{options}"
        );
    }
}

#[test]
fn a_file_of_the_wrong_kind_is_told_what_is_needed() {
    let host = host(json!({}));
    let (quote, signature) = (host.evidence(), host.get("quote_signature"));
    let chain = host.get("attestation_key_chain_pem");
    let der = CertificateDer::from_pem_slice(&chain).unwrap();
    for (key, cause) in [
        (&chain[..], "a certificate, and its public key is needed"),
        (&der[..], "a certificate, and its public key is needed"),
        (&b"\x01\x18\0\x01"[..], "a public key is needed"),
    ] {
        let refusal = verify_tpm(&quote, &signature, key).unwrap_err();
        assert_eq!(refusal.check(), Check::Endorsements);
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
    let refusal = host.refusal_of(json!({"roots": under_key_of(&host)["attestation_keys"]}));
    assert!(refusal.contains("a certificate is needed"), "{refusal}");
}

#[test]
fn naming_a_trusted_key_gains_nothing() {
    let (ours, mut theirs) = (host(json!({})), host(json!({"vendor": "forger"})));
    assert_eq!(
        failed(theirs.verify(under_key_of(&ours))),
        Some(Check::Endorsements)
    );
    for field in ["attestation_key_pem", "attestation_key_chain_pem"] {
        theirs.set(field, &ours.get(field));
    }
    assert_eq!(
        failed(theirs.verify(under_key_of(&ours))),
        Some(Check::Signature)
    );
    assert_eq!(
        failed(theirs.verify_under(&ours.policy)),
        Some(Check::Signature)
    );
}

#[test]
fn a_part_that_is_cut_short_or_too_long_is_refused() {
    let mut host = host(json!({"scheme": "ecdsa", "key_kind": "p256"}));
    let terms = under_key_of(&host);
    for field in ["raw_evidence", "quote_signature"] {
        let whole = host.get(field);
        let longer = [&whole[..], &[0]].concat();
        for length in (0..=longer.len()).filter(|length| *length != whole.len()) {
            host.set(field, &longer[..length]);
            assert_eq!(failed(host.verify(terms.clone())), Some(Check::Format));
        }
        host.set(field, &whole);
    }
    let chain = host.get("attestation_key_chain_pem");
    for carried in [
        vec![],
        chain.repeat(3),
        [chain, vec![b' '; 32 * 1024]].concat(),
    ] {
        host.set("attestation_key_chain_pem", &carried);
        assert_eq!(failed(host.verify(json!({}))), Some(Check::Endorsements));
    }
}

#[test]
fn bad_terms_are_refused() {
    let host = host(json!({}));
    for (terms, cause) in [
        (json!({"roots": null}), "either this or `attestation_keys`"),
        (
            json!({"attestation_keys": ""}),
            "either this or `attestation_keys`",
        ),
        (
            json!({"roots": null, "attestation_keys": host.policy["roots"]}),
            "`attestation_keys`: this is a certificate",
        ),
        (
            json!({"measurements": ["sha384:00"]}),
            "\"sha256:\" and 64 hex digits",
        ),
        (json!({"pcr_selection": []}), "PCRs 0 to 15"),
        (json!({"pcr_selection": [16, 23]}), "PCRs 0 to 15"),
        (json!({"pcr_selection": [0, 24]}), "0 to 23"),
    ] {
        let refusal = host.refusal_of(terms);
        assert!(refusal.contains(cause), "{refusal}");
    }
}
