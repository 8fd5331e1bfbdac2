//! A task runs once, however its copies arrive.

use ca2a_response::callee::{self, HttpResponse};
use ca2a_response::*;

use crate::host::*;

/// What someone on the path can make of a captured request: its message, posted elsewhere.
fn repost(post: &HttpRequest, url: &str, wrap: impl Fn(String) -> Vec<u8>) -> HttpRequest {
    let envelope: serde_json::Value = serde_json::from_slice(post.body.as_ref().unwrap()).unwrap();
    let mut copy = post.clone();
    (copy.url, copy.body) = (url.to_owned(), Some(wrap(envelope["request"].to_string())));
    copy
}

fn code(response: &HttpResponse) -> String {
    let reply: serde_json::Value = serde_json::from_slice(&response.body).unwrap();
    reply.get("body").unwrap_or(&reply)["error"]["code"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn identical_bytes_get_the_first_reply_and_other_copies_are_duplicates() {
    let world = World::with(|options| options.legacy = true);
    let (mut call, post) = world.prepare(&world.caller(), named("r"));
    let first = world.serve(&post);
    assert_eq!(world.serve(&post), first);
    outcome(&mut call, &first).unwrap();

    let peer = Peer::unattested(world.callee.public_key());
    let rewrapped = repost(&post, &post.url, |message| {
        PendingResponse::new(&peer, message.as_bytes(), MAX_TIMEOUT, TestClock::new())
            .unwrap()
            .0
    });
    for copy in [rewrapped, repost(&post, "/ca2a/task", String::into_bytes)] {
        assert_eq!(code(&world.serve(&copy)), "REQUEST_REPLAYED");
    }
    assert_eq!(world.runs.get(), 1);
}

#[test]
fn the_legacy_path_is_off_unless_asked_for() {
    let world = World::new();
    let (_, post) = world.prepare(&world.caller(), named("r"));
    assert_eq!(
        code(&world.serve(&repost(&post, "/ca2a/task", String::into_bytes))),
        "NOT_FOUND"
    );
}

#[test]
fn a_resend_waits_for_the_first_reply_but_not_for_ever() {
    let world = World::new();
    let (mut call, post) = world.prepare(&world.caller(), named("r"));
    let (mut first, _) = world.deliver(&post);
    let (mut resend, step) = world.deliver(&post);
    assert!(matches!(step, callee::Step::Sleep(_)));

    let impatient = outcome(&mut call, &world.serve(&post));
    assert_denied(impatient, "REQUEST_REPLAYED", Some(Stage::Duplicate));

    let reply = response_of(first.advance(callee::Answer::Handled {
        readable_data: None,
    }));
    assert_eq!(response_of(resend.advance(callee::Answer::Slept)), reply);
    assert_eq!(world.runs.get(), 0);
}

#[test]
fn a_copy_is_refused_once_its_record_is_gone_even_if_the_clock_goes_back() {
    let world = World::new();
    let (_, post) = world.prepare(&world.caller(), named("r"));
    world.serve(&post);
    for (seconds, status) in [(59, 200), (60, 401), (30, 401)] {
        world.clock.set(seconds, seconds);
        assert_eq!(world.serve(&post).status, status);
    }
    assert_eq!(world.runs.get(), 1);
    world.call(&world.caller(), named("control")).unwrap();
}

#[test]
fn neither_a_subject_nor_its_delegates_can_fill_the_store() {
    // Room for 16 records.
    let world = World::with(|options| options.store_capacity = 16 * 512);
    let claims_of = |path: &[u8]| {
        let caller = world.caller_as(identity(path), Trust::unattested());
        let granted = |_: &u32| {
            let (_, post) = world.prepare(&caller, Task::new("read"));
            matches!(world.deliver(&post).1, callee::Step::Handle(_))
        };
        (0..9).filter(granted).count()
    };
    // Key 2 gets no more through keys of its own or through another delegator.
    let paths: [&[u8]; 7] = [&[1, 2], &[1, 2, 9], &[4, 2], &[1, 3], &[1], &[5], &[6]];
    assert_eq!(paths.map(claims_of), [4, 0, 0, 4, 0, 8, 0]);
    assert_denied(
        world.call(&world.caller(), named("r")),
        "REPLAY_STORE_UNAVAILABLE",
        None,
    );

    world.clock.set(60, 60);
    assert_eq!(paths.map(claims_of), [4, 0, 0, 4, 0, 8, 0]);
}

#[test]
fn a_reply_that_was_too_large_to_keep_makes_a_resend_a_duplicate() {
    let world = World::with(|options| options.store_capacity = 4096);
    let caller = world.caller_as(identity(&[1, 2]), Trust::unattested());
    let (_, post) = world.prepare(&caller, named("r"));
    assert_eq!(world.serve(&post).status, 200);
    assert_eq!(code(&world.serve(&post)), "REQUEST_REPLAYED");
    assert_eq!(world.runs.get(), 1);
}

#[test]
fn a_rotated_key_serves_until_its_challenges_expire() {
    let world = World::new();
    let [(mut call, in_time), (_, late)] =
        ["a", "b"].map(|r| world.prepare(&world.caller(), named(r)));
    let old = world.callee.public_key();
    world.callee.rotate_key(ChannelKey::generate().unwrap());

    let accepted = outcome(&mut call, &world.serve(&in_time)).unwrap();
    assert_eq!(accepted.authentication().peer_key, old);
    assert_ne!(world.connect(&world.caller()).public_key(), old);

    world.clock.set(60, 60);
    assert_eq!(code(&world.serve(&late)), "HOLDER_PROOF_INVALID");
    world.clock.set(120, 120);
    assert_eq!(code(&world.serve(&late)), "RESPONSE_AUTHENTICATION_FAILED");
}
