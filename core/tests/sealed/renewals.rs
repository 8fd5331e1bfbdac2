//! When a call makes a handshake, a renewal or neither.

use std::time::Duration;

use ca2a_response::{
    Answer, Call, Caller, CallerOptions, ChannelKey, Fault, Interruption, Reason, Step, Task,
    Trust, danger,
};
use serde_json::{Value, json};

use crate::base::{self, TestClock, assert_fails};
use crate::by_hand::{answer_get, trusting_caller};
use crate::host::{Agent, CALLEE_SECRET, item, judge, start_reading};
use crate::wire::{self, Puppet};

const SECOND: Duration = Duration::from_secs(1);
const MILLISECOND: Duration = Duration::from_millis(1);

fn name(step: &Step) -> &'static str {
    match step {
        Step::Http(request) if request.body.is_some() => "task",
        Step::Http(request) if request.url.contains(wire::PATH) => "renewal",
        Step::Http(_) => "handshake",
        Step::Sleep(_) => "sleep",
        step => panic!("{step:?}"),
    }
}

fn start(caller: &Caller) -> (Call, Step) {
    caller.send_sealed_task(Task::new("read")).unwrap()
}

impl Agent {
    pub fn answer(&self, (mut call, step): (Call, Step)) -> (Call, Step) {
        let Step::Http(get) = step else {
            panic!("{step:?}")
        };
        let reply = self.finish(self.receive("GET", &get.url), Vec::new());
        let (status, body) = (reply.status, reply.body);
        let step = call.advance(Answer::Reply { status, body }).unwrap();
        (call, step)
    }

    /// Takes a call to its acceptance, and names its requests.
    fn requests_of(&self, mut started: (Call, Step)) -> String {
        let mut names = vec![name(&started.1)];
        while name(&started.1) != "task" {
            started = self.answer(started);
            names.push(name(&started.1));
        }
        let (call, post) = base::post_of(started);
        judge(call, &self.serve(&post.body.unwrap(), Vec::new())).unwrap();
        names.join(" ")
    }

    fn requests_after(&self, pause: Duration, caller: &Caller) -> String {
        self.clock.pass(pause);
        self.requests_of(start(caller))
    }
}

/// An agent, and a caller that has just had a call accepted.
fn acquainted() -> (Agent, Caller) {
    let agent = Agent::new();
    let caller = agent.caller();
    assert_eq!(agent.requests_of(start(&caller)), "handshake task");
    (agent, caller)
}

#[test]
fn a_call_renews_first_after_half_a_second_of_silence() {
    let (agent, caller) = acquainted();
    for _ in 0..3 {
        assert_eq!(agent.requests_after(499 * MILLISECOND, &caller), "task");
    }
    assert_eq!(
        agent.requests_after(500 * MILLISECOND, &caller),
        "renewal task"
    );
}

#[test]
fn a_busy_caller_renews_once_half_of_valid_for_has_passed() {
    let agent = Agent::with(|options| options.challenge_lifetime = 2 * SECOND);
    let caller = agent.caller();
    let requests =
        [0, 400, 400, 199, 1, 400].map(|ms| agent.requests_after(ms * MILLISECOND, &caller));
    assert_eq!(
        requests,
        [
            "handshake task",
            "task",
            "task",
            "task",
            "renewal task",
            "task"
        ]
    );
}

#[test]
fn renewals_do_not_lengthen_an_appraisal() {
    let (agent, caller) = acquainted();
    assert_eq!(agent.requests_after(299 * SECOND, &caller), "renewal task");
    assert_eq!(agent.requests_after(SECOND, &caller), "handshake task");

    agent.clock.pass(299 * SECOND);
    let slow_renewal = start(&caller);
    agent.clock.pass(SECOND);
    assert_eq!(agent.requests_of(slow_renewal), "renewal handshake task");
}

#[test]
fn a_call_that_is_not_accepted_makes_the_next_one_renew() {
    let (agent, caller) = acquainted();
    let (accepted_later, request) = agent.prepare_as(&caller, Task::new("read"));
    let (denied, forbidden) = agent.prepare_as(&caller, Task::new("write"));
    judge(denied, &agent.serve(&forbidden, Vec::new())).unwrap_err();
    judge(accepted_later, &agent.serve(&request, Vec::new())).unwrap();
    assert_eq!(agent.requests_of(start(&caller)), "renewal task");
    drop(start(&caller));
    assert_eq!(agent.requests_of(start(&caller)), "renewal task");
    assert_eq!(agent.requests_of(start(&caller)), "task");
}

#[test]
fn time_that_the_application_held_a_streams_items_counts_as_silence() {
    let requests_after_holding = |time| {
        let (agent, caller) = acquainted();
        let started = caller.stream_sealed_task(Task::new("read")).unwrap();
        let (mut call, request) = agent.try_prepare(started).unwrap();
        let reply = agent.serve(&request, vec![item("a")]).body;
        start_reading(&mut call, 200).unwrap();
        agent.clock.pass(5 * SECOND);
        call.advance(Answer::Bytes(reply)).unwrap();
        agent.clock.pass(time);
        call.advance(Answer::Taken).unwrap();
        assert!(matches!(call.advance(Answer::End), Ok(Step::Done(_))));
        agent.requests_of(start(&caller))
    };
    assert_eq!(requests_after_holding(499 * MILLISECOND), "task");
    assert_eq!(requests_after_holding(500 * MILLISECOND), "renewal task");
}

#[test]
fn an_idle_caller_loses_no_call_to_a_restart() {
    let keys = [CALLEE_SECRET, [5; 32]].map(|secret| ChannelKey::from_bytes(&secret).unwrap());
    let first = Agent::new();
    let trust = Trust::pinned_keys(keys.iter().map(ChannelKey::public_key)).unwrap();
    let options = CallerOptions::new(first.clock.clone());
    let caller = Caller::new("http://agent", base::identity(&[1]), trust, options).unwrap();
    first.requests_of(start(&caller));
    for (key, requests) in keys
        .into_iter()
        .zip(["renewal task", "renewal handshake task"])
    {
        let restarted = Agent::on(first.clock.clone(), |options| {
            options.channel_key = Some(key)
        });
        assert_eq!(restarted.requests_after(SECOND, &caller), requests);
    }
}

#[test]
fn any_failed_renewal_drops_the_appraisal_and_gives_way_to_one_handshake() {
    let (puppet, stranger) = (Puppet::new(1), Puppet::new(2));
    let with = |name: &str, value| {
        let mut terms = puppet.terms();
        terms[name] = value;
        terms
    };
    let reply = |status, body: Value| Answer::Reply {
        status,
        body: body.to_string().into(),
    };
    let broken = |fault| Answer::Interrupted(Interruption::MaybeSent(fault));
    let earlier = format!("&key=09{}", "00".repeat(31));
    let step_after = |answer: &dyn Fn(&str) -> Answer| {
        let clock = TestClock::new();
        let caller = trusting_caller(&clock);
        drop(puppet.receive(start(&caller)));
        let (mut call, Step::Http(renewal)) = start(&caller) else {
            panic!("no renewal")
        };
        assert_eq!(call.remaining(), 5 * SECOND);
        let step = call.advance(answer(&renewal.url)).unwrap();
        drop(call);
        [name(&step), name(&start(&caller).1)]
    };
    let good = puppet.terms();
    assert_eq!(
        step_after(&|url| reply(200, puppet.answer(url, &good))),
        ["task", "renewal"]
    );
    let failures: [&dyn Fn(&str) -> Answer; 8] = [
        &|url| reply(404, puppet.answer(url, &good)),
        &|url| reply(200, stranger.answer(url, &good)),
        &|_| reply(200, puppet.answer(&earlier, &good)),
        &|url| {
            reply(
                200,
                puppet.answer(url, &with("signer", json!("22".repeat(32)))),
            )
        },
        &|url| reply(200, puppet.answer(url, &with("valid_for", json!(0)))),
        &|_| reply(200, json!(1.5)),
        &|_| broken(Fault::Other),
        &|_| broken(Fault::Timeout),
    ];
    for failure in failures {
        assert_eq!(step_after(failure), ["handshake", "handshake"]);
    }
}

#[test]
fn a_renewal_that_fails_late_leaves_a_newer_appraisal_alone() {
    let (agent, caller) = acquainted();
    agent.clock.pass(SECOND);
    let fail = |(mut call, _): (Call, Step)| {
        let step = call.advance(Answer::Interrupted(Interruption::MaybeSent(Fault::Other)));
        (call, step.unwrap())
    };
    let [early, late] = [(); 2].map(|()| start(&caller));
    assert_eq!(agent.requests_of(fail(early)), "handshake task");
    assert_eq!(agent.requests_of(fail(late)), "task");
}

#[test]
fn a_renewal_may_arrive_in_pieces_but_no_reply_ends_a_pause() {
    let (agent, caller) = acquainted();
    agent.clock.pass(SECOND);
    let (mut call, Step::Http(get)) = start(&caller) else {
        panic!("no renewal")
    };
    let reply = agent.finish(agent.receive("GET", &get.url), Vec::new());
    start_reading(&mut call, reply.status).unwrap();
    for piece in reply.body.chunks(500) {
        call.advance(Answer::Bytes(piece.to_vec())).unwrap();
    }
    assert_eq!(name(&call.advance(Answer::End).unwrap()), "task");

    let caller = agent.caller();
    let [_first, (mut waiting, _)] = [(); 2].map(|()| start(&caller));
    let refused = start_reading(&mut waiting, 200).unwrap_err();
    assert_fails(refused, "not_sent", Reason::InvalidInput);
}

#[test]
fn a_call_that_ends_during_its_renewal_was_not_sent() {
    let (agent, caller) = acquainted();
    let renewing = || {
        agent.clock.pass(SECOND);
        let (call, step) = start(&caller);
        assert_eq!(name(&step), "renewal");
        call
    };
    let cancelled = renewing().abandon(Interruption::MaybeSent(Fault::Cancelled));
    assert_fails(cancelled, "not_sent", Reason::Cancelled);
    let mut late = renewing();
    agent.clock.pass(30 * SECOND);
    let timeout = late.advance(Answer::Interrupted(Interruption::MaybeSent(Fault::Timeout)));
    assert_fails(timeout.unwrap_err(), "not_sent", Reason::Timeout);

    agent.requests_of(start(&caller));
    let left = renewing().abandon(Interruption::MaybeSent(Fault::Other));
    assert_eq!(left.outcome(), "not_sent");
}

fn wake((mut call, step): (Call, Step)) -> (Call, Step) {
    assert_eq!(name(&step), "sleep");
    let step = call.advance(Answer::Slept).unwrap();
    (call, step)
}

#[test]
fn calls_that_start_together_share_one_handshake() {
    let agent = Agent::new();
    let caller = agent.caller();
    let [first, second, third] = [(); 3].map(|()| start(&caller));
    let second = wake(wake(second));
    let first = agent.answer(first);
    for call in [first, wake(second), wake(third)] {
        assert_eq!(agent.requests_of(call), "task");
    }
}

#[test]
fn if_that_handshake_fails_one_call_takes_over_and_after_that_all_make_their_own() {
    let agent = Agent::new();
    let caller = agent.caller();
    let [first, second, third, fourth] = [(); 4].map(|()| start(&caller));
    drop(first);
    let [second, third, fourth] = [second, third, fourth].map(wake);
    assert_eq!(name(&second.1), "handshake");
    drop(second);
    for call in [third, fourth].map(wake) {
        assert_eq!(agent.requests_of(call), "handshake task");
    }
}

#[test]
fn a_call_renews_after_a_slow_verifier_but_only_once() {
    let agent = Agent::with(|options| options.attest = true);
    let verified_in = |started, time| {
        let (mut call, step) = agent.answer(started);
        assert!(matches!(step, Step::Appraise(_)));
        agent.clock.pass(time);
        let step = call.advance(Answer::Measurement("m".into())).unwrap();
        (call, step)
    };
    let start = || {
        let options = CallerOptions::new(agent.clock.clone());
        start(
            &Caller::new(
                "http://agent",
                base::identity(&[1]),
                Trust::verifier(),
                options,
            )
            .unwrap(),
        )
    };
    assert_eq!(name(&verified_in(start(), 499 * MILLISECOND).1), "task");
    let (mut call, step) = verified_in(start(), 500 * MILLISECOND);
    assert_eq!(name(&step), "renewal");
    let step = call.advance(Answer::Interrupted(Interruption::MaybeSent(Fault::Other)));
    assert_eq!(name(&verified_in((call, step.unwrap()), SECOND).1), "task");
}

#[test]
fn a_handshake_that_hangs_holds_another_call_up_for_five_seconds_or_a_quarter_of_its_time() {
    for (timeout, patience) in [(30 * SECOND, 5 * SECOND), (4 * SECOND, SECOND)] {
        let caller = Agent::new().caller();
        let _hanging = start(&caller);
        let mut task = Task::new("read");
        task.timeout = Some(timeout);
        let (mut waiting, mut waited) = (caller.send_sealed_task(task).unwrap(), Duration::ZERO);
        while let Step::Sleep(time) = waiting.1 {
            assert!(time <= MILLISECOND + waited / 8);
            (waiting, waited) = (wake(waiting), waited + time);
        }
        assert_eq!(name(&waiting.1), "handshake");
        assert!((patience..patience * 6 / 5).contains(&waited), "{waited:?}");
    }
}

#[test]
fn a_call_with_fixed_secrets_neither_uses_the_appraisal_nor_leaves_one() {
    let agent = Agent::new();
    let (caller, mut fixed) = (agent.caller(), Task::new("read"));
    danger::fix_sealed_secrets(&mut fixed, [1; 32], [2; 64]);
    for task in [fixed.clone(), Task::new("read"), fixed] {
        let started = caller.send_sealed_task(task).unwrap();
        assert_eq!(agent.requests_of(started), "handshake task");
    }
}

#[test]
fn base_calls_share_an_appraisal_only_after_connect_and_for_thirty_seconds() {
    let (agent, caller) = acquainted();
    let first_request = |pause| {
        agent.clock.pass(pause);
        name(&caller.send_task(Task::new("read")).unwrap().1)
    };
    assert_eq!(first_request(Duration::ZERO), "handshake");
    agent.answer(caller.connect(SECOND).unwrap());
    assert_eq!(first_request(Duration::ZERO), "task");
    assert_eq!(first_request(29 * SECOND), "renewal");
    assert_eq!(first_request(SECOND), "handshake");
    assert_eq!(agent.requests_of(start(&caller)), "renewal task");

    let after_its_handshake = agent.answer(caller.send_task(Task::new("read")).unwrap());
    assert_eq!(name(&after_its_handshake.1), "task");
}

#[test]
fn base_calls_make_a_handshake_where_the_callee_gave_no_terms() {
    let (clock, puppet) = (TestClock::new(), Puppet::new(1));
    let caller = trusting_caller(&clock);
    let connect = || {
        let without_terms = |url: &str| {
            let mut offer = puppet.answer(url, &puppet.terms());
            offer.as_object_mut().unwrap().remove(wire::MEMBER);
            offer
        };
        answer_get(caller.connect(SECOND).unwrap(), without_terms).unwrap();
    };
    for (pause, request) in [(499, "task"), (500, "handshake")] {
        connect();
        clock.pass(pause * MILLISECOND);
        assert_eq!(
            name(&caller.send_task(Task::new("read")).unwrap().1),
            request
        );
    }
    connect();
    assert_eq!(name(&start(&caller).1), "handshake");
}
