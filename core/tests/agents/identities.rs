//! Identities that are asked for at each call, and chains that have expired.

use ca2a_response::*;

use crate::host::*;

#[test]
fn a_caller_without_an_identity_asks_for_one_at_each_task() {
    let world = World::new();
    let options = CallerOptions::new(world.clock.clone());
    let caller = Caller::new("http://agent", None, Trust::unattested(), options).unwrap();
    world.connect(&caller);
    let start = || {
        let (call, step) = caller.send_task(Task::new("read")).unwrap();
        assert!(matches!(step, Step::Identify));
        call
    };
    for holder in [1, 2] {
        let mut call = start();
        let Ok(Step::Http(post)) = call.advance(Answer::Identity(identity(&[holder]))) else {
            panic!("no request");
        };
        let accepted = outcome(&mut call, &world.serve(&post)).unwrap();
        assert!((accepted.body()).contains(&key(holder).public_key().to_string()));
    }
    assert_eq!(world.handshakes.get(), 1);

    let failure = start().abandon(Interruption::MaybeSent(Fault::Other));
    assert_fails(failure, "not_sent", Reason::IdentityFailed);
    let mut slow = start();
    world.clock.set(30, 30);
    let late = slow.advance(Answer::Identity(identity(&[1]))).unwrap_err();
    assert_fails(late, "not_sent", Reason::Timeout);
}

#[test]
fn a_chain_that_has_plainly_expired_is_not_sent() {
    let mut limited = grant(1);
    limited.not_after = Some(START);
    let identity = Identity::new(Chain::issue(&key(0), limited).unwrap(), key(1)).unwrap();
    let world = World::new();
    let caller = world.caller_as(identity, Trust::unattested());
    world.clock.set(30, 30);
    let denial = world.call(&caller, named("r"));
    assert_denied(denial, "CREDENTIAL_EXPIRED", Some(Stage::Authentication));
    let overtaken = caller.send_task(named("r")).unwrap();
    world.clock.set(31, 31);
    assert_fails(
        world.handshake(overtaken).unwrap_err(),
        "not_sent",
        Reason::InvalidChain,
    );
    for send in [
        Caller::send_task,
        Caller::send_legacy_task,
        Caller::send_sealed_task,
    ] {
        assert_fails(
            send(&caller, named("r")).unwrap_err(),
            "not_sent",
            Reason::InvalidChain,
        );
    }
}
