//! A policy file with a mistake in it is refused, and the error names the mistake.

use ca2a_response::evidence::{SevSnpPolicy, TdxPolicy};
use ca2a_response::{Reason, Trust};
use serde_json::{Value, json};

use crate::support::{Synthetic, digest, with};

fn refusal(platform: &str, file: &str) -> Option<String> {
    let error = match platform {
        "tdx" => TdxPolicy::from_json(file.as_bytes()).err(),
        _ => SevSnpPolicy::from_json(file.as_bytes()).err(),
    };
    error.map(|error| {
        assert_eq!(error.reason(), Reason::InvalidPolicy);
        assert_eq!(
            Trust::from_policy(file.as_bytes()).unwrap_err().reason(),
            Reason::InvalidPolicy
        );
        error.to_string()
    })
}

fn assert_refused(platform: &str, file: &str, cause: &str) {
    let message = refusal(platform, file).unwrap_or_else(|| panic!("accepted despite: {cause}"));
    assert!(message.contains(cause), "{message}");
}

fn assert_terms_refused(platform: &str, cases: &[(Value, &str)]) {
    let policy = Synthetic::new(platform, json!({})).policy;
    for (terms, cause) in cases {
        assert_refused(platform, &with(&policy, terms.clone()).to_string(), cause);
    }
}

#[test]
fn a_policy_may_have_a_byte_order_mark_crlf_and_uppercase_hex() {
    for platform in ["sev-snp", "tdx"] {
        let host = Synthetic::new(platform, json!({}));
        let pretty = serde_json::to_string_pretty(&host.policy).unwrap();
        let file = format!(
            "\u{feff}{}\r\n",
            pretty.replace('\n', "\r\n").replace("\\n", "\\r\\n")
        );
        Trust::from_policy(file.as_bytes()).unwrap();
        host.verify(json!({"measurements": [digest("5A")], "at": null}))
            .unwrap();
    }
}

#[test]
fn a_damaged_file_is_refused() {
    for platform in ["sev-snp", "tdx"] {
        let file = Synthetic::new(platform, json!({})).policy.to_string();
        let prefixed = |member: &str| file.replacen('{', &format!("{{{member},"), 1);
        for (file, cause) in [
            (String::new(), "EOF"),
            ("7".into(), "expected a JSON object"),
            (file[..200].into(), "EOF"),
            (format!("{file}{file}"), "trailing"),
            (
                prefixed(r#""measurements":[]"#),
                "duplicate field `measurements`",
            ),
            (prefixed(r#""version":1"#), "duplicate field `version`"),
            (prefixed(r#""at":null,"at":1"#), "duplicate field `at`"),
            (
                file.replace("\"measurements\"", "\"at\":1,\"measurement\""),
                "unknown field",
            ),
            (file.clone() + &" ".repeat(1 << 20), "larger than 1 MiB"),
        ] {
            assert_refused(platform, &file, cause);
        }
    }
}

#[test]
fn bad_common_terms_are_refused() {
    let cases = [
        (
            json!({"version": 2, "a_later_term": true}),
            "reads version 1",
        ),
        (json!({"trust": "unattested"}), "`trust`"),
        (json!({"allow_debug": true}), "unknown field `allow_debug`"),
        (
            json!({"measurements": []}),
            "`measurements`: the list is empty",
        ),
        (json!({"measurements": null}), "expected a sequence"),
        (json!({"measurements": digest("5a")}), "expected a sequence"),
        (
            json!({"measurements": ["5a".repeat(48)]}),
            "\"sha384:\" and 96 hex digits",
        ),
        (
            json!({"measurements": [digest("5a"), "sha384:5a"]}),
            "96 hex digits",
        ),
        (json!({"roots": ""}), "`roots`"),
        (
            json!({"roots": "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"}),
            "X.509",
        ),
        (json!({"at": -1}), "at: invalid value"),
        (json!({"\u{1b}[2J": 1}), "`\u{fffd}[2J`"),
    ];
    assert_terms_refused("sev-snp", &cases);
    assert_terms_refused("tdx", &cases);
}

#[test]
fn bad_sev_snp_terms_are_refused() {
    let policy = Synthetic::new("sev-snp", json!({})).policy;
    assert_terms_refused(
        "sev-snp",
        &[
            (json!({"certificates": "vcek.pem"}), "`certificates`"),
            (json!({"crl": policy["roots"]}), "`crl`"),
            (json!({"min_tcb": {}}), "names no product"),
            (json!({"min_tcb": {"snp": 8}}), "expected one of `milan`"),
            (
                json!({"min_tcb": {"milan": {"ucode": 8}}}),
                "unknown field `ucode`",
            ),
            (
                json!({"min_tcb": {"milan": {"snp": 256}}}),
                "min_tcb.milan.snp: invalid value",
            ),
            (json!({"required_platform_flags": ["smt"]}), "`smt_enabled`"),
            (json!({"rtmr0": [digest("00")]}), "unknown field `rtmr0`"),
        ],
    );
    let twice =
        policy
            .to_string()
            .replacen('{', r#"{"min_tcb":{"milan":{"snp":9},"milan":{}},"#, 1);
    assert_refused("sev-snp", &twice, "duplicate field `milan`");
}

#[test]
fn bad_tdx_terms_are_refused() {
    assert_terms_refused(
        "tdx",
        &[
            (json!({"collateral": "collateral.json"}), "`collateral`"),
            (json!({"rtmr2": []}), "`rtmr2`: the list is empty"),
            (json!({"rtmr4": [digest("00")]}), "unknown field `rtmr4`"),
            (
                json!({"tcb_statuses": []}),
                "`tcb_statuses`: the list is empty",
            ),
            (
                json!({"tcb_statuses": ["Revoked"]}),
                "unknown variant `Revoked`",
            ),
        ],
    );
}

/// The DCAP verifier would panic on such a root at the first quote.
#[test]
fn a_tdx_root_must_be_self_issued() {
    let policy = Synthetic::new("tdx", json!({})).policy;
    let chain = &policy["collateral"]["pck_crl_issuer_chain"];
    assert_terms_refused("tdx", &[(json!({"roots": chain}), "not a self-issued")]);
}
