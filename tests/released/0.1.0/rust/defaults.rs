//! The default features.

use ca2a_response::callee::redis_keys;
use ca2a_response::evidence::{SevSnpPolicy, TdxPolicy};
use ca2a_response::{SigningKey, Trust};

#[test]
fn they_give_the_callee_key_files_and_both_platforms() {
    assert_eq!(redis_keys("a")[0], "ca2a-response:v1:{a}:records");
    assert!(SigningKey::parse(&[b'1'; 64]).is_ok());
    let sev_snp = include_bytes!("../stored/policies/sev-snp.json");
    let tdx = include_bytes!("../stored/policies/tdx.json");
    assert!(SevSnpPolicy::from_json(sev_snp).is_ok() && Trust::from_policy(sev_snp).is_ok());
    assert!(TdxPolicy::from_json(tdx).is_ok() && Trust::from_policy(tdx).is_ok());
}
