//! Synthetic SEV-SNP reports, for the cases that no captured report covers.

use ca2a_response::evidence::Check;
use serde_json::{Value, json};

use crate::support::{Synthetic, digest, failed};

fn host(options: Value) -> Synthetic {
    Synthetic::new("sev-snp", options)
}

fn joined(term: &str, hosts: &[&Synthetic]) -> String {
    hosts
        .iter()
        .map(|host| host.policy[term].as_str().unwrap())
        .collect()
}

#[test]
fn each_version_verifies_on_each_product() {
    for (name, product, fmc) in [
        ("Milan-B0", "milan", 0),
        ("Genoa", "genoa", 0),
        ("Turin", "turin", 1),
    ] {
        for version in 2..=6 {
            let claims = host(json!({"product": name, "version": version})).verify(json!({}));
            let claims = claims.unwrap();
            let tcb = json!({"fmc": fmc, "bootloader": 2, "tee": 3, "snp": 4, "microcode": 200});
            assert_eq!(claims["measurement"], digest("5a"));
            assert_eq!(claims["product"], product);
            assert_eq!(claims["report_version"], version);
            assert_eq!(claims["reported_tcb"], tcb);
        }
    }
}

#[test]
fn correctly_signed_evidence_must_pass_every_other_check() {
    let (chip_key_masked, signed_by_vlek) = (1 << 1, 1 << 2);
    let (allows_debug, allows_migration_agent) = (0xb0000, 0x70000);
    for (options, check) in [
        (json!({"version": 1}), Check::Format),
        (json!({"version": 7}), Check::Format),
        (json!({"key_info": chip_key_masked}), Check::Format),
        (json!({"key_info": signed_by_vlek}), Check::Format),
        (json!({"host": null}), Check::Endorsements),
        (json!({"vcek_tcb": {"bootloader": 1}}), Check::Endorsements),
        (json!({"vcek_tcb": {"tee": 1}}), Check::Endorsements),
        (json!({"vcek_tcb": {"snp": 5}}), Check::Endorsements),
        (json!({"vcek_tcb": {"microcode": 1}}), Check::Endorsements),
        (
            json!({"vcek_tcb": {"fmc": 0}, "product": "Turin"}),
            Check::Endorsements,
        ),
        (json!({"ask_is_ca": false}), Check::Chain),
        (json!({"expired": "ark"}), Check::Validity),
        (json!({"expired": "ask"}), Check::Validity),
        (json!({"expired": "vcek"}), Check::Validity),
        (json!({"crl": "expired"}), Check::Validity),
        (json!({"crl": "revoking"}), Check::Revocation),
        (json!({"crl": "forged"}), Check::Revocation),
        (json!({"guest_policy": allows_debug}), Check::Debug),
        (
            json!({"guest_policy": allows_migration_agent}),
            Check::Attributes,
        ),
        (json!({"vmpl": 1}), Check::Vmpl),
    ] {
        assert_eq!(
            failed(host(options.clone()).verify(json!({}))),
            Some(check),
            "{options}"
        );
    }
    // An author key, and a CRL that lists nothing, are no faults.
    host(json!({"key_info": 1, "crl": "clean"}))
        .verify(json!({}))
        .unwrap();
}

#[test]
fn version_6_has_mitigations_and_its_third_kind_of_key_is_refused() {
    host(json!({"version": 6, "mitigations": [3, 7]}))
        .verify(json!({"required_mitigations": {"milan": "0x3"}}))
        .unwrap();
    let refusal = host(json!({"version": 6, "key_info": 2 << 2}))
        .verify(json!({}))
        .unwrap_err();
    assert_eq!(refusal.check(), Check::Format);
    assert!(
        refusal.to_string().contains("chip-secret VCEK"),
        "{refusal}"
    );
}

#[test]
fn a_crl_is_not_taken_for_a_certificate_or_the_reverse() {
    let host = host(json!({"crl": "clean"}));
    let refusal = host.refusal_of(json!({"crl": host.policy["roots"]}));
    assert!(refusal.contains("a CRL is needed"), "{refusal}");
    let refusal = host.refusal_of(json!({"certificates": host.policy["crl"]}));
    assert!(refusal.contains("a certificate is needed"), "{refusal}");
}

#[test]
fn a_root_is_trusted_only_when_the_policy_names_it() {
    let (ours, theirs) = (host(json!({})), host(json!({"vendor": "another"})));
    let certificates = joined("certificates", &[&ours]) + &joined("roots", &[&ours]);
    for roots in [&Value::Null, &theirs.policy["roots"]] {
        let terms = json!({"certificates": certificates, "roots": roots});
        assert_eq!(failed(ours.verify(terms)), Some(Check::Chain));
    }
    ours.verify(json!({"roots": joined("roots", &[&theirs, &ours])}))
        .unwrap();
}

#[test]
fn the_right_vcek_is_found_among_many() {
    let ours = host(json!({}));
    let others = [
        host(json!({"host": "another"})),
        host(json!({"vcek_tcb": {"snp": 3}})),
        host(json!({"expired": "vcek"})),
    ];
    let [another, older, expired] = &others;
    ours.verify(json!({"certificates": joined("certificates", &[another, older, expired, &ours])}))
        .unwrap();
    let without = json!({"certificates": joined("certificates", &[another, older])});
    assert!(
        ours.verify(without)
            .unwrap_err()
            .to_string()
            .contains("another TCB")
    );
}

#[test]
fn one_revoking_crl_refuses_whatever_the_others_say() {
    let (revoked, clean) = (
        host(json!({"crl": "revoking"})),
        host(json!({"crl": "clean"})),
    );
    revoked.verify(json!({"crl": clean.policy["crl"]})).unwrap();
    for order in [[&clean, &revoked], [&revoked, &clean]] {
        let verdict = revoked.verify(json!({"crl": joined("crl", &order)}));
        assert_eq!(failed(verdict), Some(Check::Revocation));
    }
}

#[test]
fn the_tcb_floor_applies_at_launch_and_now() {
    let floor = |snp| json!({"min_tcb": {"milan": {"snp": snp}}});
    let updated = host(json!({"launch_tcb": {"snp": 3}}));
    updated.verify(floor(3)).unwrap();
    assert_eq!(failed(updated.verify(floor(4))), Some(Check::Tcb));
    let rolled_back = host(json!({"launch_tcb": {"snp": 5}}));
    rolled_back.verify(floor(4)).unwrap();
    assert_eq!(failed(rolled_back.verify(floor(5))), Some(Check::Tcb));
}

#[test]
fn each_platform_flag_is_its_own_bit() {
    let flags = [
        "smt_enabled",
        "tsme_enabled",
        "ecc_enabled",
        "rapl_disabled",
        "ciphertext_hiding_enabled",
        "alias_check_complete",
        "iommu_write_safe",
        "tio_enabled",
    ];
    for (bit, flag) in flags.into_iter().enumerate() {
        let host = host(json!({"platform_info": 1 << bit}));
        let claims = host
            .verify(json!({"required_platform_flags": [flag]}))
            .unwrap();
        assert_eq!(claims["platform_flags"], json!([flag]));
    }
}
