//! Reports from real Milan and Turin hosts, under AMD's roots.

use base64::prelude::{BASE64_STANDARD, Engine};
use ca2a_response::Evidence;
use ca2a_response::evidence::{Check, SevSnpPolicy, verify_sev_snp};
use serde_json::{Value, json};

use crate::support::{
    Captured, SEV_SNP_TIME as AT, Synthetic, apply, digest, failed, repository, with,
};

const MILAN: &str = "sev-snp/milan-report.bin";
const TURIN: &str = "sev-snp/turin-report.bin";

fn claims(data: &Captured, report: &str, product: &str) -> Value {
    let claims = verify_sev_snp(&data.read(report), data.chain(product).as_bytes(), AT).unwrap();
    serde_json::from_str(&claims.to_json()).unwrap()
}

fn der(pem: &str) -> Vec<u8> {
    let base64: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
    BASE64_STANDARD.decode(base64).unwrap()
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn claims_say_what_the_reports_hold() {
    let data = Captured::open();
    let milan = claims(&data, MILAN, "milan");
    let tcb = json!({"fmc": 0, "bootloader": 4, "tee": 0, "snp": 24, "microcode": 219});
    let expected = json!({
        "platform": "sev-snp", "product": "milan", "report_version": 3, "guest_svn": 2,
        "guest_policy": "0x3001f", "reported_tcb": tcb, "launch_tcb": tcb,
        "platform_flags": ["smt_enabled", "ecc_enabled", "alias_check_complete"],
        "report_data": "00".repeat(64), "author_key_digest": "00".repeat(48),
    });
    assert_eq!(with(&milan, expected), milan);
    for (field, start) in [
        ("family_id", "01"),
        ("image_id", "02"),
        ("host_data", "4f44"),
        ("id_key_digest", "0ad7"),
        ("chip_id", "4ffb"),
    ] {
        assert!(milan[field].as_str().unwrap().starts_with(start), "{field}");
    }

    let turin = claims(&data, TURIN, "turin");
    let tcb = json!({"fmc": 1, "bootloader": 1, "tee": 1, "snp": 4, "microcode": 81});
    let expected = json!({"product": "turin", "report_version": 5, "reported_tcb": tcb});
    assert_eq!(with(&turin, expected), turin);
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn a_change_to_any_byte_of_a_report_is_refused() {
    let data = Captured::open();
    for (report, product) in [(MILAN, "milan"), (TURIN, "turin")] {
        let (report, chain) = (data.read(report), data.chain(product));
        for offset in 0..report.len() {
            let mut changed = report.clone();
            changed[offset] ^= 1 << (offset % 8);
            assert!(
                verify_sev_snp(&changed, chain.as_bytes(), AT).is_err(),
                "{offset:#x}"
            );
        }
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn a_change_to_any_byte_of_the_chain_is_refused() {
    let data = Captured::open();
    let report = data.read(MILAN);
    let chain = ["milan-vcek", "milan-ask", "milan-ark"]
        .map(|name| der(&data.pem(name)))
        .concat();
    verify_sev_snp(&report, &chain, AT).unwrap();
    for offset in 0..chain.len() {
        let mut changed = chain.clone();
        changed[offset] ^= 1 << (offset % 8);
        assert!(verify_sev_snp(&report, &changed, AT).is_err(), "{offset}");
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn a_report_of_the_wrong_length_is_malformed() {
    let data = Captured::open();
    let (mut report, chain) = (data.read(MILAN), data.chain("milan"));
    let right = report.len();
    for length in [right + 1, right - 1, 0] {
        report.resize(length, 0);
        assert_eq!(
            failed(verify_sev_snp(&report, chain.as_bytes(), AT)),
            Some(Check::Format)
        );
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn the_vcek_is_valid_from_its_first_second_to_its_last() {
    let data = Captured::open();
    let (report, chain) = (data.read(MILAN), data.chain("milan"));
    let (first, last) = (1_770_253_473, 1_991_178_273);
    for at in [0, first - 1, first, last, last + 1, u64::MAX] {
        let expected = (at != first && at != last).then_some(Check::Validity);
        assert_eq!(
            failed(verify_sev_snp(&report, chain.as_bytes(), at)),
            expected,
            "{at}"
        );
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn each_of_amds_roots_is_pinned_and_no_other() {
    let data = Captured::open();
    let forged = Synthetic::new("sev-snp", json!({}));
    let [chain, root] = ["certificates", "roots"].map(|term| forged.policy[term].as_str().unwrap());
    let refusal = |root: &str| {
        let certificates = format!("{chain}{root}");
        verify_sev_snp(&forged.evidence(), certificates.as_bytes(), AT)
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(root).contains("none of AMD's roots"));
    for product in ["milan", "genoa", "turin"] {
        let root = data.pem(&format!("{product}-ark"));
        assert!(
            refusal(&root).contains("no trusted root signed the ASK"),
            "{product}"
        );
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn each_term_passes_at_the_reports_value_and_refuses_past_it() {
    let data = Captured::open();
    let (report, measurement) = (
        data.read(TURIN),
        &claims(&data, TURIN, "turin")["measurement"],
    );
    let policy = json!({
        "version": 1, "trust": "sev_snp", "at": AT,
        "certificates": data.chain("milan") + &data.chain("turin"),
        "measurements": [digest("00"), measurement],
        "min_guest_svn": 2,
        "min_tcb": {
            "milan": {"microcode": 219},
            "turin": {"fmc": 1, "bootloader": 1, "tee": 1, "snp": 4, "microcode": 81},
        },
        "required_platform_flags": ["smt_enabled", "alias_check_complete"],
        "forbidden_platform_flags": ["tsme_enabled", "tio_enabled"],
    });
    assert_eq!(
        &apply(&policy, &report, 0).unwrap()["measurement"],
        measurement
    );

    let floor = |tcb| json!({"min_tcb": {"turin": tcb}});
    let foreign_crl = &Synthetic::new("sev-snp", json!({"crl": "clean"})).policy["crl"];
    for (change, check) in [
        (json!({"at": null}), Check::Validity),
        (
            json!({"certificates": data.chain("milan")}),
            Check::Endorsements,
        ),
        (json!({"roots": data.pem("milan-ark")}), Check::Chain),
        (json!({"crl": foreign_crl}), Check::Revocation),
        (json!({"measurements": [digest("00")]}), Check::Measurement),
        (json!({"min_guest_svn": 3}), Check::GuestSvn),
        (floor(json!({"fmc": 2})), Check::Tcb),
        (floor(json!({"bootloader": 2})), Check::Tcb),
        (floor(json!({"tee": 2})), Check::Tcb),
        (floor(json!({"snp": 5})), Check::Tcb),
        (floor(json!({"microcode": 82})), Check::Tcb),
        (json!({"min_tcb": {"milan": {}, "genoa": {}}}), Check::Tcb),
        (
            json!({"required_platform_flags": ["smt_enabled", "rapl_disabled"]}),
            Check::PlatformFlags,
        ),
        (
            json!({"forbidden_platform_flags": ["tio_enabled", "ecc_enabled"]}),
            Check::PlatformFlags,
        ),
    ] {
        let verdict = apply(&with(&policy, change.clone()), &report, 0);
        assert_eq!(failed(verdict), Some(check), "{change}");
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn certificates_are_read_in_any_common_file_layout() {
    let data = Captured::open();
    let (report, chain) = (data.read(MILAN), data.chain("milan"));
    let [vcek, ask, ark] = ["milan-vcek", "milan-ask", "milan-ark"].map(|name| data.pem(name));
    let other_block = "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n";
    let files: [Vec<u8>; 8] = [
        chain.replace('\n', "\r\n").into(),
        format!("\u{feff}{vcek}\u{feff}{ask}\u{feff}{ark}").into(),
        format!("subject=Zoë's host\n{ark}\n# the ASK\n{ask}{other_block}{vcek}\n\nthe end").into(),
        [vcek.trim(), ask.trim(), ark.trim()].concat().into(),
        chain.replace('\n', "\n    ").into(),
        chain.repeat(2).into(),
        [der(&vcek), ask.clone().into(), ark.clone().into()].concat(),
        [
            ask.into(),
            b"\n".into(),
            der(&ark),
            b"\n".into(),
            der(&vcek),
        ]
        .concat(),
    ];
    for (index, file) in files.iter().enumerate() {
        assert_eq!(failed(verify_sev_snp(&report, file, AT)), None, "{index}");
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn unusable_certificates_say_why() {
    let data = Captured::open();
    let (report, chain) = (data.read(MILAN), data.chain("milan"));
    let [vcek, ask, ark] = ["milan-vcek", "milan-ask", "milan-ark"].map(|name| data.pem(name));
    let cases: [(Vec<u8>, &str); 9] = [
        (Vec::new(), "neither DER nor a PEM block"),
        (
            chain.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "UTF-8",
        ),
        (chain[..1000].into(), "damaged or cut short"),
        (der(&vcek)[..1000].into(), "DER file is cut short"),
        (
            chain.replacen("MII", "AII", 1).into(),
            "not a well-formed X.509 certificate",
        ),
        (format!("{ask}{ark}").into(), "none is the VCEK"),
        (format!("{vcek}{ark}").into(), "no ASK"),
        (format!("{vcek}{ask}").into(), "none of AMD's roots"),
        (chain.repeat(200).into(), "larger than 1 MiB"),
    ];
    for (file, cause) in cases {
        let message = verify_sev_snp(&report, &file, AT).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn the_manuals_policy_accepts_the_milan_report_for_its_tenant_alone() {
    let data = Captured::open();
    let manual = std::fs::read_to_string(repository().join("docs/hardware.md")).unwrap();
    let (example, _) = manual
        .split_once("```json")
        .unwrap()
        .1
        .split_once("```")
        .unwrap();
    let report = data.read(MILAN);
    let mut offered = Evidence::new("sev-snp", "");
    offered.attestation_key_chain_pem = Some(data.chain("milan").into());
    offered.raw_evidence = Some(report.clone());
    let verify = |host_data: &[u8]| {
        let json = example
            .replace("<96 hex digits>", &hex::encode(&report[0x90..0xc0]))
            .replace("<64 hex digits>", &hex::encode(host_data));
        SevSnpPolicy::from_json(json.as_bytes())
            .unwrap()
            .verify_evidence(&offered, AT)
    };
    verify(&report[0xc0..0xe0]).unwrap();
    assert_eq!(failed(verify(&[0xee; 32])), Some(Check::Identity));
}
