//! A task runs once, however its copies arrive.

use ca2a_response::callee::{self, HttpResponse};
use ca2a_response::*;

use crate::host::*;

/// How long a challenge, and so the record of a request, lasts by default.
const CHALLENGE_SECONDS: i64 = 60;
const OK: u16 = 200;
const UNAUTHORIZED: u16 = 401;

/// A replay of `post`: the message inside it, wrapped anew by `wrap` and addressed to `url`.
fn repost(post: &HttpRequest, url: &str, wrap: impl Fn(String) -> Vec<u8>) -> HttpRequest {
    let envelope: serde_json::Value = serde_json::from_slice(post.body.as_ref().unwrap()).unwrap();
    let mut copy = post.clone();
    (copy.url, copy.body) = (url.to_owned(), Some(wrap(envelope["request"].to_string())));
    copy
}

fn error_code(response: &HttpResponse) -> String {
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
        assert_eq!(error_code(&world.serve(&copy)), "REQUEST_REPLAYED");
    }
    assert_eq!(world.runs.get(), 1);
}

#[test]
fn the_legacy_path_is_off_unless_asked_for() {
    let world = World::new();
    let (_, post) = world.prepare(&world.caller(), named("r"));
    assert_eq!(
        error_code(&world.serve(&repost(&post, "/ca2a/task", String::into_bytes))),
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

    let reply = response_of(first.advance(callee::Answer::Handled(None)));
    assert_eq!(response_of(resend.advance(callee::Answer::Done)), reply);
    // The test itself answered the first delivery, so any run here would be a copy's.
    assert_eq!(world.runs.get(), 0);
}

#[test]
fn a_copy_is_refused_once_its_record_is_gone_even_if_the_clock_goes_back() {
    let world = World::new();
    let (_, post) = world.prepare(&world.caller(), named("r"));
    world.serve(&post);
    let status_of_a_copy_at = |seconds| {
        world.clock.set(seconds, seconds);
        world.serve(&post).status
    };
    assert_eq!(status_of_a_copy_at(CHALLENGE_SECONDS - 1), OK);
    assert_eq!(status_of_a_copy_at(CHALLENGE_SECONDS), UNAUTHORIZED);
    // The clock goes back to a time when the challenge was still good.
    assert_eq!(status_of_a_copy_at(CHALLENGE_SECONDS / 2), UNAUTHORIZED);
    assert_eq!(world.runs.get(), 1);
    world.call(&world.caller(), named("a fresh task")).unwrap();
}

#[test]
fn neither_a_subject_nor_its_delegates_can_fill_the_store() {
    const RECORD_BYTES: u64 = 512;
    const RECORDS: u64 = 16;
    // The root's delegate may hold half of the records, and each later hop half as many again.
    const FIRST_HOP_SHARE: u64 = RECORDS / 2;
    const SECOND_HOP_SHARE: u64 = RECORDS / 4;
    let [alice, bob, carol, dave, erin, frank, bobs_delegate] = [1, 2, 3, 4, 5, 6, 9];

    let world = World::with(|options| options.store_capacity = RECORDS * RECORD_BYTES);
    // Sends more tasks than any share allows, and counts those that reach the handler.
    let admitted = |chain: &[u8]| {
        let caller = world.caller_as(identity(chain), Trust::unattested());
        let is_admitted = |_: &u64| {
            let (_, post) = world.prepare(&caller, Task::new("read"));
            matches!(world.deliver(&post).1, callee::Step::Start(..))
        };
        (0..FIRST_HOP_SHARE + 1).filter(is_admitted).count() as u64
    };
    let fill_the_store = || {
        assert_eq!(admitted(&[alice, bob]), SECOND_HOP_SHARE);
        // Bob gets no more by delegating further, or through another delegator.
        assert_eq!(admitted(&[alice, bob, bobs_delegate]), 0);
        assert_eq!(admitted(&[dave, bob]), 0);
        // Bob and Carol together use up Alice's share.
        assert_eq!(admitted(&[alice, carol]), SECOND_HOP_SHARE);
        assert_eq!(admitted(&[alice]), 0);
        // Erin takes the other half, and only then is the store full.
        assert_eq!(admitted(&[erin]), FIRST_HOP_SHARE);
        assert_eq!(admitted(&[frank]), 0);
    };

    fill_the_store();
    assert_denied(
        world.call(&world.caller(), named("r")),
        "REPLAY_STORE_UNAVAILABLE",
        None,
    );

    // Records expire with their challenges, and every share is whole again.
    world.clock.set(CHALLENGE_SECONDS, CHALLENGE_SECONDS);
    fill_the_store();
}

#[test]
fn a_reply_that_was_too_large_to_keep_makes_a_resend_a_duplicate() {
    let world = World::with(|options| options.store_capacity = 4096);
    let caller = world.caller_as(identity(&[1, 2]), Trust::unattested());
    let (_, post) = world.prepare(&caller, named("r"));
    assert_eq!(world.serve(&post).status, OK);
    assert_eq!(error_code(&world.serve(&post)), "REQUEST_REPLAYED");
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

    world.clock.set(CHALLENGE_SECONDS, CHALLENGE_SECONDS);
    assert_eq!(error_code(&world.serve(&late)), "HOLDER_PROOF_INVALID");
    // By now the old key is gone too, so the callee cannot even authenticate its refusal.
    world
        .clock
        .set(2 * CHALLENGE_SECONDS, 2 * CHALLENGE_SECONDS);
    assert_eq!(
        error_code(&world.serve(&late)),
        "RESPONSE_AUTHENTICATION_FAILED"
    );
}
