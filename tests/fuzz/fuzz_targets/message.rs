//! The input is a task's message for our callee, and a handshake's query.
//!
//! `CHALLENGE` and `SIGNATURE` in it become a live challenge and the holder's proof, so that the
//! search gets past authentication as a hostile delegate would.
#![no_main]

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use ca2a_response::callee::{
    Answer, Callee, CalleeOptions, MemoryStore, Policy, RequestHead, Step, Store,
};
use ca2a_response::{ChannelKey, SigningKey, SystemClock, canonicalize};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

const ROOT_SEED: [u8; 32] = [0x11; 32];
const HOLDER_SEED: [u8; 32] = [0x13; 32];
const PREFIX: &str = "https://agentrust-io.com/extensions/ca2a/v0.1/";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let root = SigningKey::from_bytes(&ROOT_SEED).unwrap().public_key();
    let policy = Policy::Capabilities(vec!["read".into()]);
    let mut options = CalleeOptions::new(vec![root], policy, SystemClock::shared());
    options.channel_key = ChannelKey::from_bytes(&[1; 32]).ok();
    options.store = Some(Store::Memory(MemoryStore::new(SystemClock::shared())));
    options.legacy = true;
    let callee = Callee::new(options).unwrap();

    let input = String::from_utf8_lossy(input);
    let handshake = |query| serve(&callee, "GET", "/.well-known/ca2a/channel", query, "").0;
    if !input.starts_with('{') {
        handshake(&input);
    }
    let challenge = handshake("nonce=n")["challenge"].take();
    let unsigned = input.replace("CHALLENGE", challenge.as_str().unwrap());
    let signature = holder_proof(&unsigned, &callee, &challenge).unwrap_or_default();
    let message = unsigned.replace("SIGNATURE", &signature);

    if serve(&callee, "POST", "/ca2a/task", "", &message).1 {
        assert_ne!(message, unsigned, "a task ran without the holder's proof");
        let ran_again = serve(&callee, "POST", "/ca2a/task", "", &message).1;
        assert!(!ran_again);
    }
});

fn holder_proof(message: &str, callee: &Callee, challenge: &Value) -> Option<String> {
    let message: Value = serde_json::from_str(message).ok()?;
    let metadata = message.pointer("/params/message/metadata");
    let metadata = metadata.unwrap_or(&message["metadata"]);
    let field = |name: &str| &metadata[format!("{PREFIX}{name}")];
    let leaf = field("delegation_chain").as_array()?.last()?;
    let payload = field("sealed_payload").as_str();
    let payload = payload.and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok());
    let body = json!({
        "domain": "ca2a-holder-proof-v1",
        "audience": callee.public_key().to_string(),
        "challenge": challenge,
        "credential_id": leaf["credential_id"],
        "subject": leaf["subject"],
        "requested_capability": field("requested_capability"),
        "record_id": field("record_id"),
        "payload_sha256": payload.map(|sealed| hex::encode(Sha256::digest(sealed))),
        "caller_channel_key": field("caller_offer")["channel_public_key"],
        "parent_record_hash": field("parent_record_hash"),
    })
    .to_string();
    let holder = SigningKey::from_bytes(&HOLDER_SEED).unwrap();
    let signature = holder.sign(canonicalize(body.as_bytes()).ok()?.as_bytes());
    Some(hex::encode(signature))
}

/// The reply, which must be canonical JSON, and whether the handler ran.
fn serve(callee: &Callee, method: &str, path: &str, query: &str, body: &str) -> (Value, bool) {
    let (mut delivery, mut step) = callee.receive(&RequestHead {
        method,
        path,
        query,
        ..RequestHead::default()
    });
    let (mut unread, mut ran) = (Some(body.into()), false);
    loop {
        step = delivery.advance(match step {
            Step::Read(_) => unread.take().map_or(Answer::End, Answer::Bytes),
            Step::Wait(..) => Answer::Done,
            Step::Start(..) => {
                ran = true;
                Answer::Handled(None)
            }
            Step::Respond(reply) => {
                assert_eq!(canonicalize(&reply.body).unwrap().as_bytes(), reply.body);
                return (serde_json::from_slice(&reply.body).unwrap(), ran);
            }
            _ => Answer::Failed,
        });
    }
}
