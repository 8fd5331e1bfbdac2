//! The input is a time (4 bytes), a report (1,184 bytes), then certificates and CRLs.
#![no_main]

use base64::prelude::*;
use ca2a_response::evidence::{SevSnpPolicy, verify_sev_snp};

const VECTORS: &str = include_str!("../../vectors/evidence.json");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((at, input)) = input.split_first_chunk() else {
        return;
    };
    let at = u32::from_be_bytes(*at).into();
    let (report, files) = input.split_at(input.len().min(1184));

    if let Ok(claims) = verify_sev_snp(report, files, at) {
        assert!(
            VECTORS.contains(&claims.measurement),
            "AMD's roots vouched for a forgery"
        );
    }

    // Trusting every certificate lets a mutated one reach the later checks.
    let pem = as_pem(files);
    let policy = |crl: Option<&str>| {
        let file = serde_json::json!({
            "version": 1, "trust": "sev_snp", "certificates": pem, "roots": pem, "crl": crl,
            "measurements": [format!("sha384:{}", "5a".repeat(48))],
        });
        SevSnpPolicy::from_json(file.to_string().as_bytes())
    };
    if let Ok(policy) = policy(Some(&pem)).or_else(|_| policy(None)) {
        let _ = policy.verify(report, at).map(|claims| claims.to_json());
    }
});

/// A policy holds text, but DER is what mutates well. So leading DER certificates become PEM.
fn as_pem(mut files: &[u8]) -> String {
    let mut pem = String::new();
    while let [0x30, 0x82, high, low, ..] = *files {
        let length = 4 + usize::from(u16::from_be_bytes([high, low]));
        let der;
        (der, files) = files.split_at(length.min(files.len()));
        let text = BASE64_STANDARD.encode(der);
        pem += &format!("-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n");
    }
    pem + &String::from_utf8_lossy(files)
}
