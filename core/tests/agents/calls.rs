//! The caller's decisions at each step of a call.

use std::time::Duration;

use ca2a_response::*;

use crate::host::*;

#[test]
fn assurance_comes_from_the_callers_policy() {
    let world = World::new();
    let other = ChannelKey::generate().unwrap().public_key();
    let pinned = Trust::pinned_keys([other, world.callee.public_key()]).unwrap();
    for (trust, assurance) in [
        (Trust::unattested(), Assurance::None),
        (pinned, Assurance::Pinned),
    ] {
        let accepted = world
            .call(&world.caller_as(identity(&[1, 2]), trust), named("r"))
            .unwrap();
        assert_eq!(accepted.authentication().assurance, assurance);
    }
    for trust in [Trust::pinned_keys([other]).unwrap(), Trust::verifier()] {
        let started = world
            .caller_as(identity(&[1]), trust)
            .connect(DEFAULT_TIMEOUT)
            .unwrap();
        assert_fails(
            world.handshake(started).unwrap_err(),
            "not_sent",
            Reason::UntrustedPeer,
        );
    }
}

#[test]
fn only_the_verifiers_measurement_reaches_the_outcome() {
    let world = World::with(|options| options.attest = true);
    let caller = world.caller_as(identity(&[1]), Trust::verifier());
    let start = || {
        world
            .handshake(caller.send_task(named("r")).unwrap())
            .unwrap()
    };

    let (mut call, step) = start();
    assert!(
        matches!(step, Step::Appraise(offer) if offer.evidence.claimed_measurement == "claimed")
    );
    let step = call
        .advance(Answer::Measurement("verified".into()))
        .unwrap();
    let (mut call, post) = post_of((call, step));
    let accepted = outcome(&mut call, &world.serve(&post)).unwrap();
    assert_eq!(accepted.authentication().assurance, Assurance::Hardware);
    assert_eq!(
        accepted.authentication().measurement.as_deref(),
        Some("verified")
    );

    let empty = start()
        .0
        .advance(Answer::Measurement(String::new()))
        .unwrap_err();
    assert_fails(empty, "not_sent", Reason::AppraisalFailed);
    let refused = start().0.abandon(Interruption::MaybeSent(Fault::Other));
    assert_fails(refused, "not_sent", Reason::AppraisalFailed);
    let unverified = world.handshake(world.caller().connect(DEFAULT_TIMEOUT).unwrap());
    assert_fails(unverified.unwrap_err(), "not_sent", Reason::UntrustedPeer);
}

#[test]
fn a_host_signer_is_asked_and_checked() {
    let world = World::new();
    let held = Identity::with_host_signer(identity(&[1]).chain().clone(), key(1).public_key());
    let caller = world.caller_as(held.unwrap(), Trust::unattested());
    let sign_with = |signer: SigningKey| {
        let started = caller.send_task(named("r")).unwrap();
        let (mut call, Step::Sign(body)) = world.handshake(started).unwrap() else {
            panic!()
        };
        call.advance(Answer::Signature(signer.sign(&body).to_vec()))
            .map(|step| post_of((call, step)))
    };
    let (mut call, post) = sign_with(key(1)).unwrap();
    outcome(&mut call, &world.serve(&post)).unwrap();
    assert_fails(
        sign_with(key(2)).unwrap_err(),
        "not_sent",
        Reason::SignerFailed,
    );
}

#[test]
fn an_offer_of_a_low_order_key_is_invalid() {
    let world = World::new();
    let order_eight = "e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800";
    for weak in [
        order_eight,
        &"00".repeat(32),
        &format!("01{}", "00".repeat(31)),
    ] {
        let (mut call, get) = post_of(world.caller().connect(DEFAULT_TIMEOUT).unwrap());
        let mut response = world.serve(&get);
        let offer = String::from_utf8(response.body).unwrap();
        response.body = offer
            .replace(&world.callee.public_key().to_string(), weak)
            .into();
        assert_fails(
            answer(&mut call, &response).unwrap_err(),
            "not_sent",
            Reason::InvalidOffer,
        );
    }
}

#[test]
fn a_call_ends_when_either_clock_passes_the_deadline_goes_back_or_fails() {
    type Event = fn(&TestClock);
    // `set` takes the monotonic clock, then the wall clock. The deadline is at 30 seconds.
    let events: [(Event, Reason); 5] = [
        (|clock| clock.set(30, 0), Reason::Timeout),
        (|clock| clock.set(0, 30), Reason::Timeout),
        (|clock| clock.set(-1, 0), Reason::ClockFault),
        (|clock| clock.set(0, -1), Reason::ClockFault),
        (TestClock::fail, Reason::ClockFault),
    ];
    for (event, reason) in events {
        let world = World::new();
        let (mut unsent, get) = post_of(world.caller().connect(DEFAULT_TIMEOUT).unwrap());
        let (mut sent, post) = world.prepare(&world.caller(), named("r"));
        let (offer, reply) = (world.serve(&get), world.serve(&post));
        event(&world.clock);
        assert_eq!(sent.remaining(), Duration::ZERO);
        assert_fails(answer(&mut unsent, &offer).unwrap_err(), "not_sent", reason);
        assert_fails(answer(&mut sent, &reply).unwrap_err(), "lost", reason);
    }
}

#[test]
fn a_wait_that_the_clock_cut_short_is_a_clock_fault_even_if_it_recovers() {
    let world = World::new();
    let (mut unsent, _) = world.caller().connect(DEFAULT_TIMEOUT).unwrap();
    let (mut sent, _) = world.prepare(&world.caller(), named("r"));
    for (call, outcome) in [(&mut unsent, "not_sent"), (&mut sent, "lost")] {
        world.clock.fail();
        assert_eq!(call.remaining(), Duration::ZERO);
        world.clock.set(0, 0);
        let error = call.abandon(Interruption::MaybeSent(Fault::Timeout));
        assert_fails(error, outcome, Reason::ClockFault);
    }
}

#[test]
fn a_cause_changes_only_the_sentence_of_a_failed_connection() {
    let world = World::new();
    let explained =
        |interruption| (world.prepare(&world.caller(), named("r")).0).abandon(interruption);
    for (interruption, outcome, reason) in [
        (
            Interruption::BeforeSending(Fault::NotTls),
            "not_sent",
            Reason::ConnectionFailed,
        ),
        (
            Interruption::MaybeSent(Fault::NotTls),
            "lost",
            Reason::ConnectionLost,
        ),
    ] {
        assert!(
            explained(interruption)
                .to_string()
                .contains("does not speak TLS")
        );
        assert_fails(explained(interruption), outcome, reason);
    }
    let timeout = explained(Interruption::MaybeSent(Fault::Timeout));
    assert!(timeout.to_string().starts_with("the deadline passed"));
}

#[test]
fn time_spent_on_the_handshake_counts_against_the_calls_deadline() {
    let world = World::new();
    let started = world.caller().send_task(named("r")).unwrap();
    world.clock.set(29, 29);
    let (mut call, _) = world.handshake(started).unwrap();
    assert_eq!(call.remaining(), Duration::from_secs(1));
}

#[test]
fn only_a_post_that_may_have_left_is_lost() {
    let world = World::new();
    let caller = world.caller();
    let reset = Interruption::MaybeSent(Fault::Other);
    let during_handshake = caller.send_task(named("r")).unwrap().0.abandon(reset);
    assert_fails(during_handshake, "not_sent", Reason::ConnectionFailed);

    let refused = Interruption::BeforeSending(Fault::Connect);
    let before_post = world.prepare(&caller, named("r")).0.abandon(refused);
    assert_fails(before_post, "not_sent", Reason::ConnectionFailed);

    let (mut call, post) = world.prepare(&caller, named("r"));
    assert_fails(call.abandon(reset), "lost", Reason::ConnectionLost);
    let late = answer(&mut call, &world.serve(&post)).unwrap_err();
    assert_fails(late, "unauthenticated", Reason::AlreadyUsed);
}

#[test]
fn an_ended_call_still_knows_whether_its_task_left() {
    let world = World::new();
    let caller = world.caller();
    let cancelled = Interruption::BeforeSending(Fault::Cancelled);

    let (mut unsent, _) = caller.send_task(named("r")).unwrap();
    unsent.abandon(cancelled);
    assert_fails(unsent.abandon(cancelled), "not_sent", Reason::Cancelled);
    let late = unsent.advance(Answer::Signature(Vec::new())).unwrap_err();
    assert_fails(late, "not_sent", Reason::AlreadyUsed);

    let (mut sent, post) = world.prepare(&caller, named("r"));
    answer(&mut sent, &world.serve(&post)).unwrap();
    assert_fails(sent.abandon(cancelled), "lost", Reason::Cancelled);
}

#[test]
fn bad_tasks_are_refused_before_the_handshake() {
    let caller = World::new().caller();
    let refusal = |edit: &dyn Fn(&mut Task)| {
        let mut task = named("r");
        edit(&mut task);
        caller.send_task(task).unwrap_err()
    };
    let fields = |json: &str| refusal(&|task| task.message_fields = Some(json.into()));

    assert_eq!(
        refusal(&|task| task.capability.clear()).reason(),
        Some(Reason::InvalidInput)
    );
    assert_eq!(
        refusal(&|task| task.payload = Some(vec![0; 790_000])).reason(),
        Some(Reason::TooLarge)
    );
    let sealed_only: [&dyn Fn(&mut Task); 3] = [
        &|task| task.http = Some(sealed::InnerRequest::new("GET", "/")),
        &|task| task.idle_timeout = Some(DEFAULT_TIMEOUT),
        &|task| task.max_output_bytes = Some(1),
    ];
    for edit in sealed_only {
        assert_eq!(refusal(edit).reason(), Some(Reason::InvalidInput));
    }
    let float = fields(r#"{"parts": [{"a b": 1.5}]}"#);
    assert_eq!(float.reason(), Some(Reason::InvalidJson));
    assert!(
        float.to_string().contains(r#"$.parts[0]["a b"]"#),
        "{float}"
    );
    let reserved =
        r#"{"metadata": {"https://agentrust-io.com/extensions/ca2a/v0.1/record_id": 1}}"#;
    for json in ["[]", r#"{"params": {}}"#, r#"{"metadata": 1}"#, reserved] {
        assert_eq!(fields(json).reason(), Some(Reason::InvalidInput), "{json}");
    }
    for timeout in [Duration::ZERO, MAX_TIMEOUT + Duration::from_nanos(1)] {
        assert_eq!(
            caller.connect(timeout).unwrap_err().reason(),
            Some(Reason::InvalidInput)
        );
    }
}

#[test]
fn urls_and_headers_are_checked_once_for_every_transport() {
    let caller = |url: &str, header: Option<(&str, &str)>| {
        let mut options = CallerOptions::new(TestClock::new());
        options
            .headers
            .extend(header.map(|(name, value)| (name.into(), value.into())));
        Caller::new(url, identity(&[1]), Trust::unattested(), options)
    };
    for (url, base) in [
        ("HTTPS://a.example/base/", "https://a.example/base"),
        ("http://[::1]", "http://[::1]"),
        ("http://[::1]:80", "http://[::1]"),
        ("http://a:65535", "http://a:65535"),
    ] {
        let (_, get) = post_of(caller(url, None).unwrap().connect(MAX_TIMEOUT).unwrap());
        let expected = format!("{base}/.well-known/ca2a/channel?nonce=");
        assert!(get.url.starts_with(&expected), "{url}");
    }
    for url in [
        "a.example",
        "ftp://a",
        "http://",
        "http://:80",
        "http://a:0",
        "http://a:65536",
        "http://a:+1",
        "http://a?q",
        "http://a#f",
        "http://u:p@a",
        "http://a\\b",
        "http://a\n",
        "http://::1",
    ] {
        assert_eq!(
            caller(url, None).unwrap_err().reason(),
            Reason::InvalidUrl,
            "{url}"
        );
    }
    caller("http://a", Some(("Authorization", "Bearer secret"))).unwrap();
    for header in [
        ("A", "secret\r\nB: c"),
        ("A B", "secret"),
        ("Content-LENGTH", "1"),
        ("", ""),
    ] {
        let error = caller("http://a", Some(header)).unwrap_err();
        assert_eq!(error.reason(), Reason::InvalidInput);
        assert!(!error.to_string().contains("secret"));
    }
}
