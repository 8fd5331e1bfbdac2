//! A `Call`'s steps and the trust policies, against offers that are written out here.

use std::time::Duration;

use ca2a_response::*;
use serde_json::json;

use crate::exchange::clock;
use crate::{Result, hex, stored, stored_json};

pub fn key(seed: u8) -> SigningKey {
    SigningKey::from_bytes(&[seed; 32]).unwrap()
}

/// Key 0 delegates to key 1.
pub fn chain() -> Chain {
    Chain::issue(
        &key(0),
        Delegation::new(key(1).public_key(), ["read", "write"]),
    )
    .unwrap()
}

/// A whole host. It signs with key 1, and its verifier believes what it is told.
pub fn drive(
    (mut call, mut step): (Call, Step),
    mut http: impl FnMut(HttpRequest) -> (u16, Vec<u8>),
) -> std::result::Result<Completion, CallError> {
    loop {
        let (reply, signature);
        let answer = match step {
            Step::Http(request) => {
                reply = http(request);
                Answer::Reply {
                    status: reply.0,
                    body: &reply.1,
                }
            }
            Step::Appraise(Offer { evidence, .. }) => {
                Answer::Measurement(evidence.claimed_measurement)
            }
            Step::Attest(binding) => Answer::Evidence(Evidence::new("tpm", binding.role.as_str())),
            Step::Sign(bytes) => {
                signature = key(1).sign(&bytes);
                Answer::Signature(&signature)
            }
            Step::Done(completion) => return Ok(completion),
        };
        step = match answer {
            Answer::Reply { status: _, body: _ }
            | Answer::Measurement(_)
            | Answer::Evidence(_)
            | Answer::Signature(_) => call.advance(answer)?,
        };
    }
}

pub fn appraise(trust: Trust, key: &str, platform: &str) -> std::result::Result<Peer, CallError> {
    let completion = drive(Call::handshake(trust, MAX_TIMEOUT, clock())?, |request| {
        let nonce = request.url.strip_prefix("/.well-known/ca2a/channel?nonce=");
        let report =
            json!({"platform": platform, "measurement": "m", "public_key": key, "nonce": nonce});
        let offer = json!({"channel_public_key": key, "attestation": report, "challenge": "c"});
        (200, offer.to_string().into_bytes())
    })?;
    match completion {
        Completion::Peer(peer) => Ok(peer),
        Completion::Message(_) | Completion::Accepted(_) | Completion::Legacy(_) => {
            panic!("{completion:?}")
        }
    }
}

#[test]
fn policies_and_their_stored_files() -> Result {
    let keys = stored_json("keys/expected.json");
    let pinned = keys["channel"]["public_key"].as_str().unwrap();
    let other = &ChannelKey::generate()?.public_key().to_string();
    let (software, hardware) = ((other.as_str(), "software-only"), (pinned, "tpm"));
    for (built, file, accepted, refused, assurance) in [
        (
            Trust::unattested(),
            "unattested",
            software,
            hardware,
            Assurance::None,
        ),
        (
            Trust::pinned_keys([pinned.parse()?])?,
            "pinned-key",
            hardware,
            software,
            Assurance::Pinned,
        ),
        (
            Trust::verifier(),
            "verifier",
            hardware,
            software,
            Assurance::Hardware,
        ),
    ] {
        for trust in [
            built,
            Trust::from_policy(&stored(&format!("policies/{file}.json")))?,
        ] {
            assert_eq!(
                appraise(trust.clone(), accepted.0, accepted.1)?.assurance(),
                assurance
            );
            let error = appraise(trust, refused.0, refused.1).unwrap_err();
            assert_eq!(error.reason(), Some(Reason::UntrustedPeer));
        }
    }
    Ok(())
}

#[test]
fn building_a_message() -> Result {
    let agent = ChannelKey::generate()?.public_key().to_string();
    let peer = appraise(Trust::unattested(), &agent, "software-only")?;
    let identity = Identity::with_host_signer(chain(), key(1).public_key())?;
    let mut task = Task::new(String::new());
    task.capability = "read".to_owned();
    task.payload = Some(b"secret".to_vec());
    task.record_id = Some("r-1".to_owned());
    task.parent_record_hash = Some("ab".repeat(32));
    task.message_fields = Some(br#"{"parts": []}"#.to_vec());
    task.attest_caller = true;

    let started = Call::build_message(&identity, &peer, task, clock())?;
    let Completion::Message(message) = drive(started, |_| panic!("no request is due"))? else {
        panic!("not a message")
    };
    let parent = "ab".repeat(32);
    for part in [
        r#""read""#,
        "sealed_payload",
        r#""r-1""#,
        &parent,
        r#""parts":[]"#,
        "caller_offer",
    ] {
        assert!(message.contains(part), "{part}");
    }
    Ok(())
}

#[test]
fn a_callers_options_and_its_first_request() -> Result {
    let mut options = CallerOptions::new(SystemClock::shared());
    assert_eq!(options.peer_max_age, DEFAULT_TIMEOUT);
    options.clock = clock();
    options.headers = vec![("x-tenant".to_owned(), "a".to_owned())];
    let identity = Identity::new(chain(), key(1))?;
    let caller = Caller::new("http://agent/base", identity, Trust::unattested(), options)?;

    let (mut call, Step::Http(request)) = caller.connect(Duration::from_secs(7))? else {
        panic!("not a request")
    };
    let method: &'static str = request.method;
    assert_eq!((method, request.body), ("GET", None::<Vec<u8>>));
    assert!(
        request
            .url
            .starts_with("http://agent/base/.well-known/ca2a/channel?nonce=")
    );
    assert!(
        request
            .headers
            .contains(&("x-tenant".to_owned(), "a".to_owned()))
    );
    assert_eq!(call.remaining(), Duration::from_secs(7));
    let error = call.abandon(Interruption::MaybeSent(Fault::Timeout));
    assert_eq!(
        (error.outcome(), error.reason()),
        ("not_sent", Some(Reason::Timeout))
    );

    for started in [
        caller.send_task(Task::new("read"), Duration::ZERO),
        caller.send_legacy_task(Task::new("read"), Duration::ZERO),
    ] {
        assert_eq!(started.unwrap_err().reason(), Reason::InvalidInput);
    }
    Ok(())
}

#[test]
fn bindings_and_evidence() {
    let binding = Binding {
        role: Role::Callee,
        public_key: ChannelPublicKey::from_bytes([9; 32]),
        nonce: "n".to_owned(),
    };
    let digest: [u8; 32] = binding.digest("tdx").unwrap();
    assert_eq!(
        hex(&digest),
        "bdba352d6d404b70b8b3d3836924e44adca2ff08d6ea8fec01d26db925899ed7"
    );
    assert_eq!(binding.digest("abacus"), None);

    let evidence = Evidence::software_only();
    assert_eq!(evidence.platform, "software-only");
    let blobs: [Option<Vec<u8>>; 4] = [
        evidence.raw_evidence,
        evidence.quote_signature,
        evidence.attestation_key_pem,
        evidence.attestation_key_chain_pem,
    ];
    assert_eq!(blobs, [None, None, None, None]);
}
