//! Whole calls in which each end appraises the other's synthetic evidence under the same policy.

use ca2a_response::callee::{
    self, AttestationRequirement, Callee, CalleeOptions, HttpResponse, Policy, RequestHead,
};
use ca2a_response::*;
use serde_json::{Value, json};

use crate::support::{Synthetic, digest};

const URL: &str = "http://agent";

fn attest(platform: &str, options: &Value, binding: &Binding) -> Evidence {
    let synthetic = Synthetic::request(json!({
        "platform": platform, "options": options, "role": binding.role.as_str(),
        "key": binding.public_key.to_string(), "nonce": binding.nonce,
    }));
    let mut evidence = Evidence::new(platform, "a claim");
    evidence.raw_evidence = Some(synthetic.evidence());
    evidence
}

fn serve(callee: &Callee, platform: &str, request: &HttpRequest) -> HttpResponse {
    let target = request.url.trim_start_matches(URL);
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let head = RequestHead {
        method: request.method,
        path,
        query,
        ..RequestHead::default()
    };
    let mut body = request.body.clone();
    let (mut delivery, mut step) = callee.receive(&head);
    loop {
        step = delivery.advance(match step {
            callee::Step::Respond(response) => return response,
            callee::Step::Read(_) => body
                .take()
                .map_or(callee::Answer::End, callee::Answer::Bytes),
            callee::Step::Attest(binding, _) => {
                callee::Answer::Evidence(attest(platform, &json!({}), &binding))
            }
            callee::Step::Wait(..) => callee::Answer::Done,
            callee::Step::Start(task, _) => {
                let measurement = task.request.caller_attestation.measurement();
                assert_eq!(measurement, Some(digest("5a").as_str()));
                callee::Answer::Handled(None)
            }
            step => panic!("{step:?}"),
        });
    }
}

fn call(platform: &str, caller_options: &Value) -> Result<Accepted, CallError> {
    let policy = Synthetic::new(platform, json!({})).policy.to_string();
    let trust = Trust::from_policy(policy.as_bytes()).unwrap();
    let key = SigningKey::from_bytes(&[1; 32]).unwrap();

    let capabilities = Policy::Capabilities(vec!["read".into()]);
    let mut options =
        CalleeOptions::new(vec![key.public_key()], capabilities, SystemClock::shared());
    options.attest = true;
    options.require_caller_attestation = Some(AttestationRequirement::Hardware);
    options.caller_trust = Some(trust.clone());
    let callee = Callee::new(options).unwrap();

    let chain = Chain::issue(&key, Delegation::new(key.public_key(), ["read"])).unwrap();
    let identity = Identity::new(chain, key).unwrap();
    let caller = Caller::new(
        URL,
        identity,
        trust,
        CallerOptions::new(SystemClock::shared()),
    );
    let mut task = Task::new("read");
    (task.attest_caller, task.timeout) = (true, Some(MAX_TIMEOUT));
    let (mut call, mut step) = caller.unwrap().send_task(task).unwrap();
    loop {
        step = match step {
            Step::Done(Completion::Accepted(accepted)) => return Ok(accepted),
            Step::Attest(binding) => {
                call.advance(Answer::Evidence(attest(platform, caller_options, &binding)))?
            }
            Step::Http(request) => {
                let HttpResponse { status, body, .. } = serve(&callee, platform, &request);
                call.advance(Answer::Reply { status, body })?
            }
            step => panic!("{step:?}"),
        };
    }
}

#[test]
fn each_end_learns_the_others_verified_measurement() {
    for platform in ["sev-snp", "tdx"] {
        let accepted = call(platform, &json!({})).unwrap();
        assert_eq!(accepted.authentication().assurance, Assurance::Hardware);
        assert_eq!(
            accepted.authentication().measurement.as_deref(),
            Some(digest("5a").as_str())
        );
        assert!(
            accepted
                .body()
                .contains(r#""caller_attestation":"hardware""#)
        );
    }
}

#[test]
fn a_callers_evidence_for_something_else_is_denied() {
    for platform in ["sev-snp", "tdx"] {
        for flaw in ["swapped_key", "stale_nonce", "other_role"] {
            let error = call(platform, &json!({"flaw": flaw})).unwrap_err();
            assert_eq!(error.execution(), Execution::NotStarted, "{flaw}");
            let CallError::Denied(denied) = error else {
                panic!("{error}")
            };
            assert_eq!(denied.code.as_deref(), Some("ATTESTATION_FAILED"));
            assert!(denied.message.unwrap().contains("the binding check"));
        }
    }
}
