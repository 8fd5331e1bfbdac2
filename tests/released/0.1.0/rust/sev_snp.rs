//! The `sev-snp` feature, on stored synthetic evidence.

use std::fmt::Debug;
use std::hash::Hash;

use ca2a_response::Trust;
use ca2a_response::evidence::{
    Check, PlatformFlag, Product, SevSnpClaims, SevSnpPolicy, SevSnpTcb, verify_sev_snp,
};
use serde_json::{Value, from_value, json};

use crate::evidence::{assert_appraises, assert_verdicts, digest};
use crate::{Result, hex, implements, stored, stored_json};

implements!(SevSnpPolicy => Clone + Debug + Send + Sync + 'static);
implements!(SevSnpClaims => Clone + Debug + Eq + Send + Sync + 'static);
implements!(SevSnpTcb => Copy + Debug + Default + Eq + Send + Sync);
implements!(Product => Copy + Debug + Ord + Hash + Send + Sync);
implements!(PlatformFlag => Copy + Debug + Eq + Hash + Send + Sync);

const TCB: SevSnpTcb = SevSnpTcb {
    fmc: 0,
    bootloader: 2,
    tee: 3,
    snp: 4,
    microcode: 200,
};

#[test]
fn stored_policies() {
    assert_verdicts("sev-snp", 9, |policy, report| {
        SevSnpPolicy::from_json(policy)
            .unwrap()
            .verify(report, 0)
            .err()
    });
}

#[test]
fn a_built_policy_and_its_claims() -> Result {
    let terms = stored_json("policies/sev-snp.json");
    let pem = |name: &str| terms[name].as_str().unwrap().as_bytes();
    let (report, at) = (
        stored("evidence/sev-snp.bin"),
        terms["at"].as_u64().unwrap(),
    );
    let policy = SevSnpPolicy::new(pem("certificates"), [digest("5a")])?
        .min_guest_svn(2_u32)
        .min_tcb(Product::Milan, TCB)
        .required_platform_flags([PlatformFlag::EccEnabled])
        .forbidden_platform_flags([PlatformFlag::SmtEnabled])
        .crl(pem("crl"))?
        .roots(pem("roots"))?;
    assert_eq!(
        policy.verify(&report, 0).unwrap_err().check(),
        Check::Validity
    );
    let claims: SevSnpClaims = policy.clone().at(at).verify(&report, 0)?;

    assert_eq!(
        (&claims.measurement, claims.product),
        (&digest("5a"), Product::Milan)
    );
    assert_eq!(
        (claims.report_version, claims.guest_svn, claims.guest_policy),
        (3_u32, 2_u32, 0x30000_u64)
    );
    assert_eq!((claims.reported_tcb, claims.launch_tcb), (TCB, TCB));
    assert_eq!(claims.platform_flags, [PlatformFlag::EccEnabled]);
    assert_eq!((claims.report_data, claims.host_data), ([7; 64], [0; 32]));
    assert_eq!([claims.family_id, claims.image_id], [[0; 16]; 2]);
    assert_eq!(
        [claims.id_key_digest, claims.author_key_digest],
        [[0; 48]; 2]
    );
    assert_eq!(claims.chip_id, report[0x1a0..0x1e0]);

    let text: Value = serde_json::from_str(&claims.to_json())?;
    assert_eq!(text, json!(claims));
    assert_eq!(
        [&text["platform"], &text["guest_policy"], &text["chip_id"]],
        ["sev-snp", "0x30000", &hex(&claims.chip_id)]
    );

    let certificates = [pem("certificates"), pem("roots")].concat();
    assert_eq!(
        verify_sev_snp(&report, &certificates, at)
            .unwrap_err()
            .check(),
        Check::Chain
    );
    assert_appraises(Trust::sev_snp(policy), "sev-snp");
    assert_appraises(
        Trust::from_policy(&stored("policies/sev-snp.json"))?,
        "sev-snp",
    );
    Ok(())
}

#[test]
fn names() -> Result {
    assert_eq!(
        json!([Product::Milan, Product::Genoa, Product::Turin]),
        json!(["milan", "genoa", "turin"])
    );
    assert_eq!(from_value::<SevSnpTcb>(json!(TCB))?, TCB);
    for (flag, bit, name) in [
        (PlatformFlag::SmtEnabled, 0, "smt_enabled"),
        (PlatformFlag::TsmeEnabled, 1, "tsme_enabled"),
        (PlatformFlag::EccEnabled, 2, "ecc_enabled"),
        (PlatformFlag::RaplDisabled, 3, "rapl_disabled"),
        (
            PlatformFlag::CiphertextHidingEnabled,
            4,
            "ciphertext_hiding_enabled",
        ),
        (PlatformFlag::AliasCheckComplete, 5, "alias_check_complete"),
        (PlatformFlag::IommuWriteSafe, 6, "iommu_write_safe"),
        (PlatformFlag::TioEnabled, 7, "tio_enabled"),
    ] {
        assert_eq!((flag as u8, json!(flag)), (bit, json!(name)));
        assert_eq!(from_value::<PlatformFlag>(json!(name))?, flag);
    }
    Ok(())
}
