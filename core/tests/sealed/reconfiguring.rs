//! Changing a callee's or a caller's options while calls are under way.

use std::cell::RefCell;
use std::time::Duration;

use ca2a_response::callee::{
    Answer, CalleeOptions, InvalidConfiguration, MemoryStore, Rate, Step, Store,
};
use ca2a_response::revocation::{Snapshot, Statement};
use ca2a_response::{ChannelKey, Clock as _, Stage, Task};

use crate::app::{gateway, request};
use crate::base;
use crate::host::{Agent, Served, assert_denied, failed, judge};

fn reconfigured(
    agent: &Agent,
    configure: impl FnOnce(&mut CalleeOptions),
) -> Result<Agent, InvalidConfiguration> {
    let mut options = base::options(&agent.clock);
    options.store = Some(Store::Memory(MemoryStore::new(agent.clock.clone())));
    configure(&mut options);
    Ok(Agent {
        callee: agent.callee.reconfigured(options)?,
        clock: agent.clock.clone(),
        started: RefCell::default(),
    })
}

#[test]
fn a_call_that_began_before_is_served_once_even_under_a_new_key() {
    let (old, key) = (Agent::new(), ChannelKey::generate().unwrap());
    let (call, request) = old.prepare(Task::new("read"));
    let new = reconfigured(&old, |options| options.channel_key = Some(key.clone())).unwrap();
    assert_eq!(new.callee.public_key(), key.public_key());
    judge(call, &new.serve(&request, Vec::new())).unwrap();
    old.serve(&request, Vec::new());
    assert_eq!((old.runs(), new.runs()), (0, 1));
}

#[test]
fn the_new_options_hold_and_what_was_counted_stays() {
    let rate = Some(Rate::new(1, Duration::from_secs(60)));
    let old = Agent::with(|options| options.rate = rate);
    old.call(Task::new("read"), Vec::new()).unwrap();
    let new = reconfigured(&old, |options| options.rate = rate).unwrap();
    assert_denied(
        new.call(Task::new("read"), Vec::new()),
        "RATE_LIMITED",
        Stage::Admission,
    );
    let unlimited = reconfigured(&new, |_| ()).unwrap();
    unlimited.call(Task::new("read"), Vec::new()).unwrap();
}

#[test]
fn a_user_who_is_refused_now_loses_an_open_stream() {
    let agent = Agent::new();
    let (call, request) = agent.prepare(Task::new("read"));
    let (mut delivery, _) = agent.upload(&[&request]);
    let Step::Begin(begun, _) = delivery.advance(Answer::End) else {
        panic!("the reply did not begin");
    };
    assert!(matches!(delivery.advance(Answer::Done), Step::Start(..)));
    reconfigured(&agent, |options| {
        options.refused_users = vec![base::key(1).public_key()]
    })
    .unwrap();
    let Step::Write(ending, _) = delivery.advance(Answer::Quiet) else {
        panic!("the stream went on");
    };
    let mut served = Served::from(begun);
    served.body.extend(ending);
    assert_denied(judge(call, &served), "USER_NOT_SERVED", Stage::Handler);
}

#[test]
fn a_user_who_is_refused_during_an_upload_starts_nothing() {
    let agent = Agent::new();
    let (call, request) = agent.prepare(Task::new("read"));
    let uploading = agent.upload(&[&request]);
    reconfigured(&agent, |options| {
        options.refused_users = vec![base::key(1).public_key()]
    })
    .unwrap();
    let outcome = judge(call, &agent.finish(uploading, Vec::new()));
    assert_denied(outcome, "USER_NOT_SERVED", Stage::Admission);
}

#[test]
fn no_revocation_is_forgotten() {
    let old = Agent::new();
    let now = old.clock.now().unwrap().unix.as_secs();
    let identity = base::identity(&[1]);
    let statement = Statement::sign(identity.chain(), 0, &base::key(0), now).unwrap();
    let snapshot = |statements| Some(Snapshot::new(now, statements).unwrap());
    let revoking = reconfigured(&old, |options| {
        options.revocations = snapshot(vec![statement])
    })
    .unwrap();
    let emptied = reconfigured(&revoking, |options| {
        options.revocations = snapshot(Vec::new())
    })
    .unwrap();
    let outcome = emptied.call(Task::new("read").sent_by(identity), Vec::new());
    assert_denied(outcome, "CREDENTIAL_REVOKED", Stage::Authentication);
}

#[test]
fn what_needs_a_restart_changes_nothing() {
    let agent = Agent::new();
    let key = agent.callee.public_key();
    let changes: [fn(&mut CalleeOptions); 4] = [
        |options| options.challenge_secret = Some(vec![1; 32].into()),
        |options| options.challenge_lifetime /= 2,
        |options| options.payload_budget /= 2,
        |options| options.max_concurrent_tasks = Some(1),
    ];
    for change in changes {
        let refusal = reconfigured(&agent, |options| {
            options.channel_key = ChannelKey::generate().ok();
            change(options);
        });
        assert!(
            refusal
                .err()
                .unwrap()
                .to_string()
                .contains("only with a restart")
        );
    }
    let refusal = reconfigured(&agent, |options| options.store = Some(Store::Host));
    assert!(refusal.err().unwrap().to_string().starts_with("the store"));
    assert_eq!(agent.callee.public_key(), key);
}

#[test]
fn a_caller_that_replaces_another_still_refuses_its_repeats() {
    let (agent, task) = (gateway(|_| ()), || request("POST", "/", &[], "pay"));
    let old = agent.caller();
    let (call, body) = agent.prepare_as(&old, task());
    judge(call, &agent.serve(&body, vec![failed()])).unwrap_err();
    let repeat = agent.caller().replacing(&old).send_sealed_task(task());
    assert!(repeat.unwrap_err().to_string().contains("was not sent"));
    agent.caller().send_sealed_task(task()).unwrap();
}
