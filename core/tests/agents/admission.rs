//! What the callee hands its host, and what it makes of the answers.

use ca2a_response::callee::{self, AttestationRequirement, Callee, CalleeOptions, Policy, Store};
use ca2a_response::*;

use crate::host::*;

/// The caller's outcome when the callee's host gives `answer` to the first step after the body.
fn answered(world: &World, answer: callee::Answer) -> Result<Accepted, CallError> {
    let (mut call, post) = world.prepare(&world.caller(), named("r"));
    let step = world.deliver(&post).0.advance(answer);
    outcome(&mut call, &response_of(step))
}

fn denial(status: u16, detail: Option<&[u8]>) -> callee::Answer {
    callee::Answer::Denied {
        status,
        code: "OWN".into(),
        message: "no".into(),
        detail: detail.map(Into::into),
    }
}

#[test]
fn the_handler_gets_the_payload_and_the_reply_does_not() {
    let world = World::new();
    let mut task = named("r");
    task.payload = Some(b"confidential".to_vec());
    task.message_fields = Some(br#"{"parts": [1], "metadata": {"\n": 2}}"#.to_vec());
    let (mut call, post) = world.prepare(&world.caller(), task);

    let (mut delivery, callee::Step::Start(task, _)) = world.deliver(&post) else {
        panic!()
    };
    assert_eq!(task.payload.as_deref().unwrap(), b"confidential");
    assert!(
        task.unverified_message
            .starts_with(r#"{"metadata":{"\n":2,"https"#)
    );
    assert!(task.unverified_message.ends_with(r#","parts":[1]}"#));

    let step = delivery.advance(callee::Answer::Handled(Some(b"[ 7 ]".into())));
    let body = outcome(&mut call, &response_of(step)).unwrap().into_body();
    assert!(body.contains(r#""readable_data":[7]"#) && body.contains(&task.record_hash));
    assert!(!body.contains("confidential") && !format!("{task:?}").contains("payload"));
}

#[test]
fn whatever_goes_wrong_in_a_handler_is_a_handler_denial() {
    let world = World::new();
    let huge = format!("\"{}\"", "a".repeat(MAX_MESSAGE_BYTES - 100));
    let deep = "[".repeat(64) + &"]".repeat(64);
    let data = |json: &[u8]| callee::Answer::Handled(Some(json.into()));
    for answer in [
        callee::Answer::Failed,
        callee::Answer::Done,
        data(b"1.5"),
        data(huge.as_bytes()),
        data(deep.as_bytes()),
        denial(200, None),
        denial(302, None),
        denial(403, Some(b"1.5")),
        denial(403, Some(huge.as_bytes())),
    ] {
        assert_denied(
            answered(&world, answer),
            "HANDLER_FAILED",
            Some(Stage::Handler),
        );
    }
    assert_denied(
        answered(&world, denial(422, Some(b"{}"))),
        "OWN",
        Some(Stage::Handler),
    );
}

#[test]
fn the_hosts_policy_can_only_narrow_or_refuse() {
    let world = World::with(|options| options.policy = Policy::Host);
    let others = callee::Answer::Capabilities(vec!["write".into(), "admin".into()]);
    for (answer, code) in [
        (others, "SCOPE_NOT_PERMITTED"),
        (denial(403, None), "OWN"),
        (callee::Answer::Failed, "POLICY_FAILED"),
    ] {
        assert_denied(answered(&world, answer), code, Some(Stage::Admission));
    }
    let (_, post) = world.prepare(&world.caller(), named("r"));
    let allowed = ["write", "read", "admin", "read"]
        .map(String::from)
        .to_vec();
    let step = world
        .deliver(&post)
        .0
        .advance(callee::Answer::Capabilities(allowed));
    assert!(
        matches!(step, callee::Step::Start(task, _) if task.effective_scope == ["read", "write"])
    );
}

#[test]
fn a_callers_hardware_goes_to_the_hosts_verifier() {
    let world = World::with(|options| {
        options.require_caller_attestation = Some(AttestationRequirement::Hardware);
        options.caller_trust = Some(Trust::verifier());
    });
    let offering = |evidence| {
        let mut task = named("r");
        task.attest_caller = true;
        let started = world.caller().send_task(task).unwrap();
        let (mut call, _) = world.handshake(started).unwrap();
        let step = call.advance(Answer::Evidence(evidence)).unwrap();
        post_of((call, step))
    };
    let (_, post) = offering(Evidence::new("tpm", "claimed"));
    let (mut delivery, callee::Step::Appraise(offer)) = world.deliver(&post) else {
        panic!()
    };
    assert_eq!(offer.binding.role, Role::Caller);
    let step = delivery.advance(callee::Answer::Measurement("verified".into()));
    let callee::Step::Start(task, _) = step else {
        panic!()
    };
    assert_eq!(
        task.request.caller_attestation.measurement(),
        Some("verified")
    );

    for (mut call, post) in [
        offering(Evidence::new("tpm", "refused by the host")),
        offering(Evidence::software_only()),
        world.prepare(&world.caller(), named("no offer")),
    ] {
        let outcome = outcome(&mut call, &world.serve(&post));
        assert_denied(outcome, "ATTESTATION_FAILED", Some(Stage::Admission));
    }
}

#[test]
fn a_validity_window_includes_both_ends() {
    let mut limited = grant(1);
    (limited.not_before, limited.not_after) = (Some(START + 1), Some(START + 2));
    let identity = Identity::new(Chain::issue(&key(0), limited).unwrap(), key(1)).unwrap();
    let world = World::new();
    let at = |seconds| {
        world.clock.set(seconds, seconds);
        world.call(
            &world.caller_as(identity.clone(), Trust::unattested()),
            named("r"),
        )
    };
    assert_denied(
        at(0),
        "CREDENTIAL_NOT_YET_VALID",
        Some(Stage::Authentication),
    );
    assert!(at(1).is_ok() && at(2).is_ok());
    assert_denied(at(3), "CREDENTIAL_EXPIRED", Some(Stage::Authentication));
}

#[test]
fn settings_that_cannot_work_are_named() {
    type Edit = fn(&mut CalleeOptions);
    let mistakes: [(Edit, &str); 8] = [
        (|o| o.trusted_issuers.clear(), "trusted issuer"),
        (
            |o| o.channel_key = ChannelKey::generate().ok(),
            "explicit store",
        ),
        (
            |o| (o.channel_key, o.store) = (ChannelKey::generate().ok(), Some(Store::Host)),
            "secret",
        ),
        (
            |o| o.challenge_secret = Some(vec![0; 31].into()),
            "32 bytes",
        ),
        (|o| o.store_capacity = 0, "capacity"),
        (
            |o| o.require_caller_attestation = Some(AttestationRequirement::Hardware),
            "trust policy",
        ),
        (
            |o| o.caller_trust = Some(Trust::unattested()),
            "appraises hardware",
        ),
        (
            |o| o.cors_origins = vec!["https://app.example/".into()],
            "CORS origin",
        ),
    ];
    for (edit, cause) in mistakes {
        let mut options = options(&TestClock::new());
        edit(&mut options);
        let error = Callee::new(options).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
