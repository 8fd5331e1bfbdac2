//! The input is a policy file, a zero byte, then the evidence to apply it to.
#![no_main]

use ca2a_response::evidence::{SevSnpPolicy, TdxPolicy};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |byte| *byte == 0);
    let (json, evidence) = (parts.next().unwrap_or(&[]), parts.next().unwrap_or(&[]));

    match (SevSnpPolicy::from_json(json), TdxPolicy::from_json(json)) {
        (Ok(policy), Err(_)) => drop(policy.verify(evidence, 0).map(|claims| claims.to_json())),
        (Err(_), Ok(policy)) => drop(policy.verify(evidence, 0).map(|claims| claims.to_json())),
        (Err(_), Err(_)) => {}
        (Ok(_), Ok(_)) => panic!("one file is a policy of both kinds"),
    }
});
