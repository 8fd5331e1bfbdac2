//! The input is a sealed request for our callee, after two bytes that choose its form and the size
//! of each read. It is a whole body, or a head and then, after a newline, the records that follow
//! the proof.
//!
//! `CALLEE`, `SIGNER`, `SESSION` and `CHALLENGE` in a head become the right values, and the holder
//! signs it, so that the search gets past authentication as a hostile delegate would.
#![no_main]

#[path = "../../../core/tests/sealed/wire.rs"]
#[expect(dead_code, reason = "the core's tests use the rest")]
mod wire;

use ca2a_response::callee::{
    Answer, Callee, CalleeOptions, GatewayOptions, MemoryStore, Policy, RequestHead, SealedCalls,
    Step, Store, Task, Users,
};
use ca2a_response::{ChannelKey, SigningKey, SystemClock};
use serde_json::Value;

const ROOT_SEED: [u8; 32] = [0x11; 32];
const HOLDER_SEED: [u8; 32] = [0x13; 32];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [selector, read_size, input @ ..] = input else {
        return;
    };
    let (is_signed, is_http) = (selector & 1 == 0, selector & 2 != 0);
    let callee = new_callee(is_http);
    let body = if is_signed {
        signed_request(&callee, input)
    } else {
        input.to_vec()
    };
    let post = || {
        let pieces = body.chunks(usize::from(*read_size) + 1);
        serve(&callee, "POST", wire::PATH, pieces).1
    };
    if let Some(task) = post() {
        assert!(is_signed, "a task ran without the holder's proof");
        assert_eq!(task.http.is_some(), is_http);
        if let Some(http) = task.http {
            assert!(
                http.headers
                    .iter()
                    .all(|(name, _)| !name.starts_with("ca2a-"))
            );
            let path = http.target.split('?').next().unwrap();
            assert!(path.split('/').all(|segment| segment != ".."));
        }
        assert!(post().is_none(), "a task ran twice");
    }
});

fn new_callee(is_http: bool) -> Callee {
    let root = SigningKey::from_bytes(&ROOT_SEED).unwrap().public_key();
    let policy = Policy::Capabilities(vec!["read".into()]);
    let mut options = CalleeOptions::new(vec![root], policy, SystemClock::shared());
    options.channel_key = ChannelKey::from_bytes(&[1; 32]).ok();
    options.store = Some(Store::Memory(MemoryStore::new(SystemClock::shared())));
    options.sealed.calls = SealedCalls::Require;
    if is_http {
        options.gateway = Some(GatewayOptions::new("read", Users::Many));
    }
    Callee::new(options).unwrap()
}

fn signed_request(callee: &Callee, input: &[u8]) -> Vec<u8> {
    let offer = serve(callee, "GET", "/.well-known/ca2a/channel", [].chunks(1)).0;
    let offer: Value = serde_json::from_slice(&offer).unwrap();
    let terms = &offer[wire::MEMBER]["terms"];
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let (request, _) = wire::seal_request(terms, 2, |session| {
        let head = String::from_utf8_lossy(parts.next().unwrap_or_default())
            .replace("CALLEE", &callee.public_key().to_string())
            .replace("SIGNER", terms["signer"].as_str().unwrap())
            .replace("SESSION", session)
            .replace("CHALLENGE", terms["challenge"].as_str().unwrap());
        let holder = SigningKey::from_bytes(&HOLDER_SEED).unwrap();
        let signed = wire::signed(head.as_bytes(), &holder);
        [&signed, parts.next().unwrap_or_default()].concat()
    });
    request
}

/// The body of a whole response, and the task if one started.
fn serve<'a>(
    callee: &Callee,
    method: &str,
    path: &str,
    mut pieces: impl Iterator<Item = &'a [u8]>,
) -> (Vec<u8>, Option<Task>) {
    let (mut delivery, mut step) = callee.receive(&RequestHead {
        method,
        path,
        query: &wire::query_for_terms(),
        ..RequestHead::default()
    });
    let mut started = None;
    loop {
        step = delivery.advance(match step {
            Step::Read(_) => pieces
                .next()
                .map_or(Answer::End, |piece| Answer::Bytes(piece.into())),
            Step::Start(task, _) => {
                started = Some(task);
                Answer::Failed
            }
            Step::Begin(..) | Step::Wait(..) | Step::Write(..) => Answer::Done,
            Step::Respond(response) => return (response.body, None),
            Step::Finish => return (Vec::new(), started),
            Step::Abort => panic!("a reply was cut off"),
            _ => Answer::Failed,
        });
    }
}
