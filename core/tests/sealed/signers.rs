//! Why a signer is trusted: a pin, or evidence that was made for it.

use ca2a_response::audit::{Check, ReceiptCheck};
use ca2a_response::{
    Answer, Assurance, CallError, Caller, CallerOptions, ChannelKey, Evidence, Reason, Role, Step,
    Task, Trust, callee,
};
use serde_json::Value;

use crate::base::{self, START, assert_fails, key};
use crate::by_hand::answer_get;
use crate::host::{Agent, judge};
use crate::prekeys::Fleet;
use crate::receipts::asking;
use crate::wire;

fn attesting() -> Agent {
    Agent::with(|options| (options.attest, options.sealed.receipts) = (true, true))
}

impl Agent {
    fn caller_with(&self, trust: Trust) -> Caller {
        let options = CallerOptions::new(self.clock.clone());
        Caller::new("http://agent", base::identity(&[1]), trust, options).unwrap()
    }

    /// Answers a GET with an attester that has these endorsements. Also returns what it attested.
    fn attest(&self, url: &str, endorsements: &str) -> (Value, Vec<Role>) {
        let ((mut delivery, mut step), mut roles) = (self.receive("GET", url), Vec::new());
        while let callee::Step::Attest(binding, _) = step {
            roles.push(binding.role);
            let mut evidence = Evidence::new("tpm", "claimed");
            evidence.attestation_key_chain_pem = Some(endorsements.into());
            step = delivery.advance(callee::Answer::Evidence(evidence));
        }
        let body = self.finish((delivery, step), Vec::new()).body;
        (serde_json::from_slice(&body).unwrap(), roles)
    }

    /// Makes a call whose verifier approves these roles. Returns its file, and what it was asked.
    fn call_approving(
        &self,
        caller: &Caller,
        approved: &[Role],
    ) -> Result<(String, Vec<Role>), CallError> {
        let (mut call, mut step) = caller.send_sealed_task(asking(Task::new("read")))?;
        let mut roles = Vec::new();
        loop {
            (call, step) = match &step {
                Step::Http(get) if get.body.is_none() => {
                    answer_get((call, step), |url| self.attest(url, "a").0)?
                }
                Step::Appraise(offer) => {
                    roles.push(offer.binding.role);
                    let measurement = "m".repeat(approved.contains(&offer.binding.role).into());
                    let step = call.advance(Answer::Measurement(measurement))?;
                    (call, step)
                }
                _ => break,
            };
        }
        let (call, body) = self.try_prepare((call, step))?;
        let receipt = judge(call, &self.serve(&body, Vec::new()))?.receipt;
        Ok((receipt.unwrap().to_json(), roles))
    }
}

const BOTH: [Role; 2] = [Role::Callee, Role::Signer];

#[test]
fn a_live_call_is_held_to_the_pinned_signers() {
    let agent = Agent::new();
    let prepare = |signer| {
        let trust = Trust::pinned_keys([agent.callee.public_key()]).unwrap();
        let caller = agent.caller_with(trust.with_signers([signer]).unwrap());
        agent.try_prepare(caller.send_sealed_task(Task::new("read")).unwrap())
    };
    prepare(agent.callee.signer()).unwrap();
    let refused = prepare(key(7).public_key()).unwrap_err();
    assert_fails(refused, "not_sent", Reason::UntrustedPeer);
}

#[test]
fn signers_go_with_pinned_keys_alone() {
    let signer = key(7).public_key();
    let read = |terms: &str, signers: &str| {
        let policy = format!(r#"{{"version": 1, {terms}, "signers": [{signers}]}}"#);
        Trust::from_policy(policy.as_bytes())
    };
    let pin = format!(r#""trust": "pinned_key", "keys": ["{signer}"]"#);
    read(&pin, &format!(r#""{signer}""#)).unwrap();
    assert!(read(&pin, "").is_err());
    for kind in ["unattested", "verifier"] {
        assert!(read(&format!(r#""trust": "{kind}""#), &format!(r#""{signer}""#)).is_err());
    }
}

#[test]
fn the_signers_evidence_is_made_once_for_each_key_and_its_endorsements() {
    let agent = attesting();
    let url = format!("/.well-known/ca2a/channel?{}", wire::query_for_terms());
    let attested = |endorsements| agent.attest(&url, endorsements).1.len();
    let offer = |endorsements| {
        agent.attest(&url, endorsements).0[wire::MEMBER]["terms"]["signer_offer"].take()
    };
    assert_eq!(["a", "a", "b", "b"].map(attested), [2, 1, 2, 1]);
    assert_ne!(offer("b"), offer("c"));
    agent.callee.rotate_key(ChannelKey::generate().unwrap());
    assert_eq!(["b", "b"].map(attested), [2, 1]);

    let offer = offer("b");
    assert_eq!(
        offer["channel_public_key"],
        agent.callee.signer().to_string()
    );
    let without_receipts = Agent::with(|options| options.attest = true);
    assert_eq!(without_receipts.attest(&url, "a").1, [Role::Callee]);
}

#[test]
fn a_caller_appraises_the_signer_once_and_sends_nothing_if_that_fails() {
    let agent = attesting();
    let caller = agent.caller_with(Trust::verifier());
    let refused = agent.call_approving(&caller, &[Role::Callee]).unwrap_err();
    assert_fails(refused, "not_sent", Reason::AppraisalFailed);
    assert_eq!(agent.runs(), 0);

    let caller = agent.caller_with(Trust::verifier());
    assert_eq!(agent.call_approving(&caller, &BOTH).unwrap().1, BOTH);
    agent.clock.set(1, 1);
    assert_eq!(agent.call_approving(&caller, &BOTH).unwrap().1, []);
}

#[test]
fn an_auditors_verifier_judges_the_signers_evidence_and_no_handshakes() {
    let agent = attesting();
    let caller = agent.caller_with(Trust::verifier());
    let (file, _) = agent.call_approving(&caller, &BOTH).unwrap();
    let auditor = ReceiptCheck::new(Trust::verifier(), vec![key(0).public_key()], START).unwrap();
    let failed_check = |file: &str| auditor.verify(file.as_bytes()).unwrap_err().check();
    assert_eq!(failed_check(&file), Check::Signer);

    let mut verification = auditor.start(file.as_bytes()).unwrap();
    assert_eq!(format!("{verification:?}"), "Verification { .. }");
    let binding = &verification.offer_to_appraise().unwrap().binding;
    assert_eq!(binding.nonce, agent.callee.public_key().to_string());
    verification.approve_signer("m".into());
    let facts = verification.finish().unwrap();
    assert_eq!(facts.assurance, Assurance::Hardware);
    assert_eq!(facts.measurement.as_deref(), Some("m"));

    let url = format!("/.well-known/ca2a/channel?nonce={}", agent.callee.signer());
    let mut forged: Value = serde_json::from_str(&file).unwrap();
    forged["signer_offer"] = agent.attest(&url, "a").0;
    let refused = auditor.start(forged.to_string().as_bytes()).unwrap_err();
    assert_eq!(refused.check(), Check::Signer);
}

#[test]
fn a_worker_that_made_no_handshake_attests_its_signer_when_a_task_needs_that() {
    let fleet = Fleet::new();
    let [first, second] = [(); 2].map(|()| {
        fleet.worker_with(|options| (options.attest, options.sealed.receipts) = (true, true))
    });
    let attests = |task| {
        let (mut delivery, _) = second.upload(&[&first.prepare(task).1]);
        let step = delivery.advance(callee::Answer::End);
        matches!(step, callee::Step::Attest(binding, _) if binding.role == Role::Signer)
    };
    let tasks = [Task::new("read"), asking(Task::new("read"))];
    assert_eq!(tasks.map(attests), [false, true]);
}
