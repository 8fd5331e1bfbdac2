//! Base requests and replies that arrive piece by piece.

use ca2a_response::*;

use crate::host::*;

fn head(status: u16) -> Answer {
    Answer::Head {
        status,
        content_type: None,
        content_encoding: None,
    }
}

#[test]
fn a_base_reply_reads_the_same_in_pieces() {
    let world = World::new();
    let (mut call, post) = world.prepare(&world.caller(), named("r"));
    let reply = world.serve(&post);
    let mut step = call.advance(head(reply.status));
    for byte in reply.body {
        assert!(matches!(step, Ok(Step::Read)));
        step = call.advance(Answer::Bytes(vec![byte]));
    }
    let end = call.advance(Answer::End);
    assert!(matches!(end, Ok(Step::Done(Completion::Accepted(_)))));
}

#[test]
fn a_base_reply_in_pieces_has_its_limits_and_its_task_has_left() {
    let world = World::new();
    let begun = || {
        let (mut call, _) = world.prepare(&world.caller(), named("r"));
        call.advance(head(200)).unwrap();
        call
    };
    let mut long = begun();
    let at_the_limit = long.advance(Answer::Bytes(vec![b' '; MAX_MESSAGE_BYTES]));
    assert!(matches!(at_the_limit, Ok(Step::Read)));
    let over = long.advance(Answer::Bytes(vec![b' '])).unwrap_err();
    assert_fails(over, "unauthenticated", Reason::TooLarge);

    let unsent = Interruption::BeforeSending(Fault::Connect);
    assert_fails(begun().abandon(unsent), "lost", Reason::ConnectionLost);

    let mut dripping = begun();
    world.clock.set(30, 30);
    let late = dripping.advance(Answer::Bytes(vec![b' '])).unwrap_err();
    assert_fails(late, "lost", Reason::Timeout);
}

#[test]
fn a_base_request_that_is_handed_over_late_counts_only_if_it_is_whole() {
    for is_whole in [true, false] {
        let world = World::new();
        let (_call, post) = world.prepare(&world.caller(), named("r"));
        let (mut delivery, _) = world.callee.receive(&callee::RequestHead {
            method: "POST",
            path: &post.url[post.url.find("/ca2a").unwrap()..],
            ..Default::default()
        });
        world.clock.set(20, 20);
        let late = delivery.advance(callee::Answer::Bytes(post.body.unwrap()));
        assert!(matches!(late, callee::Step::Read(time) if time.as_secs() == 0));
        if is_whole {
            let mut step = delivery.advance(callee::Answer::End);
            if let callee::Step::Wait(..) = step {
                step = delivery.advance(callee::Answer::Done);
            }
            assert!(matches!(step, callee::Step::Start(..)));
        } else {
            let step = delivery.advance(callee::Answer::Bytes(vec![b' ']));
            assert!(matches!(step, callee::Step::Respond(refusal) if refusal.status == 400));
        }
    }
}

#[test]
fn a_base_request_that_outgrows_the_limit_closes_its_connection() {
    let world = World::new();
    let (_call, post) = world.prepare(&world.caller(), named("r"));
    let head = callee::RequestHead {
        method: "POST",
        path: post.url.trim_start_matches("http://agent"),
        ..Default::default()
    };
    let (mut delivery, _) = world.callee.receive(&head);
    let step = delivery.advance(callee::Answer::Bytes(vec![b' '; MAX_MESSAGE_BYTES + 1]));
    let callee::Step::Respond(refusal) = step else {
        panic!("{step:?}");
    };
    assert_eq!(refusal.status, 400);
    assert!(
        (refusal.headers.iter()).any(|(name, value)| *name == "connection" && value == "close")
    );
}
