//! How a callee answers a renewal.

use ca2a_response::ChannelKey;
use ca2a_response::callee::{self, Store};
use serde_json::Value;

use crate::host::Agent;
use crate::{base, wire};

impl Agent {
    fn renew(&self, callee: &str, key: &str) -> (u16, Value) {
        let url = format!("{}?callee={callee}&key={key}", wire::PATH);
        let reply = self.finish(self.receive("GET", &url), Vec::new());
        (reply.status, serde_json::from_slice(&reply.body).unwrap())
    }
}

#[test]
fn a_renewal_asks_no_attester_and_only_a_serving_key_gets_one() {
    let agent = Agent::with(|options| options.attest = true);
    let (ours, fresh) = (agent.callee.public_key().to_string(), "ab".repeat(32));
    let url = format!("{}?callee={ours}&key={fresh}", wire::PATH);
    assert!(matches!(
        agent.receive("GET", &url).1,
        callee::Step::Respond(_)
    ));
    let (status, reply) = agent.renew(&ours, &fresh);
    assert_eq!(
        (status, &reply["terms"]["signer_offer"]),
        (200, &Value::Null)
    );
    assert_eq!(agent.renew(&fresh, &fresh).0, 404);
    for bad in [
        "00".repeat(32),
        "AB".repeat(32),
        "ab".into(),
        format!("{fresh}&more=1"),
    ] {
        assert_eq!(agent.renew(&ours, &bad).0, 400, "{bad}");
    }

    let agent = Agent::with(|options| {
        (options.store, options.challenge_secret) = (Some(Store::Host), Some(vec![8; 32].into()));
    });
    let (mut delivery, _) =
        agent.receive("GET", &format!("{}?key={fresh}&callee={ours}", wire::PATH));
    assert_eq!(
        base::response_of(delivery.advance(callee::Answer::Failed)).status,
        503
    );
}

#[test]
fn renewals_do_not_lengthen_the_time_for_which_a_rotated_key_serves() {
    let agent = Agent::new();
    let (old, fresh) = (agent.callee.public_key().to_string(), "ab".repeat(32));
    agent.callee.rotate_key(ChannelKey::generate().unwrap());
    let valid_for = [0, 45, 59, 60].map(|seconds| {
        agent.clock.set(seconds, seconds);
        agent.renew(&old, &fresh).1["terms"]["valid_for"].as_u64()
    });
    assert_eq!(valid_for, [Some(60), Some(15), Some(1), None]);
}

#[test]
fn each_serving_key_has_a_prekey_and_a_signer_of_its_own() {
    let previous = ChannelKey::from_bytes(&[5; 32]).unwrap();
    let agent = Agent::with(|options| options.previous_channel_keys = vec![previous.clone()]);
    let (_, renewed) = agent.renew(&previous.public_key().to_string(), &"ab".repeat(32));
    assert_eq!(renewed["terms"]["valid_for"], 60);
    for name in ["prekey", "signer"] {
        assert_ne!(renewed["terms"][name], agent.terms()[name]);
    }
}
