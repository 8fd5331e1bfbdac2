//! A quote from a real TDX host, under Intel's root.

use std::ops::Range;

use ca2a_response::evidence::{Check, TdxPolicy, verify_tdx};
use serde_json::{Value, json};

use crate::support::{Captured, Synthetic, TDX_TIME as AT, apply, digest, failed, now, with};

/// The header and TD report; their signature and its key; the QE report, its signature and data.
const SIGNED: [Range<usize>; 3] = [0..632, 636..764, 770..1252];

fn quote_and_collateral() -> (Vec<u8>, Vec<u8>) {
    let data = Captured::open();
    (
        data.read("tdx/v4-quote.bin"),
        data.read("tdx/v4-collateral.json"),
    )
}

fn parse(json: &[u8]) -> Value {
    serde_json::from_slice(json).unwrap()
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn claims_say_what_the_quote_holds() {
    let (quote, collateral) = quote_and_collateral();
    let claims = verify_tdx(&quote, &collateral, AT).unwrap().to_json();
    let bytes = |offset: usize, length: usize| hex::encode(&quote[48 + offset..][..length]);
    let register = |offset| format!("sha384:{}", bytes(offset, 48));
    let expected = json!({
        "platform": "tdx", "quote_version": 4,
        "tcb_evaluation_data_number": 17,
        "ppid": "811dca2a26b952e85bb6448b097ba4fd", "fmspc": "b0c06f000000",
        "tcb_status": "UpToDate", "advisory_ids": [], "tee_tcb_svn": bytes(0, 16),
        "td_attributes": bytes(120, 8), "xfam": bytes(128, 8), "measurement": register(136),
        "mr_config_id": bytes(184, 48), "mr_owner": bytes(232, 48), "mr_owner_config": bytes(280, 48),
        "rtmr0": register(328), "rtmr1": register(376), "rtmr2": register(424), "rtmr3": register(472),
        "report_data": bytes(520, 64),
    });
    assert_eq!(parse(claims.as_bytes()), expected);
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn a_change_to_any_signed_byte_of_a_quote_is_refused() {
    let (quote, collateral) = quote_and_collateral();
    let claims = verify_tdx(&quote, &collateral, AT).unwrap();
    let file = json!({
        "version": 1, "trust": "tdx", "collateral": parse(&collateral),
        "measurements": [claims.measurement],
    });
    let policy = TdxPolicy::from_json(file.to_string().as_bytes()).unwrap();
    for offset in SIGNED.into_iter().flatten() {
        let mut changed = quote.clone();
        changed[offset] ^= 1 << (offset % 8);
        let check = failed(policy.verify(&changed, AT));
        assert!(
            matches!(check, Some(Check::Signature | Check::Format)),
            "{offset}: {check:?}"
        );
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn a_change_to_any_signed_part_of_the_collateral_is_refused() {
    let (quote, collateral) = quote_and_collateral();
    let collateral = parse(&collateral);
    // Each change leaves the part well-formed.
    for (part, from, to, check) in [
        ("tcb_info", "OutOfDate", "UpToDate", Check::Chain),
        ("qe_identity", "2025-07-19", "2035-07-19", Check::Chain),
        ("tcb_info_signature", "027e", "027f", Check::Chain),
        ("qe_identity_signature", "d6d7", "d6d8", Check::Chain),
        ("tcb_info_issuer_chain", "UfjiC", "UfjiD", Check::Chain),
        ("qe_identity_issuer_chain", "UfjiC", "UfjiD", Check::Chain),
        ("root_ca_crl", "170d3235", "170d3234", Check::Chain),
        ("pck_crl", "170d3235", "170d3234", Check::Revocation),
    ] {
        let text = collateral[part].as_str().unwrap().replacen(from, to, 1);
        let changed = with(&collateral, json!({part: text})).to_string();
        assert_eq!(
            failed(verify_tdx(&quote, changed.as_bytes(), AT)),
            Some(check),
            "{part}"
        );
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn a_quote_cut_short_or_oversized_is_malformed() {
    let (quote, collateral) = quote_and_collateral();
    for length in [0, 47, 632, 1252, 4000, 32 * 1024 + 1] {
        let mut changed = quote.clone();
        changed.resize(length, 0);
        assert_eq!(
            failed(verify_tdx(&changed, &collateral, AT)),
            Some(Check::Format),
            "{length}"
        );
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn collateral_is_refused_outside_its_validity_period() {
    let (quote, collateral) = quote_and_collateral();
    // The collateral is valid from 11 days before `AT` to 18 days after it.
    let day = 86_400;
    for at in [0, AT - 12 * day, AT + 19 * day, u64::MAX] {
        assert_eq!(
            failed(verify_tdx(&quote, &collateral, at)),
            Some(Check::Validity),
            "{at}"
        );
    }
    for at in [AT - 11 * day, AT + 18 * day] {
        assert_eq!(failed(verify_tdx(&quote, &collateral, at)), None, "{at}");
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn each_term_passes_at_the_quotes_value_and_refuses_another() {
    let (quote, collateral) = quote_and_collateral();
    let claims = verify_tdx(&quote, &collateral, AT).unwrap();
    let other = digest("11");
    let policy = json!({
        "version": 1, "trust": "tdx", "at": AT, "collateral": parse(&collateral),
        "measurements": [other, claims.measurement], "tcb_statuses": ["OutOfDate", "UpToDate"],
        "rtmr0": [claims.rtmr0], "rtmr1": [other, claims.rtmr1],
        "rtmr2": [claims.rtmr2], "rtmr3": [claims.rtmr3],
    });
    assert_eq!(
        apply(&policy, &quote, 0).unwrap()["measurement"],
        claims.measurement
    );

    let synthetic = Synthetic::new("tdx", json!({})).policy;
    for (change, check) in [
        (json!({"at": null}), Check::Validity),
        (
            json!({"collateral": synthetic["collateral"]}),
            Check::Endorsements,
        ),
        (json!({"roots": synthetic["roots"]}), Check::Chain),
        (json!({"measurements": [other]}), Check::Measurement),
        (json!({"tcb_statuses": ["OutOfDate"]}), Check::Tcb),
        (json!({"rtmr0": [other]}), Check::Rtmr),
        (json!({"rtmr1": [other]}), Check::Rtmr),
        (json!({"rtmr2": [other]}), Check::Rtmr),
        (json!({"rtmr3": [other]}), Check::Rtmr),
    ] {
        let verdict = apply(&with(&policy, change.clone()), &quote, 0);
        assert_eq!(failed(verdict), Some(check), "{change}");
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn collateral_is_read_in_any_common_file_layout() {
    let (quote, file) = quote_and_collateral();
    let (collateral, synthetic) = (parse(&file), Synthetic::new("tdx", json!({})).policy);
    let pretty = serde_json::to_string_pretty(&collateral).unwrap();
    let measurement = verify_tdx(&quote, &file, AT).unwrap().measurement;
    for file in [
        format!("\u{feff}{}\r\n", pretty.replace('\n', "\r\n")),
        format!(" [{}, {collateral}]", synthetic["collateral"]),
        // Fetched for another host of the same kind.
        with(
            &collateral,
            json!({"pck_certificate_chain": synthetic["roots"]}),
        )
        .to_string(),
    ] {
        assert_eq!(failed(verify_tdx(&quote, file.as_bytes(), AT)), None);
        let policy = json!({
            "version": 1, "trust": "tdx", "collateral": file, "measurements": [measurement],
        });
        assert_eq!(failed(apply(&policy, &quote, AT)), None);
    }
}

#[test]
#[ignore = "needs the test data in ../shared/data"]
fn unusable_collateral_says_why() {
    let (quote, collateral) = quote_and_collateral();
    let collateral = parse(&collateral);
    let changed = |change| with(&collateral, change).to_string();
    let whole_response = format!(
        r#"{{"tcbInfo":{}}}"#,
        collateral["tcb_info"].as_str().unwrap()
    );
    for (file, cause) in [
        (String::new(), "expected a JSON object"),
        ("[]".into(), "expected a JSON object"),
        (changed(json!({"pck_crl": "-----BEGIN"})), "(hex)"),
        (
            collateral
                .to_string()
                .replacen('{', r#"{"pck_crl":"00","#, 1),
            "once each",
        ),
        (
            changed(json!({"tcb_info": whole_response})),
            "tcbInfo object",
        ),
        (
            changed(json!({"qe_identity": "{}"})),
            "enclaveIdentity object",
        ),
        (format!("[{collateral},{collateral}]"), "same FMSPC"),
        (" ".repeat(1 << 20) + "{}", "larger than 1 MiB"),
    ] {
        let error = verify_tdx(&quote, file.as_bytes(), now()).unwrap_err();
        assert_eq!(error.check(), Check::Endorsements);
        assert!(error.to_string().contains(cause), "{error}");
    }
}
