//! A whole exchange beside its cryptography alone: `exchange FIXTURE_DIRECTORY`.

use std::collections::BTreeMap;
use std::error::Error;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs};

use ca2a_response::{ChannelKey, DEFAULT_TIMEOUT, Peer, PendingResponse, SystemClock};
use sha2::{Digest as _, Sha256};
use x25519_dalek::{PublicKey, StaticSecret};

const CONTENDERS: [&str; 3] = ["rust", "rust-x25519", "rust-sha256"];

fn main() -> Result<(), Box<dyn Error>> {
    let directory = PathBuf::from(env::args().nth(1).ok_or("run this with `make bench`")?);
    let key = ChannelKey::generate()?;
    let (peer, clock) = (Peer::unattested(key.public_key()), SystemClock::shared());
    let mut results = CONTENDERS.map(|_| BTreeMap::new());

    for size in ["typical", "medium", "large"] {
        let message = fs::read(directory.join(format!("{size}.message.json")))?;
        let body = fs::read(directory.join(format!("{size}.body.json")))?;
        let exchange = || -> Result<_, Box<dyn Error>> {
            let (request, pending) =
                PendingResponse::new(&peer, &message, DEFAULT_TIMEOUT, clock.clone())?;
            let reply = key.receive(&request)?.responder.accept(&body)?;
            black_box(pending.verify(reply.status, &reply.bytes)?);
            Ok((request, reply.bytes))
        };
        let (request, reply) = exchange()?;

        let medians = medians([&|| drop(exchange()), &curve_operations, &|| {
            // Each end hashes the request and the reply.
            for bytes in [&request, &request, &reply, &reply] {
                black_box(Sha256::digest(black_box(bytes)));
            }
        }]);
        for (result, median) in results.iter_mut().zip(medians) {
            result.insert(size, median.as_secs_f64());
        }

        let peak = allocation_counter::measure(|| drop(exchange())).bytes_max;
        let bytes = request.len() + reply.len();
        println!(
            "{size}: {bytes} bytes on the wire, {:.2} ns each; peak heap of both ends {:.2}× that",
            medians[0].as_nanos() as f64 / bytes as f64,
            peak as f64 / bytes as f64,
        );
    }
    for (name, result) in CONTENDERS.iter().zip(results) {
        fs::write(
            directory.join(format!("results/{name}.json")),
            serde_json::to_vec(&result)?,
        )?;
    }
    Ok(())
}

/// One key generation, and one agreement at each end.
fn curve_operations() {
    let secret = StaticSecret::from(black_box([1; 32]));
    let public = PublicKey::from(&secret);
    for _ in 0..2 {
        black_box(black_box(&secret).diffie_hellman(&public));
    }
}

/// The contenders take turns, so that a noisy moment falls on all of them.
fn medians<const N: usize>(contenders: [&dyn Fn(); N]) -> [Duration; N] {
    let mut samples = [const { Vec::new() }; N];
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(2) {
        for (contender, samples) in contenders.iter().zip(&mut samples) {
            let start = Instant::now();
            contender();
            samples.push(start.elapsed());
        }
    }
    samples.map(|mut samples| {
        samples.sort();
        samples[samples.len() / 2]
    })
}
