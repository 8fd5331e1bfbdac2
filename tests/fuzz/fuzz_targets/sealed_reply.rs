//! The input is a sealed reply's plaintext, or its whole body, after two bytes that choose which,
//! the kind of call and the size of each read.
#![no_main]

#[path = "../../../core/tests/sealed/wire.rs"]
#[expect(dead_code, reason = "the core's tests use the rest")]
mod wire;

use std::sync::LazyLock;

use ca2a_response::sealed::{self, InnerRequest};
use ca2a_response::{
    Answer, Call, Caller, CallerOptions, Chain, Delegation, HttpRequest, Identity, SigningKey,
    Step, SystemClock, Task, Trust,
};
use sha2::{Digest as _, Sha256};

static CALLEE: LazyLock<wire::Puppet> = LazyLock::new(|| wire::Puppet::new(1));
static CALLER: LazyLock<Caller> = LazyLock::new(|| {
    let key = SigningKey::from_bytes(&[2; 32]).unwrap();
    let chain = Chain::issue(&key, Delegation::new(key.public_key(), ["read"])).unwrap();
    let (identity, options) = (
        Identity::new(chain, key).unwrap(),
        CallerOptions::new(SystemClock::shared()),
    );
    Caller::new("http://agent", identity, Trust::unattested(), options).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [selector, read_size, input @ ..] = input else {
        return;
    };
    let (is_plaintext, is_http) = (selector & 1 == 0, selector & 2 != 0);
    let run = |read_size| {
        let (call, request) = post(is_http);
        let body = if is_plaintext {
            let (plaintext, key) = CALLEE.open(&request);
            key.seal(&with_digest(input, wire::first_record(&plaintext)))
        } else {
            input.to_vec()
        };
        read(call, &body, read_size)
    };
    let whole = run(usize::MAX);
    assert_eq!(run(usize::from(*read_size) + 1), whole);
    assert!(
        is_plaintext || (whole.0.is_empty() && whole.1.is_some()),
        "a forgery got through"
    );
});

/// Each run of 64 `D`s becomes the request's digest, so that the search gets past that check.
fn with_digest(input: &[u8], head: &[u8]) -> Vec<u8> {
    let (digest, mut records) = (hex::encode(Sha256::digest(head)), input.to_vec());
    while let Some(at) = records.windows(64).position(|run| run == [b'D'; 64]) {
        records[at..][..64].copy_from_slice(digest.as_bytes());
    }
    records
}

fn post(is_http: bool) -> (Call, Vec<u8>) {
    let mut task = Task::new("read");
    // The request's digest is written into the input, so both runs must have the same one.
    ca2a_response::danger::fix_sealed_secrets(&mut task, [3; 32], [4; 64]);
    task.record_id = Some("record".into());
    task.http = is_http.then(|| InnerRequest::new("GET", "/"));
    let (mut call, Step::Http(get)) = CALLER.stream_sealed_task(task).unwrap() else {
        panic!("no handshake")
    };
    let body = CALLEE.answer(&get.url, &CALLEE.terms()).to_string().into();
    let Ok(Step::Http(
        post @ HttpRequest {
            is_streamed: true, ..
        },
    )) = call.advance(Answer::Reply { status: 200, body })
    else {
        panic!("no POST")
    };
    (call, post.body.unwrap())
}

/// The items that were released, and the error if there was one.
fn read(mut call: Call, body: &[u8], read_size: usize) -> (Vec<Vec<u8>>, Option<String>) {
    let (mut released, mut pieces) = (Vec::new(), body.chunks(read_size));
    let mut answer = Answer::Head {
        content_encoding: None,
        status: 200,
        content_type: Some(sealed::CONTENT_TYPE.into()),
    };
    loop {
        answer = match call.advance(answer) {
            Ok(Step::Read) => pieces
                .next()
                .map_or(Answer::End, |piece| Answer::Bytes(piece.into())),
            Ok(Step::Items(items)) => {
                released.extend(items);
                Answer::Taken
            }
            Ok(Step::Done(_)) => return (released, None),
            Ok(_) => Answer::Taken,
            Err(error) => return (released, Some(error.to_string())),
        };
    }
}
