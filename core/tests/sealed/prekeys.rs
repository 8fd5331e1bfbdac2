//! Forward secrecy: who can derive a prekey, and for how long.

use std::sync::Arc;
use std::time::Duration;

use ca2a_response::callee::{self, CalleeOptions, MemoryStore, Store};
use ca2a_response::{ChannelKey, Task};

use crate::base::{START, TestClock};
use crate::host::{Agent, judge};

/// Workers with the same key files, and one store.
pub struct Fleet {
    clock: Arc<TestClock>,
    store: MemoryStore,
}

impl Fleet {
    pub fn new() -> Self {
        let clock = TestClock::new();
        let store = MemoryStore::new(clock.clone());
        Self { clock, store }
    }

    fn worker(&self) -> Agent {
        self.worker_with(|_| ())
    }

    pub fn worker_with(&self, configure: impl FnOnce(&mut CalleeOptions)) -> Agent {
        Agent::on(self.clock.clone(), |options| {
            options.store = Some(Store::Memory(self.store.clone()));
            options.challenge_secret = Some(vec![8; 32].into());
            configure(options);
        })
    }

    fn kept_values(&self) -> usize {
        self.store.execute(&["periods".into()]).len() / 2 - 1
    }
}

/// Only a request that opened gets a sealed reply.
fn opens(agent: &Agent, request: &[u8]) -> bool {
    agent.serve(request, Vec::new()).status == 200
}

fn recorded_call(agent: &Agent) -> Vec<u8> {
    let (call, request) = agent.prepare(Task::new("read"));
    judge(call, &agent.serve(&request, Vec::new())).unwrap();
    request
}

#[test]
fn the_channel_key_and_the_challenge_secret_do_not_open_a_recorded_call() {
    let fleet = Fleet::new();
    let request = recorded_call(&fleet.worker());
    let thief = Fleet::new().worker();
    assert!(!opens(&thief, &request));
    thief.terms();
    assert!(!opens(&thief, &request));
    assert!(opens(&fleet.worker(), &request), "with the store, it opens");
}

#[test]
fn nor_does_the_store_with_only_one_of_those() {
    let fleet = Fleet::new();
    let request = recorded_call(&fleet.worker());
    let other_secret = fleet.worker_with(|options| options.challenge_secret = None);
    let other_key = fleet.worker_with(|options| options.channel_key = None);
    assert!(!opens(&other_secret, &request) && !opens(&other_key, &request));
}

#[test]
fn a_prekey_is_offered_for_five_minutes_and_wiped_one_challenge_lifetime_later() {
    let fleet = Fleet::new();
    let agent = fleet.worker();
    let first = agent.terms()["prekey"].take();
    fleet.clock.set(299, 299);
    assert_eq!(agent.terms()["prekey"], first);
    let (_, last_request) = agent.prepare(Task::new("read"));
    fleet.clock.set(300, 300);
    assert_ne!(agent.terms()["prekey"], first);

    fleet.clock.set(359, 359);
    let latecomer = fleet.worker();
    assert!(opens(&latecomer, &last_request) && opens(&agent, &last_request));
    assert_eq!((latecomer.runs(), fleet.kept_values()), (1, 2));
    fleet.clock.set(360, 360);
    for worker in [agent, latecomer, fleet.worker()] {
        assert!(!opens(&worker, &last_request));
    }
    assert_eq!(fleet.kept_values(), 1);
}

#[test]
fn a_shorter_challenge_lifetime_shortens_the_period_and_a_longer_one_does_not_lengthen_it() {
    for (lifetime, period) in [(2, 10), (300, 300)] {
        let agent =
            Agent::with(|options| options.challenge_lifetime = Duration::from_secs(lifetime));
        let prekeys = [0, period - 1, period].map(|seconds| {
            agent.clock.set(seconds, seconds);
            agent.terms()["prekey"].take()
        });
        assert!(prekeys[0] == prekeys[1] && prekeys[1] != prekeys[2]);
    }
}

#[test]
fn an_idle_callee_asks_for_a_timer_until_it_holds_nothing() {
    let agent = Agent::new();
    assert_eq!(agent.callee.wipe_expired(), None);
    agent.terms();
    assert_eq!(agent.callee.wipe_expired(), Some(Duration::from_secs(1)));
    agent.clock.pass(Duration::from_millis(359_750));
    assert_eq!(
        agent.callee.wipe_expired(),
        Some(Duration::from_millis(250))
    );
    agent.clock.pass(Duration::from_millis(250));
    assert_eq!(agent.callee.wipe_expired(), None);

    agent.callee.rotate_key(ChannelKey::generate().unwrap());
    assert!(agent.callee.wipe_expired().is_some());
    agent.clock.pass(Duration::from_secs(120));
    assert_eq!(agent.callee.wipe_expired(), None);
}

#[test]
fn a_store_that_runs_apart_asks_for_a_timer_too() {
    let fleet = Fleet::new();
    assert_eq!(fleet.store.wipe_expired(), None);
    fleet.worker().terms();
    assert_eq!(fleet.store.wipe_expired(), Some(Duration::from_secs(1)));
    fleet.clock.pass(Duration::from_millis(359_500));
    assert_eq!(fleet.store.wipe_expired(), Some(Duration::from_millis(500)));
    fleet.clock.pass(Duration::from_millis(500));
    assert_eq!(fleet.store.wipe_expired(), None);
}

#[test]
fn a_request_that_does_not_open_creates_nothing_in_the_store() {
    let request = recorded_call(&Fleet::new().worker());
    let fleet = Fleet::new();
    assert!(!opens(&fleet.worker(), &request));
    assert_eq!(fleet.kept_values(), 0);
}

#[test]
fn workers_agree_again_after_the_store_has_lost_its_value() {
    let fleet = Fleet::new();
    let (one, other) = (fleet.worker(), fleet.worker());
    fleet.clock.set(10, 10);
    let before = one.terms()["prekey"].take();
    assert_eq!(other.terms()["prekey"], before);
    // A store whose clock goes back forgets everything.
    fleet.clock.set(11, 9);
    let (call, request) = one.prepare(Task::new("read"));
    judge(call, &other.serve(&request, Vec::new())).unwrap();
    assert_ne!(other.terms()["prekey"], before);
}

#[test]
fn two_serving_keys_may_have_prekeys_with_one_id() {
    let agent = Agent::new();
    let key_id = agent.terms()["key_id"].take();
    let (old_call, old_request) = agent.prepare(Task::new("read"));
    loop {
        agent.callee.rotate_key(ChannelKey::generate().unwrap());
        if agent.terms()["key_id"] == key_id {
            break;
        }
    }
    judge(old_call, &agent.serve(&old_request, Vec::new())).unwrap();
    agent.call(Task::new("read"), Vec::new()).unwrap();
}

/// The status with which a worker answers once its host's store has given `reply`.
fn status_after((mut delivery, step): crate::host::Delivering, reply: &str) -> u16 {
    assert!(matches!(step, callee::Step::Store(..)), "{step:?}");
    let reply = reply.replace("VALUE", &"ab".repeat(32));
    let words = reply.split(' ').map(|word| match word.strip_prefix('+') {
        Some(seconds) => (START + seconds.parse::<u64>().unwrap()).to_string(),
        None => word.into(),
    });
    match delivery.advance(callee::Answer::Stored(words.collect())) {
        callee::Step::Respond(response) => response.status,
        step => panic!("{step:?}"),
    }
}

#[test]
fn a_store_that_answers_anything_else_is_unavailable() {
    let request = recorded_call(&Agent::new());
    let agent = Fleet::new().worker_with(|options| options.store = Some(Store::Host));
    let url = format!(
        "/.well-known/ca2a/channel?{}",
        crate::wire::query_for_terms()
    );
    for (reply, status) in [
        ("terms e +0 +300 VALUE", 200),
        ("terms e +0 +301 VALUE", 503),
        ("terms e +0 +0 VALUE", 503),
        ("terms e +0 +300 short", 503),
        ("epoch e +0 +300 VALUE", 503),
        ("epoch e +0", 503),
    ] {
        assert_eq!(
            status_after(agent.receive("GET", &url), reply),
            status,
            "{reply}"
        );
    }
    for (reply, status) in [
        ("periods +0", 400),
        ("periods +400 +100 VALUE +401 VALUE", 400),
        ("periods +0 +1 VALUE +2 VALUE +3 VALUE", 503),
        ("periods +0 +1", 503),
        ("terms +0", 503),
        ("unavailable", 503),
    ] {
        assert_eq!(
            status_after(agent.upload(&[&request]), reply),
            status,
            "{reply}"
        );
    }
}
