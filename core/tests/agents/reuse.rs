//! When an appraisal is used again, and when it is not.

use ca2a_response::*;

use crate::host::*;

fn connected() -> (World, Caller) {
    let world = World::new();
    let caller = world.caller();
    world.connect(&caller);
    (world, caller)
}

#[test]
fn each_call_shakes_hands_until_told_to_connect() {
    let world = World::new();
    let caller = world.caller();
    for record in ["a", "b"] {
        world.call(&caller, named(record)).unwrap();
    }
    assert_eq!(world.handshakes.get(), 2);
}

#[test]
fn a_connection_serves_until_it_nears_expiry_and_is_then_renewed() {
    let (world, caller) = connected();
    for (record, seconds, handshakes) in [("a", 0, 1), ("b", 26, 1), ("c", 27, 2), ("d", 31, 2)] {
        world.clock.set(seconds, seconds);
        world.call(&caller, named(record)).unwrap();
        assert_eq!(world.handshakes.get(), handshakes);
    }
}

#[test]
fn any_end_but_acceptance_retires_the_connection() {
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
    for expected in 1..=3 {
        world.call(&caller, named("same")).unwrap();
        assert_eq!(
            (world.handshakes.get(), world.runs.get()),
            (expected, expected)
        );
    }
    let mut sealed = named("same");
    sealed.payload = Some(Vec::new());
    for _ in 0..2 {
        world.call(&caller, sealed.clone()).unwrap();
    }
    assert_eq!((world.handshakes.get(), world.runs.get()), (3, 5));
}

#[test]
fn an_expired_peer_is_refused_by_the_parts_too() {
    let (world, caller) = connected();
    let peer = world.connect(&caller);
    let clock = || world.clock.clone();
    let build = || Call::build_message(&identity(&[1]), &peer, named("r"), clock());
    let wrap = || PendingResponse::new(&peer, b"{}", DEFAULT_TIMEOUT, clock());
    assert!(build().is_ok() && wrap().is_ok());
    world.clock.set(30, 30);
    assert_eq!(build().unwrap_err().reason(), Reason::PeerExpired);
    assert_eq!(wrap().unwrap_err().reason(), Reason::PeerExpired);
}

#[test]
fn an_appraisal_cannot_be_stretched_within_one_long_call() {
    let world = World::new();
    let held = Identity::with_host_signer(identity(&[1]).chain().clone(), key(1).public_key());
    let caller = world.caller_as(held.unwrap(), Trust::unattested());
    let start = || caller.send_task(named("r"), MAX_TIMEOUT).unwrap();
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
    let signed = slow_signer.advance(Answer::Signature(&key(1).sign(&body)));
    assert_fails(signed.unwrap_err(), "not_sent", Reason::PeerExpired);
}
