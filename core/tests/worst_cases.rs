//! The costliest inputs under the limits. Cost is counted, not timed, so load cannot sway it.

#![allow(clippy::unwrap_used)]

use std::process::Command;
use std::{env, thread};

use allocation_counter::{AllocationInfo, measure};
use ca2a_response::{
    Call, Chain, ChannelKey, JsonFault, MAX_MESSAGE_BYTES, MAX_TIMEOUT, Peer, PendingResponse,
    Reason, SystemClock, Trust, canonicalize,
};

const SMALL_STACK: usize = 512 * 1024;

/// Each makes a value of about 1 MB when `scale` is 8. It lies two levels down in the message.
type Shape = (&'static str, fn(usize) -> String);

const SHAPES: [Shape; 7] = [
    ("keys in reverse order", |scale| {
        object((0..12_500 * scale).rev().map(|n| format!("{n:05}")))
    }),
    ("keys with a long escaped prefix", |scale| {
        let prefix = "\\u0001".repeat(160);
        object((0..125 * scale).map(|n| format!("{prefix}{:04}", n * 7919 % 10_000)))
    }),
    ("every level unsorted", |scale| {
        let text = format!("\"{}\"", "x".repeat(125_000 * scale));
        "{\"b\":".repeat(62) + &text + &",\"a\":0}".repeat(62)
    }),
    ("many unsorted objects", |scale| {
        array(r#"{"b":0,"a":0}"#, 8_900 * scale)
    }),
    ("many deep arrays", |scale| {
        array(&("[".repeat(62) + &"]".repeat(62)), 1_000 * scale)
    }),
    ("all escapes", |scale| {
        format!("\"{}\"", r"\ud83d\ude00\u001F\n\/".repeat(5_600 * scale))
    }),
    ("spaces and negative zeros", |scale| {
        array(" -0 ", 25_000 * scale)
    }),
];

fn object(keys: impl Iterator<Item = String>) -> String {
    let members: Vec<_> = keys.map(|key| format!("\"{key}\":0")).collect();
    format!("{{{}}}", members.join(","))
}

fn array(element: &str, count: usize) -> String {
    format!("[{}]", vec![element; count].join(","))
}

fn body(value: &str) -> Vec<u8> {
    format!(r#"{{"value":{value},"accepted":true}}"#).into_bytes()
}

fn pending(key: &ChannelKey, message: &[u8]) -> (Vec<u8>, PendingResponse) {
    let peer = Peer::unattested(key.public_key());
    PendingResponse::new(&peer, message, MAX_TIMEOUT, SystemClock::shared()).unwrap()
}

/// A whole exchange, in which `body` is both the message and the answer.
fn exchange(body: &[u8]) {
    let key = ChannelKey::generate().unwrap();
    let (request, pending) = pending(&key, body);
    let reply = key.receive(&request).unwrap().responder.accept(body);
    pending.verify(200, &reply.unwrap().bytes).unwrap();
}

/// When a vector grows, the counter adds its old and new blocks, so the peak is an upper bound.
fn on_a_small_stack(work: impl FnOnce() + Send) -> AllocationInfo {
    let builder = thread::Builder::new().stack_size(SMALL_STACK);
    thread::scope(|scope| {
        let worker = builder.spawn_scoped(scope, || measure(work));
        worker.unwrap().join().unwrap()
    })
}

#[test]
fn canonicalizing_takes_memory_in_proportion_to_the_input() {
    for (name, make) in SHAPES {
        for scale in [1, 8] {
            let input = body(&make(scale));
            let used = on_a_small_stack(|| drop(canonicalize(&input).unwrap()));
            let size = input.len() as u64;
            assert!(used.bytes_max <= 6 * size, "{name}: {used:?}");
            assert!(used.bytes_total <= 8 * size, "{name}: {used:?}");
            assert!(used.count_total <= 32, "{name}: {used:?}");
        }
    }
}

#[test]
fn a_whole_exchange_takes_memory_in_proportion_to_the_input() {
    for (name, make) in SHAPES {
        let input = body(&make(8));
        assert!(input.len() > MAX_MESSAGE_BYTES * 9 / 10, "{name}");
        let used = on_a_small_stack(|| exchange(&input));
        assert!(used.bytes_max <= 7 * input.len() as u64, "{name}: {used:?}");
        assert!(used.count_total <= 128, "{name}: {used:?}");
    }
}

#[test]
fn a_million_open_brackets_are_refused_on_a_small_stack() {
    for opening in ["[", r#"{"a":"#] {
        let input = opening.repeat(MAX_MESSAGE_BYTES / opening.len());
        let used = on_a_small_stack(|| {
            let error = canonicalize(input.as_bytes()).unwrap_err();
            assert_eq!(error.reason(), JsonFault::TooDeep);
        });
        assert!(used.bytes_max < 4096, "{used:?}");
    }
}

/// The input's first byte is a syntax error, so `too_large` shows that nothing read it.
#[test]
fn a_hundred_mebibytes_are_refused_unread() {
    let huge = vec![0; 100 << 20];
    let key = ChannelKey::generate().unwrap();
    let (peer, clock) = (Peer::unattested(key.public_key()), SystemClock::shared);
    let used = measure(|| {
        let (request, pending) = pending(&key, b"{}");
        let responder = || key.receive(&request).unwrap().responder;
        let as_message = PendingResponse::new(&peer, &huge, MAX_TIMEOUT, clock());
        let as_reply = pending.verify(200, &huge);
        let reasons = [
            canonicalize(&huge).unwrap_err().reason().as_str(),
            as_message.unwrap_err().reason().as_str(),
            as_reply.unwrap_err().reason().unwrap().as_str(),
            key.receive(&huge).unwrap_err().reason(),
            responder().accept(&huge).unwrap_err().reason(),
            responder().deny(403, &huge).unwrap_err().reason(),
            Chain::from_json(&huge).unwrap_err().reason().as_str(),
        ];
        assert_eq!(reasons, ["too_large"; 7]);

        let (mut call, _) = Call::handshake(Trust::unattested(), MAX_TIMEOUT, clock()).unwrap();
        let offer = ca2a_response::Answer::Reply {
            status: 200,
            body: huge,
        };
        let refusal = call.advance(offer).unwrap_err();
        assert_eq!(refusal.reason(), Some(Reason::InvalidOffer));
    });
    assert!(used.bytes_total < 16 * 1024, "{used:?}");
}

/// Runs itself under valgrind, where `WORST_CASE` says what to do.
#[test]
#[ignore = "needs valgrind: make instruction-counts"]
fn instructions_grow_in_proportion_to_the_input() {
    if let Ok(job) = env::var("WORST_CASE") {
        let job: Vec<usize> = job.split(' ').map(|n| n.parse().unwrap()).collect();
        let [shape, scale, times] = job.try_into().unwrap();
        let (_, make) = SHAPES[shape];
        let input = body(&make(scale));
        return (0..times).for_each(|_| exchange(&input));
    }
    for (index, (name, make)) in SHAPES.into_iter().enumerate() {
        let [small, large] = [1, 8].map(|scale| {
            let [without, with] = [0, 1].map(|times| count(&format!("{index} {scale} {times}")));
            (with - without) / body(&make(scale)).len() as f64
        });
        println!("{name}: {small:.0} instructions a byte at 125 kB, {large:.0} at 1 MB");
        // Sorting eight times as many keys adds a logarithm; a quadratic step would show as 8.
        assert!(large < 2.0 * small, "{name}");
    }
}

fn count(job: &str) -> f64 {
    let output = Command::new("valgrind")
        .args(["--tool=cachegrind", "--cache-sim=no"])
        .arg("--cachegrind-out-file=/dev/stdout")
        .arg(env::current_exe().unwrap())
        .args(["--ignored", "instructions"])
        .env("WORST_CASE", job)
        .output()
        .unwrap();
    assert!(output.status.success());
    let report = String::from_utf8(output.stdout).unwrap();
    let (_, total) = report.rsplit_once("summary:").unwrap();
    total.trim().parse().unwrap()
}
