//! The input is a time (4 bytes), a report (1,184 bytes), then certificates and CRLs.
#![no_main]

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
    let pem = String::from_utf8_lossy(files);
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
