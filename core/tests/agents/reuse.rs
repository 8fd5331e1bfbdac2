//! When an appraisal is used again, and when it is not.

use std::time::Duration;

use ca2a_response::*;

use crate::host::*;

fn connected() -> (World, Caller) {
    let world = World::new();
    let caller = world.caller();
    world.connect(&caller);
    (world, caller)
}

#[test]
fn without_connect_each_call_makes_its_own_handshake() {
    let world = World::new();
    let caller = world.caller();
    for record in ["a", "b"] {
        world.call(&caller, named(record)).unwrap();
    }
    assert_eq!(world.handshakes.get(), 2);
}

#[test]
fn without_terms_a_busy_caller_makes_a_handshake_when_its_appraisal_nears_expiry() {
    let world = World::with(|options| options.sealed.calls = callee::SealedCalls::Off);
    let caller = world.caller();
    world.connect(&caller);
    // An appraisal lasts 30 seconds, and is not reused in the last tenth of them.
    for quarters in 1..=110 {
        world.clock.pass(Duration::from_millis(250));
        world.call(&caller, Task::new("read")).unwrap();
        assert_eq!(world.handshakes.get(), 1 + u32::from(quarters >= 27 * 4));
    }
}

#[test]
fn a_challenge_is_not_reused_after_a_denied_or_dropped_call() {
    let (world, caller) = connected();
    world.call(&caller, Task::new("write")).unwrap_err();
    world.call(&caller, named("a")).unwrap();
    assert_eq!(world.handshakes.get(), 2);

    drop(world.prepare(&caller, named("b")));
    world.call(&caller, named("c")).unwrap();
    assert_eq!(world.handshakes.get(), 3);
}

#[test]
fn the_same_proof_is_never_signed_twice() {
    let (world, caller) = connected();
    // Equal tasks under one challenge would have equal proofs, so each repeat needs a new one.
    for calls in 1..=3 {
        world.call(&caller, named("same")).unwrap();
        assert_eq!(world.handshakes.get(), calls);
        assert_eq!(world.runs.get(), calls);
    }

    // A payload is sealed afresh each time, so these proofs differ without one.
    let (handshakes_before, runs_before) = (world.handshakes.get(), world.runs.get());
    let mut sealed = named("same");
    sealed.payload = Some(Vec::new());
    for _ in 0..2 {
        world.call(&caller, sealed.clone()).unwrap();
    }
    assert_eq!(world.handshakes.get(), handshakes_before);
    assert_eq!(world.runs.get(), runs_before + 2);
}

#[test]
fn an_expired_peer_is_refused_without_a_caller_too() {
    let (world, caller) = connected();
    let peer = world.connect(&caller);
    let clock = || world.clock.clone();
    let build = || Call::build_message(&identity(&[1]), &peer, named("r"), clock());
    let wrap = || PendingResponse::new(&peer, b"{}", DEFAULT_TIMEOUT, clock());
    assert!(build().is_ok() && wrap().is_ok());
    world.clock.set(30, 30);
    assert_eq!(build().unwrap_err().reason(), Some(Reason::PeerExpired));
    assert_eq!(wrap().unwrap_err().reason(), Reason::PeerExpired);
}

#[test]
fn an_appraisal_that_expires_during_a_call_sends_nothing() {
    let world = World::new();
    let held = Identity::with_host_signer(identity(&[1]).chain().clone(), key(1).public_key());
    let caller = world.caller_as(held.unwrap(), Trust::unattested());
    let start = || caller.send_task(patient(named("r"))).unwrap();
    let slow_handshake = start();
    let (mut slow_signer, Step::Sign(body)) = world.handshake(start()).unwrap() else {
        panic!()
    };

    world.clock.set(30, 30);
    assert_fails(
        world.handshake(slow_handshake).unwrap_err(),
        "not_sent",
        Reason::PeerExpired,
    );
    let signed = slow_signer.advance(Answer::Signature(key(1).sign(&body).to_vec()));
    assert_fails(signed.unwrap_err(), "not_sent", Reason::PeerExpired);
}
