//! Evidence captured on Azure, AWS and Google Cloud: changed, spliced, and under policies.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ca2a_response::Evidence;
use ca2a_response::evidence::{
    AzureClaims, Check, InvalidEvidence, SevSnpPolicy, TpmPolicy, verify_azure, verify_sev_snp,
    verify_tpm,
};
use serde_json::{Value, json};

use crate::support::{Captured, SEV_SNP_TIME, failed, with};

/// 2026-03-20, 2025-01-15 and 2021-09-02.
const AZURE_TIME: u64 = 1_773_964_800;
const VLEK_TIME: u64 = 1_736_899_200;
const GOOGLE_TIME: u64 = 1_630_540_800;
const AZURE: [&str; 3] = [
    "azure-snp/evidence-v1",
    "azure-snp/evidence-v2",
    "azure-tdx/live-evidence",
];

fn azure(data: &Captured, name: &str) -> Value {
    serde_json::from_slice(&data.read(&format!("clouds/{name}.json"))).unwrap()
}

fn verify(data: &Captured, file: &Value) -> Result<AzureClaims, InvalidEvidence> {
    let endorsements = match file.get("td_quote") {
        Some(_) => data.read("clouds/azure-tdx/collateral.json"),
        None => (data.pem("milan-ask") + &data.pem("milan-ark")).into_bytes(),
    };
    verify_azure(file.to_string().as_bytes(), &endorsements, AZURE_TIME)
}

fn decoded(text: &Value) -> Vec<u8> {
    BASE64_URL_SAFE_NO_PAD
        .decode(text.as_str().unwrap().trim_end_matches('='))
        .unwrap()
}

/// Each copy of `bytes` with one of `offsets` changed.
fn changed(bytes: &[u8], offsets: impl Iterator<Item = usize>) -> impl Iterator<Item = Vec<u8>> {
    offsets.map(|offset| {
        let mut copy = bytes.to_vec();
        copy[offset] ^= 1;
        copy
    })
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn azures_claims_are_the_guests() {
    let data = Captured::open();
    let claims = verify(&data, &azure(&data, AZURE[0])).unwrap();
    assert_eq!(claims.extra_data, b"challenge");
    assert_eq!(
        claims.vm_id.unwrap(),
        "26f8bc30-774e-4290-8e7a-535f3b672aee"
    );
    assert_eq!(
        (claims.secure_boot, claims.console_enabled),
        (Some(true), Some(true))
    );
    assert_eq!(claims.pcrs.len(), 24);
    assert!(claims.pcrs[&0].starts_with("sha256:e15c4479"));
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn no_part_of_one_azure_capture_serves_in_another() {
    let data = Captured::open();
    let files = AZURE.map(|name| azure(&data, name));
    for (ours, theirs) in [(0, 1), (1, 0), (0, 2), (2, 0)].map(|(a, b)| (&files[a], &files[b])) {
        for (part, check) in [
            ("/tpm_quote", Check::Signature),
            ("/tpm_quote/message", Check::Signature),
            ("/tpm_quote/signature", Check::Signature),
            ("/tpm_quote/pcrs", Check::Pcr),
        ] {
            let mut spliced = ours.clone();
            *spliced.pointer_mut(part).unwrap() = theirs.pointer(part).unwrap().clone();
            assert_eq!(failed(verify(&data, &spliced)), Some(check), "{part}");
        }
        // Our hardware's report, with their runtime data and the quote that its key signed.
        let (head, tail) = (decoded(&ours["hcl_report"]), decoded(&theirs["hcl_report"]));
        let mut spliced = ours.clone();
        spliced["hcl_report"] = BASE64_URL_SAFE_NO_PAD
            .encode([&head[..1232], &tail[1232..]].concat())
            .into();
        spliced["tpm_quote"] = theirs["tpm_quote"].clone();
        assert_eq!(failed(verify(&data, &spliced)), Some(Check::RuntimeData));
    }
}

/// A stride keeps this quick. `EVERY_BYTE=1` takes it away.
#[test]
#[ignore = "needs the test data in ../shared/data"]
fn changing_a_signed_byte_of_azures_evidence_is_refused() {
    let data = Captured::open();
    let stride = if std::env::var_os("EVERY_BYTE").is_some() {
        1
    } else {
        23
    };
    for file in AZURE.map(|name| azure(&data, name)) {
        let assert_refused = |part: &str, text: String| {
            let mut file = file.clone();
            *file.pointer_mut(part).unwrap() = text.into();
            assert!(verify(&data, &file).is_err(), "{part}");
        };
        let hcl = decoded(&file["hcl_report"]);
        let length = u32::from_le_bytes(hcl[1232..1236].try_into().unwrap()) as usize;
        let report = match file.get("td_quote") {
            Some(_) => ("/td_quote", 0..632),
            None => ("/hcl_report", 32..1216),
        };
        for (part, signed) in [report, ("/hcl_report", 1220..1236 + length)] {
            for bytes in changed(
                &decoded(file.pointer(part).unwrap()),
                signed.step_by(stride),
            ) {
                assert_refused(part, BASE64_URL_SAFE_NO_PAD.encode(bytes));
            }
        }
        let pcrs = (0..24).map(|pcr| format!("pcrs/{pcr}"));
        for name in pcrs.chain(["message".into(), "signature".into()]) {
            let part = format!("/tpm_quote/{name}");
            let bytes = hex::decode(file.pointer(&part).unwrap().as_str().unwrap()).unwrap();
            for bytes in changed(&bytes, (0..bytes.len()).rev().step_by(stride)) {
                assert_refused(&part, hex::encode(bytes));
            }
        }
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn the_tpm_quote_holds_its_nonce_and_every_byte_counts() {
    let data = Captured::open();
    let [quote, signature, key, nonce] = ["quote.msg", "quote.sig", "ak.pub", "nonce.hex"]
        .map(|name| data.read(&format!("clouds/tpm/{name}")));
    let claims = verify_tpm(&quote, &signature, &key).unwrap();
    assert_eq!(claims.extra_data, hex::decode(nonce.trim_ascii()).unwrap());
    assert_eq!(claims.pcr_selection, [0, 1, 2, 3, 4, 5, 6, 7]);
    for quote in changed(&quote, 0..quote.len()) {
        assert!(verify_tpm(&quote, &signature, &key).is_err());
    }
    for signature in changed(&signature, 0..signature.len()) {
        assert_eq!(
            failed(verify_tpm(&quote, &signature, &key)),
            Some(Check::Signature)
        );
    }
}

fn any_host(
    data: &Captured,
    report: &str,
    chain: Vec<u8>,
) -> (impl Fn(Value) -> SevSnpPolicy, Evidence) {
    let report = data.read(report);
    let measurement = format!("sha384:{}", hex::encode(&report[0x90..0xc0]));
    let floor = json!({"snp": 1, "microcode": 1});
    let file = json!({
        "version": 1, "trust": "sev_snp", "any_host": true, "measurements": [measurement],
        "min_tcb": {"milan": floor, "turin": floor},
    });
    let mut evidence = Evidence::new("sev-snp", "");
    evidence.raw_evidence = Some(report);
    evidence.attestation_key_chain_pem = Some(chain);
    let policy = move |terms| SevSnpPolicy::from_json(with(&file, terms).to_string().as_bytes());
    (move |terms| policy(terms).unwrap(), evidence)
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn a_carried_chain_leads_to_amds_root_unless_the_policy_replaces_it() {
    let data = Captured::open();
    let (policy, evidence) = any_host(
        &data,
        "sev-snp/turin-report.bin",
        data.chain("turin").into(),
    );
    let patched = policy(json!({"required_mitigations": {"turin": "0x3f"}}));
    let claims = patched.verify_evidence(&evidence, SEV_SNP_TIME).unwrap();
    assert_eq!(
        (claims.launch_mitigations, claims.current_mitigations),
        (Some(0x3f), Some(0x3f))
    );

    let other_tenant = policy(json!({"host_data": ["ee".repeat(32)]}));
    assert_eq!(
        failed(other_tenant.verify_evidence(&evidence, SEV_SNP_TIME)),
        Some(Check::Identity)
    );
    let other_root = policy(json!({"roots": data.pem("milan-ark")}));
    assert_eq!(
        failed(other_root.verify_evidence(&evidence, SEV_SNP_TIME)),
        Some(Check::Chain)
    );
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn the_vlek_report_is_genuine_but_from_vmpl_1() {
    let data = Captured::open();
    let chain = data.read("clouds/snp-vlek/certs.bin");
    let (policy, evidence) = any_host(&data, "clouds/snp-vlek/report.bin", chain.clone());
    assert_eq!(
        failed(policy(json!({})).verify_evidence(&evidence, VLEK_TIME)),
        Some(Check::Format)
    );
    let on_aws = policy(json!({"csp_id": ["CN=cc-us-east-2.amazonaws.com"]}));
    assert_eq!(
        failed(on_aws.verify_evidence(&evidence, VLEK_TIME)),
        Some(Check::Vmpl)
    );

    for report in changed(&evidence.raw_evidence.unwrap(), (0..1184).step_by(23)) {
        let check = failed(verify_sev_snp(&report, &chain, VLEK_TIME));
        assert!(matches!(
            check,
            Some(Check::Format | Check::Endorsements | Check::Signature)
        ));
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn googles_virtual_tpm_leads_to_googles_root() {
    let data = Captured::open();
    let read = |name: &str| data.read(&format!("clouds/gce-tpm/{name}"));
    let quote = read("quote.msg");
    // A quote ends in the digest of its PCRs.
    let digest = hex::encode(quote.last_chunk::<32>().unwrap());
    let mut evidence = Evidence::new("", "");
    evidence.raw_evidence = Some(quote);
    evidence.quote_signature = Some(read("quote.sig"));
    evidence.attestation_key_chain_pem = Some(read("ak-chain.pem"));
    let verify = |roots: String, at| {
        let policy = json!({
            "version": 1, "trust": "tpm", "roots": roots,
            "measurements": [format!("sha256:{digest}")], "pcr_selection": Vec::from_iter(0..24),
        });
        TpmPolicy::from_json(policy.to_string().as_bytes())
            .unwrap()
            .verify_evidence(&evidence, at)
    };
    let google = || String::from_utf8(read("root.pem")).unwrap();

    assert_eq!(
        verify(google(), GOOGLE_TIME).unwrap().extra_data,
        [0x90, 0x09]
    );
    let before_the_key = GOOGLE_TIME - 7 * 24 * 3600;
    assert_eq!(
        failed(verify(google(), before_the_key)),
        Some(Check::Validity)
    );
    assert_eq!(
        failed(verify(data.pem("milan-ark"), GOOGLE_TIME)),
        Some(Check::Chain)
    );
}
