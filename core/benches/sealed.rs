//! Both ends of a sealed call beside its cryptography alone, as contenders for `make bench`.

mod turns;

use std::hint::black_box;
use std::mem;
use std::time::{Duration, Instant};

use ca2a_response::callee::{self, Callee, CalleeOptions, Policy, RequestHead, SealedCalls};
use ca2a_response::sealed::CONTENT_TYPE;
use ca2a_response::{
    Answer, Call, Caller, CallerOptions, Chain, Completion, DEFAULT_TIMEOUT, Delegation,
    HttpRequest, Identity, SealedAccepted, SigningKey, Step, SystemClock, Task, Trust,
};
use chacha20poly1305::{AeadInOut as _, ChaCha20Poly1305, KeyInit as _, Nonce};
use ed25519_dalek::Signer as _;
use hpke::kem::XWingRejectNonContrib as Kem;
use hpke::rand_core::UnwrapErr;
use hpke::{Kem as _, OpModeR, OpModeS};

use self::turns::Fallible;

const URL: &str = "http://agent";
const TYPICAL_BYTES: usize = 256;
const LARGE_BYTES: usize = 16 << 20;
const CHUNK_BYTES: usize = 16 << 10;
/// What a server might get from one read of its socket.
const READ_BYTES: usize = 64 << 10;

/// A callee, and a caller with a 3-hop chain that has connected to it.
struct Agents {
    caller: Caller,
    callee: Callee,
}

impl Agents {
    fn new() -> Fallible<Self> {
        let grant = |subject: &SigningKey| Delegation::new(subject.public_key(), ["read", "write"]);
        let (root, mut holder) = (SigningKey::generate()?, SigningKey::generate()?);
        let mut chain = Chain::issue(&root, grant(&holder))?;
        for subject in [SigningKey::generate()?, SigningKey::generate()?] {
            chain = chain.extend(&holder, grant(&subject))?;
            holder = subject;
        }

        let policy = Policy::Capabilities(vec!["read".into()]);
        let mut options =
            CalleeOptions::new(vec![root.public_key()], policy, SystemClock::shared());
        options.sealed.calls = SealedCalls::Allow;
        options.sealed.receipts = true;
        let callee = Callee::new(options)?;
        let caller = Caller::new(
            URL,
            Identity::new(chain, holder)?,
            Trust::pinned_keys([callee.public_key()])?,
            CallerOptions::new(SystemClock::shared()),
        )?;

        let agents = Self { caller, callee };
        let (mut call, Step::Http(get)) = agents.caller.connect(DEFAULT_TIMEOUT)? else {
            return Err("the caller made no handshake".into());
        };
        let body = agents.offer(&get)?;
        call.advance(Answer::Reply { status: 200, body })?;
        Ok(agents)
    }

    fn receive(&self, request: &HttpRequest) -> (callee::Delivery, callee::Step) {
        let target = request.url.trim_start_matches(URL);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        self.callee.receive(&RequestHead {
            method: request.method,
            path,
            query,
            ..RequestHead::default()
        })
    }

    fn offer(&self, handshake: &HttpRequest) -> Fallible<Vec<u8>> {
        match self.receive(handshake).1 {
            callee::Step::Respond(response) => Ok(response.body),
            _ => Err("the callee made no offer".into()),
        }
    }

    /// Sends `bytes` each way. Making them and checking them is not timed, but wiping them is.
    fn time_exchange(&self, mut task: Task, bytes: &[u8]) -> Fallible<Duration> {
        let (item, wants_receipt) = (bytes.to_vec(), task.receipt);
        task.payload = Some(bytes.to_vec());

        let start = Instant::now();
        let (received, reply) = self.exchange(task, item)?;
        let exchanging = start.elapsed();

        if received.payload.as_deref().map(Vec::as_slice) != Some(bytes) || reply.items != [bytes] {
            return Err("the bytes changed on their way".into());
        }
        if reply.receipt.is_some() != wants_receipt {
            return Err("the receipt is not as the task asked".into());
        }
        let start = Instant::now();
        drop((received, reply));
        Ok(exchanging + start.elapsed())
    }

    fn exchange(&self, task: Task, item: Vec<u8>) -> Fallible<(callee::Task, SealedAccepted)> {
        let (mut call, mut step) = self.caller.send_sealed_task(task)?;
        // The terms have to be renewed now and then.
        if let Step::Http(get @ HttpRequest { body: None, .. }) = &step {
            let body = self.offer(get)?;
            step = call.advance(Answer::Reply { status: 200, body })?;
        }
        let Step::Http(
            post @ HttpRequest {
                is_streamed: true, ..
            },
        ) = step
        else {
            return Err("the caller made no request".into());
        };
        let received = self.serve(&post, item, &mut call)?;
        match call.advance(Answer::End)? {
            Step::Done(Completion::Sealed(reply)) => Ok((received, reply)),
            _ => Err("the reply did not end".into()),
        }
    }

    /// Answers `post` with one item, and gives `call` each write as it is made.
    fn serve(
        &self,
        post: &HttpRequest,
        mut item: Vec<u8>,
        call: &mut Call,
    ) -> Fallible<callee::Task> {
        let (mut delivery, mut step) = self.receive(post);
        let mut reads = post.body.iter().flat_map(|body| body.chunks(READ_BYTES));
        let mut received = None;
        loop {
            step = delivery.advance(match step {
                callee::Step::Read(_) => (reads.next()).map_or(callee::Answer::End, |read| {
                    callee::Answer::Bytes(read.into())
                }),
                callee::Step::Begin(response, _) => {
                    call.advance(Answer::Head {
                        content_encoding: None,
                        status: response.status,
                        content_type: Some(CONTENT_TYPE.into()),
                    })?;
                    call.advance(Answer::Bytes(response.body))?;
                    callee::Answer::Done
                }
                callee::Step::Wait(..) => callee::Answer::Done,
                callee::Step::Start(task, _) => {
                    received = Some(task);
                    callee::Answer::Item(mem::take(&mut item))
                }
                callee::Step::Poll(_) => callee::Answer::Handled(None),
                callee::Step::Write(bytes, _) => {
                    call.advance(Answer::Bytes(bytes))?;
                    callee::Answer::Done
                }
                _ => return Ok(received.ok_or("the task did not start")?),
            });
        }
    }
}

/// The libraries' calls alone, with their keys made beforehand.
struct Floor {
    secret: <Kem as hpke::Kem>::PrivateKey,
    public: <Kem as hpke::Kem>::PublicKey,
    holder: ed25519_dalek::SigningKey,
    cipher: ChaCha20Poly1305,
}

impl Floor {
    fn new() -> Self {
        let (secret, public) = Kem::derive_keypair(&[1; 32]);
        Self {
            secret,
            public,
            holder: [2; 32].into(),
            cipher: ChaCha20Poly1305::new(&[3; 32].into()),
        }
    }

    /// HPKE's set-up at each end, and the one signature that is made and verified. The callee
    /// knows the chain's from an earlier call.
    fn time_set_up_and_signature(&self) -> Fallible<Duration> {
        type Aead = hpke::aead::ChaCha20Poly1305;
        type Kdf = hpke::kdf::HkdfSha256;

        let (start, mut rng) = (Instant::now(), UnwrapErr(getrandom::SysRng));
        let (mode, public) = (&OpModeS::Base, &self.public);
        let (enc, sender) =
            hpke::setup_sender_with_rng::<Aead, Kdf, Kem>(mode, public, &[], &mut rng)?;
        let receiver =
            hpke::setup_receiver::<Aead, Kdf, Kem>(&OpModeR::Base, &self.secret, &enc, &[])?;
        black_box((sender, receiver));

        // A verifier has only the key's bytes.
        let message = black_box(&[4; 63]);
        let holder =
            ed25519_dalek::VerifyingKey::from_bytes(self.holder.verifying_key().as_bytes());
        (holder.and_then(|holder| holder.verify_strict(message, &self.holder.sign(message))))
            .map_err(|_| "the signature did not verify")?;
        Ok(start.elapsed())
    }

    /// Both messages are sealed and opened, in place.
    fn time_cipher(&self, bytes: &mut [u8]) -> Fallible<Duration> {
        let (start, nonce) = (Instant::now(), Nonce::default());
        for _ in 0..2 {
            for chunk in bytes.chunks_mut(CHUNK_BYTES) {
                (self
                    .cipher
                    .encrypt_inout_detached(&nonce, &[], chunk.into()))
                .and_then(|tag| {
                    (self.cipher).decrypt_inout_detached(&nonce, &[], chunk.into(), &tag)
                })
                .map_err(|_| "a chunk did not open")?;
            }
        }
        Ok(start.elapsed())
    }
}

fn main() -> Fallible {
    let (agents, floor) = (Agents::new()?, Floor::new());
    let mut bytes = Vec::from_iter((0..=250).cycle().take(LARGE_BYTES));
    let task = |receipt| {
        let mut task = Task::new("read");
        task.receipt = receipt;
        task
    };
    let contenders = "rust-sealed:typical rust-receipt:typical rust-sealed-floor:typical \
        rust-sealed:16MiB rust-sealed-floor:16MiB";
    turns::take(contenders, |name, work| match (name, work) {
        ("rust-sealed", "typical") => agents.time_exchange(task(false), &bytes[..TYPICAL_BYTES]),
        ("rust-receipt", _) => agents.time_exchange(task(true), &bytes[..TYPICAL_BYTES]),
        ("rust-sealed", _) => agents.time_exchange(task(false), &bytes),
        (_, "typical") => floor.time_set_up_and_signature(),
        (_, _) => floor.time_cipher(&mut bytes),
    })
}
