//! What stands between an admitted task and its handler: its turn, its caller, and revocation.

use std::time::Duration;

use ca2a_response::callee::{self, DeliveryOutcome};
use ca2a_response::revocation::{Snapshot, Statement};
use ca2a_response::{Call, Chain, Identity, Stage, Task};

use crate::base::{self, START, World, identity, key};
use crate::host::{Agent, Delivering, Served, assert_denied, failed, judge};

/// A sealed task whose reply has begun, and whose next step is the gate's or the handler's.
struct Held {
    call: Call,
    delivering: Delivering,
    sent: Vec<u8>,
}

impl Held {
    fn new(agent: &Agent, identity: Identity) -> Self {
        let (call, request) = agent.prepare_as(&agent.caller_as(identity), Task::new("read"));
        let (mut delivery, _) = agent.upload(&[&request]);
        let callee::Step::Begin(response, _) = delivery.advance(callee::Answer::End) else {
            panic!("the headers did not go out at once")
        };
        let step = delivery.advance(callee::Answer::Done);
        Self {
            call,
            delivering: (delivery, step),
            sent: response.body,
        }
    }

    fn answer(&mut self, answer: callee::Answer) -> &callee::Step {
        self.delivering.1 = self.delivering.0.advance(answer);
        &self.delivering.1
    }

    fn is_due(&self, agent: &Agent) -> bool {
        matches!(self.delivering.1, callee::Step::Wait(ticket, _)
            if agent.callee.due_tickets() == [ticket])
    }

    fn has_started(&self) -> bool {
        matches!(self.delivering.1, callee::Step::Start(..))
    }

    #[track_caller]
    fn assert_never_starts(self, agent: &Agent, code: &str) {
        let runs = agent.runs();
        let rest = agent.finish(self.delivering, Vec::new()).body;
        let served = Served {
            status: 200,
            body: [self.sent, rest].concat(),
            ..Served::default()
        };
        assert_denied(judge(self.call, &served), code, Stage::Admission);
        assert_eq!(agent.runs(), runs);
    }
}

fn with_turns(limit: u64) -> Agent {
    Agent::with(|options| options.max_concurrent_tasks = Some(limit))
}

/// The order in which tasks start, as indices into `waiting`, when each ends as soon as it starts.
fn order_of_starts(agent: &Agent, running: Held, waiting: &[&[u8]]) -> Vec<usize> {
    let hold = |path: &&[u8]| Some(Held::new(agent, identity(path)));
    let mut tasks: Vec<_> = waiting.iter().map(hold).collect();
    assert!(agent.callee.due_tickets().is_empty());
    drop(running);
    let is_due = |task: &Option<Held>| task.as_ref().is_some_and(|task| task.is_due(agent));
    let mut order = Vec::new();
    while let Some(index) = tasks.iter().position(is_due) {
        let mut task = tasks[index].take().unwrap();
        task.answer(callee::Answer::Done);
        assert!(task.has_started());
        order.push(index);
    }
    order
}

#[test]
fn subjects_take_turns() {
    let agent = with_turns(1);
    let first = Held::new(&agent, identity(&[1]));
    assert!(first.has_started());
    let order = order_of_starts(&agent, first, &[&[1], &[1], &[1], &[2], &[2], &[3]]);
    assert_eq!(order, [0, 3, 5, 1, 4, 2]);
}

#[test]
fn delegating_to_more_keys_gains_no_share() {
    let agent = with_turns(1);
    let first = Held::new(&agent, identity(&[9]));
    let waiting: [&[u8]; 6] = [&[1, 4], &[1, 4], &[1, 5], &[1], &[2], &[2]];
    assert_eq!(order_of_starts(&agent, first, &waiting), [0, 4, 2, 5, 3, 1]);
}

#[test]
fn a_free_turn_goes_to_the_subject_that_has_the_fewest() {
    let agent = with_turns(2);
    let [first, _long] = [(); 2].map(|()| Held::new(&agent, identity(&[1])));
    let order = order_of_starts(&agent, first, &[&[1], &[2], &[2], &[2]]);
    assert_eq!(order, [1, 2, 3, 0]);
}

#[test]
fn a_task_that_waits_sends_padding_and_is_refused_in_time() {
    let agent = with_turns(1);
    let [_running, mut task] = [(); 2].map(|()| Held::new(&agent, identity(&[1])));
    for (seconds, now) in [(15, 15), (10, 25)] {
        let expected = Duration::from_secs(seconds);
        assert!(matches!(task.delivering.1, callee::Step::Wait(_, time) if time == expected));
        agent.clock.set(now, now);
        let callee::Step::Write(padding, _) = task.answer(callee::Answer::Done) else {
            panic!("no padding")
        };
        let padding = padding.clone();
        task.sent.extend(padding);
        task.answer(callee::Answer::Done);
    }
    task.assert_never_starts(&agent, "CALLEE_BUSY");
}

#[test]
fn a_task_whose_caller_left_passes_its_turn_on() {
    let agent = with_turns(1);
    let [running, mut left, next] = [(); 3].map(|()| Held::new(&agent, identity(&[1])));
    drop(running);
    assert!(left.is_due(&agent));
    left.answer(callee::Answer::CallerLeft);
    assert!(next.is_due(&agent));
    let record = left.delivering.0.record().unwrap();
    assert_eq!(record.outcome, DeliveryOutcome::Denied);
    left.assert_never_starts(&agent, "CALLEE_BUSY");
}

#[test]
fn a_task_that_was_held_up_asks_after_its_caller_with_no_limit_set() {
    let agent = Agent::new();
    let (mut delivery, _) = agent.upload(&[&agent.prepare(Task::new("read")).1]);
    agent.clock.set(1, 1);
    delivery.advance(callee::Answer::End);
    let step = delivery.advance(callee::Answer::Done);
    assert!(matches!(step, callee::Step::Wait(_, Duration::ZERO)));
    let step = delivery.advance(callee::Answer::CallerLeft);
    agent.finish((delivery, step), Vec::new());
    assert_eq!(agent.runs(), 0);
}

#[test]
fn a_credential_that_expires_in_the_queue_starts_nothing() {
    let agent = with_turns(1);
    let mut grant = base::grant(1);
    grant.not_after = Some(START + 5);
    let brief = Identity::new(Chain::issue(&key(0), grant).unwrap(), key(1)).unwrap();
    let (running, mut task) = (Held::new(&agent, identity(&[2])), Held::new(&agent, brief));
    agent.clock.set(6, 6);
    drop(running);
    task.answer(callee::Answer::Done);
    task.assert_never_starts(&agent, "CREDENTIAL_EXPIRED");
}

fn snapshot(as_of: u64, revoked: &[&Identity]) -> Vec<u8> {
    let revoke = |identity: &&Identity| Statement::sign(identity.chain(), 0, &key(0), START);
    let statements = revoked.iter().map(|identity| revoke(identity).unwrap());
    Snapshot::new(as_of, statements).unwrap().to_json().into()
}

#[test]
fn a_revocation_stops_a_waiting_task_and_is_never_undone() {
    let (agent, revoked) = (with_turns(1), identity(&[1, 2]));
    let running = Held::new(&agent, identity(&[3]));
    let mut task = Held::new(&agent, revoked.clone());
    let update = |json: &[u8]| agent.callee.update_revocations(json);
    update(&snapshot(START, &[&revoked])).unwrap();
    drop(running);
    task.answer(callee::Answer::Done);
    task.assert_never_starts(&agent, "CREDENTIAL_REVOKED");

    update(&snapshot(START, &[])).unwrap();
    update(b"{").unwrap_err();
    let (call, request) = agent.prepare_as(&agent.caller_as(revoked), Task::new("read"));
    let outcome = judge(call, &agent.serve(&request, Vec::new()));
    assert_denied(outcome, "CREDENTIAL_REVOKED", Stage::Authentication);
    assert!(agent.call(Task::new("read"), Vec::new()).is_ok());
}

#[test]
fn a_bound_on_staleness_needs_a_recent_snapshot() {
    let agent = Agent::with(|options| {
        options.max_revocation_staleness = Some(Duration::from_secs(10));
    });
    let call = || agent.call(Task::new("read"), Vec::new());
    assert_denied(call(), "REVOCATION_STATUS_UNKNOWN", Stage::Authentication);
    // A time in the future does not keep a snapshot fresh for longer.
    (agent.callee.update_revocations(&snapshot(START + 99, &[]))).unwrap();
    agent.clock.set(10, 10);
    assert!(call().is_ok());
    agent.clock.set(11, 11);
    assert_denied(call(), "REVOCATION_STATUS_UNKNOWN", Stage::Authentication);
}

#[test]
fn a_host_is_asked_for_revocations_first_and_last_and_its_failure_starts_nothing() {
    let agent = Agent::with(|options| options.ask_for_revocations = true);
    (agent.callee.update_revocations(&snapshot(START, &[]))).unwrap();
    let (call, request) = agent.prepare(Task::new("read"));
    let (mut delivery, step) = agent.upload(&[]);
    assert!(matches!(step, callee::Step::RefreshRevocations(_)));
    delivery.advance(callee::Answer::Done);
    delivery.advance(callee::Answer::Bytes(request.to_vec()));
    let callee::Step::Begin(response, _) = delivery.advance(callee::Answer::End) else {
        panic!("the headers did not go out")
    };
    let step = delivery.advance(callee::Answer::Done);
    assert!(matches!(step, callee::Step::RefreshRevocations(_)));
    let step = delivery.advance(failed());
    let task = Held {
        call,
        delivering: (delivery, step),
        sent: response.body,
    };
    task.assert_never_starts(&agent, "REVOCATION_STATUS_UNKNOWN");
}

#[test]
fn a_base_task_waits_for_its_turn_too() {
    let world = World::with(|options| options.max_concurrent_tasks = Some(1));
    let prepare = |name| world.prepare(&world.caller(), base::named(name));
    let (running, step) = world.deliver(&prepare("running").1);
    assert!(matches!(step, callee::Step::Start(..)));

    let (mut call, post) = prepare("left");
    let step = world.deliver(&post).0.advance(callee::Answer::Failed);
    let outcome = base::outcome(&mut call, &base::response_of(step));
    base::assert_denied(outcome, "CALLEE_BUSY", Some(Stage::Admission));

    let (mut waiting, _) = world.deliver(&prepare("waiting").1);
    let callee::Step::Wait(ticket, _) = waiting.advance(callee::Answer::Done) else {
        panic!("it did not wait")
    };
    drop(running);
    assert_eq!(world.callee.due_tickets(), [ticket]);
    let step = waiting.advance(callee::Answer::Done);
    assert!(matches!(step, callee::Step::Start(..)));
}

#[test]
fn base_tasks_share_the_budget_and_leave_room_for_other_subjects() {
    let world = World::with(|options| options.payload_budget = 4 << 20);
    let large = || {
        let mut task = Task::new("read");
        task.payload = Some(vec![0; 700_000]);
        task
    };
    let mut held: Vec<_> = (0..2)
        .map(|_| world.deliver(&world.prepare(&world.caller(), large()).1))
        .collect();
    let outcome = world.call(&world.caller(), large());
    base::assert_denied(outcome, "CALLEE_BUSY", Some(Stage::Admission));
    let other = world.caller_as(identity(&[2]), ca2a_response::Trust::unattested());
    assert!(world.call(&other, large()).is_ok());
    held.pop();
    assert!(world.call(&world.caller(), large()).is_ok());
}

#[test]
fn a_task_without_a_payload_is_not_free() {
    // The fourth subject of a chain has 4 MiB for such tasks.
    let agent = Agent::with(|options| options.payload_budget = 1);
    let caller = agent.caller_as(identity(&[1, 2, 3, 4]));
    let mut task = Task::new("read");
    task.record_id = Some("a".repeat(250_000));
    let prepare = || agent.prepare_as(&caller, task.clone());
    let _held = [(); 16].map(|()| agent.upload(&[&prepare().1]));
    let (call, request) = prepare();
    let outcome = judge(call, &agent.serve(&request, Vec::new()));
    assert_denied(outcome, "CALLEE_BUSY", Stage::Admission);
    assert!(agent.call(task, Vec::new()).is_ok());
}
