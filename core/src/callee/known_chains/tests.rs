//! No reply shows whether the cache was used, so these tests look inside it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::*;
use crate::callee::{Answer, Callee, CalleeOptions, Policy, RequestHead, SealedCalls, Step};
use crate::revocation::{Snapshot, Statement};
use crate::{
    Caller, CallerOptions, Clock, Delegation, HttpRequest, Identity, SigningKey, Timestamp, Trust,
};

const START: u64 = 1_800_000_000;
const EXPIRY: u64 = START + 1000;

#[derive(Debug)]
struct TestClock(AtomicU64);

impl Clock for TestClock {
    fn now(&self) -> Option<Timestamp> {
        let unix = Duration::from_secs(self.0.load(Ordering::Relaxed));
        let monotonic = unix;
        Some(Timestamp { monotonic, unix })
    }
}

fn key(seed: u8) -> SigningKey {
    SigningKey::from_bytes(&[seed; 32]).unwrap()
}

fn grant(subject: u8) -> Delegation {
    let mut grant = Delegation::new(key(subject).public_key(), ["read", "write"]);
    (grant.not_before, grant.not_after) = (Some(START), Some(EXPIRY));
    grant
}

/// From key 0, the root, through key 1 to key 2.
fn two_hops() -> Chain {
    let first = Chain::issue(&key(0), grant(1)).unwrap();
    first.extend(&key(1), grant(2)).unwrap()
}

/// The same, with a leaf that its issuer did not sign.
fn forged() -> Chain {
    let chain = two_hops();
    let signature = hex::encode(chain.leaf().signature);
    let json = chain.to_json().replace(&signature, &"0".repeat(128));
    Chain::from_json(json.as_bytes()).unwrap()
}

#[derive(Clone, Copy)]
enum Profile {
    Base,
    Sealed,
}

const PROFILES: [Profile; 2] = [Profile::Base, Profile::Sealed];

struct Agent {
    callee: Callee,
    clock: Arc<TestClock>,
    profile: Profile,
}

impl Agent {
    fn new(profile: Profile) -> Self {
        Self::with(profile, |_| ())
    }

    fn with(profile: Profile, configure: impl FnOnce(&mut CalleeOptions)) -> Self {
        let clock = Arc::new(TestClock(START.into()));
        let policy = Policy::Capabilities(vec!["read".into()]);
        let mut options = CalleeOptions::new(vec![key(0).public_key()], policy, clock.clone());
        options.sealed.calls = SealedCalls::Allow;
        configure(&mut options);
        let callee = Callee::new(options).unwrap();
        Self {
            callee,
            clock,
            profile,
        }
    }

    fn set_time(&self, seconds: u64) {
        self.clock.0.store(seconds, Ordering::Relaxed);
    }

    fn entries(&self) -> std::sync::MutexGuard<'_, Entries> {
        lock(&self.callee.0.shared.known_chains.0)
    }

    /// Makes `chain` known, whether or not it is signed.
    fn plant(&self, chain: &Chain) {
        self.entries().insert(&SignedChain::assume(chain));
    }

    /// The reply's body, and the code of the denial if there was one.
    fn serve(&self, request: &HttpRequest) -> (Vec<u8>, Option<String>) {
        let target = request.url.trim_start_matches("http://agent");
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (mut delivery, mut step) = self.callee.receive(&RequestHead {
            method: request.method,
            path,
            query,
            ..RequestHead::default()
        });
        let mut unread = request.body.clone();
        let body = loop {
            step = delivery.advance(match step {
                Step::Respond(response) => break response.body,
                Step::Finish => break Vec::new(),
                Step::Read(_) => (unread.take()).map_or(Answer::End, Answer::Bytes),
                Step::Start(..) => Answer::Handled(None),
                _ => Answer::Done,
            });
        };
        (body, delivery.record().and_then(|record| record.code))
    }

    /// A request by the holder of `chain`, who made its handshake with this agent.
    fn request(&self, chain: &Chain) -> HttpRequest {
        let identity = Identity::new(chain.clone(), key(2)).unwrap();
        let options = CallerOptions::new(self.clock.clone());
        let caller = Caller::new("http://agent", identity, Trust::unattested(), options).unwrap();
        let send = match self.profile {
            Profile::Base => Caller::send_task,
            Profile::Sealed => Caller::send_sealed_task,
        };
        if let Ok((mut call, crate::Step::Http(get))) = send(&caller, crate::Task::new("read"))
            && let (status, body) = (200, self.serve(&get).0)
            && let Ok(crate::Step::Http(post)) = call.advance(crate::Answer::Reply { status, body })
        {
            return post;
        }
        panic!("the caller made no request")
    }

    /// `accepted`, or the code of the denial.
    fn deliver(&self, request: &HttpRequest) -> String {
        self.serve(request).1.unwrap_or("accepted".into())
    }

    fn call(&self, chain: &Chain) -> String {
        self.deliver(&self.request(chain))
    }
}

#[test]
fn a_holders_chain_is_remembered_once() {
    for agent in PROFILES.map(Agent::new) {
        let chain = two_hops();
        assert_eq!([agent.call(&chain), agent.call(&chain)], ["accepted"; 2]);
        let (entries, SignedChain { digest, owner }) =
            (agent.entries(), SignedChain::assume(&chain));
        assert_eq!(entries.digests, [digest].into());
        assert_eq!(entries.by_owner, [(owner, [digest].into())].into());
    }
}

#[test]
fn a_known_chains_signatures_are_not_verified_again() {
    for agent in PROFILES.map(Agent::new) {
        let chain = forged();
        assert_eq!(agent.call(&chain), "INVALID_CREDENTIAL");
        assert_eq!(agent.call(&chain), "INVALID_CREDENTIAL");
        agent.plant(&chain);
        assert_eq!(agent.call(&chain), "accepted");
    }
}

#[test]
fn a_chain_with_any_byte_changed_is_not_known() {
    let (known, chain) = (KnownChains::default(), two_hops());
    lock(&known.0).insert(&SignedChain::assume(&chain));
    let roots = [key(0).public_key()];
    assert!(known.verify(&chain, &roots, 8, START).is_ok());

    let (json, mut readable) = (chain.to_json().into_bytes(), 0);
    for position in 0..json.len() {
        let mut changed = json.clone();
        changed[position] = if json[position] == b'1' { b'0' } else { b'1' };
        let Ok(changed) = Chain::from_json(&changed) else {
            continue;
        };
        let refusal = (changed.verify(&roots, 8, START, Signatures::Unverified)).unwrap_err();
        assert_eq!(
            known.verify(&changed, &roots, 8, START).err(),
            Some(refusal)
        );
        readable += 1;
    }
    // The keys and signatures alone have so many digits.
    assert!(readable > 2 * (64 + 64 + 128));
}

#[test]
fn a_known_chain_is_judged_as_an_unknown_one_is() {
    type Setting = fn(&mut CalleeOptions);
    let other_root: Setting = |options| options.trusted_issuers = vec![key(9).public_key()];
    let one_hop: Setting = |options| options.max_depth = 0;
    let only_writing: Setting =
        |options| options.policy = Policy::Capabilities(vec!["write".into()]);
    let fresh_snapshot: Setting = |options| {
        options.revocations = Snapshot::new(START, []).ok();
        options.max_revocation_staleness = Some(Duration::from_secs(10));
    };
    let cases: [(Setting, u64, &str); 9] = [
        (|_| (), EXPIRY, "accepted"),
        (|_| (), START - 1, "CREDENTIAL_NOT_YET_VALID"),
        (|_| (), EXPIRY + 1, "CREDENTIAL_EXPIRED"),
        (other_root, START, "UNTRUSTED_DELEGATION_ROOT"),
        (one_hop, START, "DELEGATION_DEPTH_EXCEEDED"),
        (only_writing, START, "SCOPE_NOT_PERMITTED"),
        (fresh_snapshot, START + 11, "REVOCATION_STATUS_UNKNOWN"),
        // Of two faults, the one that is checked first is named.
        (other_root, EXPIRY + 1, "UNTRUSTED_DELEGATION_ROOT"),
        (one_hop, EXPIRY + 1, "CREDENTIAL_EXPIRED"),
    ];
    let chain = two_hops();
    for (setting, time, code) in cases {
        for agent in PROFILES.map(|profile| Agent::with(profile, setting)) {
            agent.set_time(time);
            assert_eq!(agent.call(&chain), code);
            agent.plant(&chain);
            assert_eq!(agent.call(&chain), code);
        }
    }
}

#[test]
fn a_known_chain_that_is_revoked_or_expires_fails_before_its_claim() {
    for agent in PROFILES.map(Agent::new) {
        let (revoked, expired) = (two_hops(), two_hops());
        assert_eq!(agent.call(&revoked), "accepted");
        assert_eq!(agent.call(&expired), "accepted");
        let statement = Statement::sign(&revoked, 1, &key(0), START).unwrap();
        let snapshot = Snapshot::new(START, [statement]).unwrap().to_json();
        (agent.callee.update_revocations(snapshot.as_bytes())).unwrap();

        // Had the gate refused the first delivery, the second would be told that it is a copy.
        let twice = |request| [agent.deliver(&request), agent.deliver(&request)];
        let request = agent.request(&revoked);
        assert_eq!(twice(request), ["CREDENTIAL_REVOKED"; 2]);
        agent.set_time(EXPIRY + 1);
        let request = agent.request(&expired);
        assert_eq!(twice(request), ["CREDENTIAL_EXPIRED"; 2]);
    }
}

#[test]
fn a_stranger_with_valid_chains_adds_nothing() {
    for agent in PROFILES.map(Agent::new) {
        // A request that was overheard, and whose challenge has expired since.
        let stale = agent.request(&two_hops());
        agent.set_time(START + 100);
        assert_eq!(agent.deliver(&stale), "HOLDER_PROOF_INVALID");

        // A copy of one whose chain has been pushed out since.
        let copy = agent.request(&two_hops());
        assert!(agent.entries().digests.is_empty());
        assert_eq!(agent.deliver(&copy), "accepted");
        *agent.entries() = Entries::default();
        agent.deliver(&copy);
        assert!(agent.entries().digests.is_empty());
    }

    // A valid chain, under a proof that its holder did not make.
    let agent = Agent::new(Profile::Base);
    let mut request = agent.request(&two_hops());
    let body = String::from_utf8(request.body.unwrap()).unwrap();
    let edited = body.replace(r#"capability":"read""#, r#"capability":"write""#);
    request.body = Some(edited.into_bytes());
    assert_eq!(agent.deliver(&request), "HOLDER_PROOF_INVALID");
    assert!(agent.entries().digests.is_empty());
}

fn numbered(owner: usize, number: usize) -> SignedChain {
    SignedChain {
        digest: crypto::sha256(format!("{owner} {number}").as_bytes()),
        owner: crypto::sha256(&owner.to_be_bytes()),
    }
}

#[test]
fn a_flood_of_one_subjects_chains_pushes_out_only_its_oldest() {
    let mut entries = Entries::default();
    let bystanders = Vec::from_iter((1..=10).map(|owner| numbered(owner, 0)));
    let flood = Vec::from_iter((0..2 * CAPACITY).map(|number| numbered(0, number)));
    for chain in bystanders.iter().chain(&flood) {
        entries.insert(chain);
    }
    let kept = bystanders.iter().chain(flood.iter().rev()).take(CAPACITY);
    assert_eq!(entries.digests, kept.map(|chain| chain.digest).collect());
}

#[test]
fn chains_have_one_owner_however_many_keys_it_delegates_to() {
    let first = Chain::issue(&key(0), grant(1)).unwrap();
    for subject in [2, 3] {
        let chain = first.extend(&key(1), grant(subject)).unwrap();
        assert_eq!(SignedChain::assume(&chain).owner, key(1).public_key().0);
    }
}

#[test]
fn many_subjects_do_not_grow_it_either() {
    let mut entries = Entries::default();
    for owner in 0..CAPACITY + 10 {
        entries.insert(&numbered(owner, 0));
    }
    assert_eq!(entries.digests.len(), CAPACITY);
    assert_eq!(entries.by_owner.len(), CAPACITY);
}
