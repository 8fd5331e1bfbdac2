//! What the `sev-snp` and `tdx` features share.

use std::error::Error;
use std::fmt::Debug;
use std::hash::Hash;

use ca2a_response::evidence::{Check, InvalidEvidence};
use ca2a_response::{Reason, Trust};

use crate::caller::appraise;
use crate::{implements, stored, stored_json};

implements!(Check => Copy + Debug + Eq + Hash + Send + Sync);
implements!(InvalidEvidence => Error + Clone + Eq + Send + Sync + 'static);

pub fn digest(byte: &str) -> String {
    format!("sha384:{}", byte.repeat(48))
}

/// `verify` gets a stored policy file and stored evidence, and must find what 0.1.0 found.
pub fn assert_verdicts(
    platform: &str,
    count: usize,
    verify: impl Fn(&[u8], &[u8]) -> Option<InvalidEvidence>,
) {
    let mut checked = 0;
    for case in stored_json("verdicts.json").as_array().unwrap() {
        let [policy, evidence] = ["policy", "evidence"].map(|name| case[name].as_str().unwrap());
        if policy.starts_with(platform) {
            let error = verify(
                &stored(&format!("policies/{policy}.json")),
                &stored(&format!("evidence/{evidence}.bin")),
            );
            assert_eq!(
                error.map(|error| error.check().as_str()),
                case["failed_check"].as_str(),
                "{case}"
            );
            checked += 1;
        }
    }
    assert_eq!(checked, count);
}

pub fn assert_appraises(trust: Trust, platform: &str) {
    let reason = |platform| {
        appraise(trust.clone(), &"09".repeat(32), platform)
            .unwrap_err()
            .reason()
    };
    assert_eq!(reason(platform), Some(Reason::AppraisalFailed));
    assert_eq!(reason("tpm"), Some(Reason::UntrustedPeer));
}

#[test]
fn checks() {
    const IN_A_CONSTANT: &str = Check::Format.as_str();
    assert_eq!(IN_A_CONSTANT, "format");
    for (check, code) in [
        (Check::Format, "format"),
        (Check::Endorsements, "endorsements"),
        (Check::Chain, "chain"),
        (Check::Validity, "validity"),
        (Check::Revocation, "revocation"),
        (Check::Signature, "signature"),
        (Check::QeIdentity, "qe_identity"),
        (Check::Tcb, "tcb"),
        (Check::Debug, "debug"),
        (Check::Attributes, "attributes"),
        (Check::Vmpl, "vmpl"),
        (Check::GuestSvn, "guest_svn"),
        (Check::PlatformFlags, "platform_flags"),
        (Check::Measurement, "measurement"),
        (Check::Rtmr, "rtmr"),
        (Check::Binding, "binding"),
    ] {
        assert_eq!((check.as_str(), check.to_string()), (code, code.into()));
    }
}
