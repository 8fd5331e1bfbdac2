//! Terms that tell workloads and hosts apart, and endorsements that an offer carries.

use ca2a_response::evidence::Check;
use serde_json::{Value, json};

use crate::support::{Synthetic, failed, with};

const CLOUD: &str = "CN=cloud.example";

fn carrying(platform: &str, options: Value) -> Synthetic {
    Synthetic::new(platform, with(&options, json!({"carried": true})))
}

#[test]
fn each_term_allows_its_own_claim_alone() {
    let (sev_snp, tdx) = (carrying("sev-snp", json!({})), carrying("tdx", json!({})));
    for (host, term, start, check) in [
        (&sev_snp, "family_id", "b1b1", Check::Identity),
        (&sev_snp, "image_id", "b2b2", Check::Identity),
        (&sev_snp, "host_data", "b3b3", Check::Identity),
        (&sev_snp, "id_key_digest", "b4b4", Check::Identity),
        (&sev_snp, "author_key_digest", "b5b5", Check::Identity),
        (&sev_snp, "chip_id", "", Check::Host),
        (&tdx, "mr_config_id", "c1c1", Check::Identity),
        (&tdx, "mr_owner", "c2c2", Check::Identity),
        (&tdx, "mr_owner_config", "c3c3", Check::Identity),
        (&tdx, "ppid", "c4c4", Check::Host),
        (&tdx, "td_attributes", "00000010", Check::Attributes),
        (&tdx, "xfam", "0000", Check::Attributes),
    ] {
        let claims = host.verify(json!({})).unwrap();
        let value = claims[term].as_str().unwrap();
        assert!(value.starts_with(start), "{term}: {value}");
        let other = "ee".repeat(value.len() / 2);
        host.verify(json!({term: [other, value.to_uppercase()]}))
            .unwrap();
        let error = host.verify(json!({term: [other]})).unwrap_err();
        assert_eq!(error.check(), check);
        assert!(error.to_string().contains(term), "{error}");
        for malformed in [json!([]), json!([&value[2..]]), json!(value)] {
            assert!(host.refusal_of(json!({term: malformed})).contains(term));
        }
    }
}

#[test]
fn mitigations_are_required_at_launch_and_now() {
    let host =
        |version, bits| Synthetic::new("sev-snp", json!({"version": version, "mitigations": bits}));
    let required = json!({"required_mitigations": {"milan": "0x6"}});
    let patched = host(5, [0x7, 0xe]);
    let claims = patched.verify(required.clone()).unwrap();
    assert_eq!(
        [
            &claims["launch_mitigations"],
            &claims["current_mitigations"]
        ],
        ["0x7", "0xe"]
    );
    // Before version 5 the same bytes are reserved.
    for lacking in [
        host(5, [0x2, 0x6]),
        host(5, [0x6, 0x4]),
        host(5, [0, 0]),
        host(4, [0x6, 0x6]),
    ] {
        lacking.verify(json!({})).unwrap();
        assert_eq!(
            failed(lacking.verify(required.clone())),
            Some(Check::Mitigations)
        );
    }
    let elsewhere = json!({"required_mitigations": {"turin": "0x0"}});
    assert_eq!(failed(patched.verify(elsewhere)), Some(Check::Mitigations));
    for malformed in [json!({}), json!({"milan": "6"}), json!({"milan": "0x+6"})] {
        let refusal = patched.refusal_of(json!({"required_mitigations": malformed}));
        assert!(refusal.contains("required_mitigations"));
    }
}

#[test]
fn any_host_needs_a_floor_and_takes_no_list_of_hosts() {
    let (sev_snp, tdx) = (carrying("sev-snp", json!({})), carrying("tdx", json!({})));
    for floors in [
        Value::Null,
        json!({"milan": {"snp": 1}}),
        json!({"milan": {"microcode": 1}}),
    ] {
        assert!(
            sev_snp
                .refusal_of(json!({"min_tcb": floors}))
                .contains("needs a floor")
        );
    }
    for floor in [Value::Null, json!(0)] {
        let refusal = tdx.refusal_of(json!({"min_tcb_evaluation_data_number": floor}));
        assert!(refusal.contains("needs a floor"));
    }
    for (host, term) in [(&sev_snp, "certificates"), (&tdx, "collateral")] {
        for terms in [json!({term: "both"}), json!({"any_host": false})] {
            assert!(host.refusal_of(terms).contains("either this or `any_host`"));
        }
    }
}

#[test]
fn one_policy_covers_hosts_that_it_never_listed() {
    for (platform, other) in [
        ("sev-snp", json!({"host": "another"})),
        ("tdx", json!({"fmspc": "00bb00000000"})),
    ] {
        let other = carrying(platform, other);
        other
            .verify_under(&carrying(platform, json!({})).policy)
            .unwrap();
        // A policy that lists its hosts ignores what an offer carries.
        let listing = Synthetic::new(platform, json!({})).policy;
        assert_eq!(
            failed(other.verify_under(&listing)),
            Some(Check::Endorsements)
        );
    }
}

#[test]
fn carried_endorsements_pass_every_check_that_listed_ones_do() {
    for (platform, options, check) in [
        ("sev-snp", json!({"vendor": "forger"}), Check::Chain),
        ("sev-snp", json!({"expired": "vcek"}), Check::Validity),
        (
            "sev-snp",
            json!({"vcek_tcb": {"snp": 9}}),
            Check::Endorsements,
        ),
        ("sev-snp", json!({"launch_tcb": {"snp": 3}}), Check::Tcb),
        ("tdx", json!({"vendor": "forger"}), Check::Chain),
        ("tdx", json!({"expired": "tcb_info"}), Check::Validity),
        ("tdx", json!({"revoked": "pck"}), Check::Revocation),
        ("tdx", json!({"tcb_status": "OutOfDate"}), Check::Tcb),
        ("tdx", json!({"editions": [16, 17]}), Check::Tcb),
        ("tdx", json!({"editions": [17, 16]}), Check::Tcb),
    ] {
        let policy = carrying(platform, json!({})).policy;
        let verdict = carrying(platform, options.clone()).verify_under(&policy);
        assert_eq!(failed(verdict), Some(check), "{options}");
    }
    let revoked = carrying("sev-snp", json!({"crl": "revoking"}));
    assert_eq!(failed(revoked.verify(json!({}))), Some(Check::Revocation));
}

#[test]
fn a_carried_root_is_never_trusted() {
    for platform in ["sev-snp", "tdx"] {
        let verdict = carrying(platform, json!({})).verify(json!({"roots": null}));
        assert_eq!(failed(verdict), Some(Check::Chain));
    }
}

#[test]
fn what_an_offer_carries_is_required_and_bounded() {
    for (platform, copies, cause) in [
        ("sev-snp", 0, "comes with no"),
        ("sev-snp", 3, "more than 8"),
        ("sev-snp", 30, "32 KiB"),
        ("tdx", 0, "comes with no"),
        ("tdx", 30, "128 KiB"),
    ] {
        let mut host = carrying(platform, json!({}));
        host.set(
            "attestation_key_chain_pem",
            &host.get("attestation_key_chain_pem").repeat(copies),
        );
        let error = host.verify(json!({})).unwrap_err();
        assert_eq!(error.check(), Check::Endorsements);
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_vlek_is_trusted_only_for_the_providers_that_a_policy_names() {
    let vlek = json!({"csp_id": CLOUD, "host": null});
    let (listed, carried) = (
        Synthetic::new("sev-snp", vlek.clone()),
        carrying("sev-snp", vlek),
    );
    for host in [&listed, &carried] {
        assert_eq!(host.verify(json!({})).unwrap()["csp_id"], CLOUD);
        assert_eq!(
            failed(host.verify(json!({"csp_id": ["CN=other"]}))),
            Some(Check::Host)
        );
    }
    assert!(
        listed
            .refusal_of(json!({"csp_id": null}))
            .contains("a VLEK needs `csp_id`")
    );
    let error = carried.verify(json!({"csp_id": null})).unwrap_err();
    assert_eq!(error.check(), Check::Format);
    assert!(error.to_string().contains("VLEK"), "{error}");

    for (options, check) in [
        // A machine outside the cloud, and each kind of key passed off as the other.
        (json!({}), Check::Host),
        (json!({"key_info": 4}), Check::Endorsements),
        (json!({"csp_id": CLOUD, "key_info": 0}), Check::Endorsements),
        (
            json!({"csp_id": CLOUD, "vcek_tcb": {"snp": 9}}),
            Check::Endorsements,
        ),
        (json!({"csp_id": CLOUD, "key_info": 7 << 2}), Check::Format),
        (json!({"csp_id": CLOUD, "vmpl": 1}), Check::Vmpl),
    ] {
        let verdict = carrying("sev-snp", options.clone()).verify_under(&carried.policy);
        assert_eq!(failed(verdict), Some(check), "{options}");
    }
}
