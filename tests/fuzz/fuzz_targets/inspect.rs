//! The input is a time (4 bytes), then these parts: evidence and endorsements, in any form; and
//! Intel's TCB info, QE identity, PCK CRL and root CRL, the first two's issuer chain and the third's.
#![no_main]

#[path = "common/parts.rs"]
mod parts;

use ca2a_response::bridge::hardware::{Inspector, azure, sev_snp, tdx, tpm};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((at, input)) = input.split_first_chunk() else {
        return;
    };
    let at = u32::from_be_bytes(*at).into();
    let [
        evidence,
        file,
        tcb_info,
        qe_identity,
        pck_crl,
        root_crl,
        signers,
        pck_issuers,
    ] = parts::parts(input);
    let endorsements = vec![file.to_vec()];

    // An attester reads the same kinds of bytes.
    let _ = (
        sev_snp::paths(evidence, None),
        sev_snp::carry(evidence, &endorsements, at),
    );
    let _ = tdx::measurement(evidence);
    let _ = tdx::paths(evidence, tdx::Update::Early);
    let _ = (azure::hardware_report(evidence), tpm::scheme(evidence));
    let replies = [
        (tcb_info, signers),
        (qe_identity, signers),
        (pck_crl, pck_issuers),
    ];
    let replies = replies.map(|(body, chain)| tdx::Fetched {
        body: body.to_vec(),
        issuer_chain: String::from_utf8_lossy(chain).into(),
    });
    let _ = tdx::carry(evidence, &replies, root_crl, at);

    let _ = Inspector {
        any_tenant: true,
        endorsements,
        roots: None,
        at,
    }
    .file(evidence);
});
