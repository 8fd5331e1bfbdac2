//! Reusing one appraisal for many calls, and knowing when its terms must be renewed.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::agent::Agent;
use crate::clock::{Clock, Timestamp};
use crate::process::{Forkable, Process};

/// After this much silence, the agent may have restarted or be closing the connection. A task that
/// met either would be lost, so a GET goes first. It is half of the shortest idle timeout that
/// servers commonly have, which leaves the rest for the round trip.
const MAX_SILENCE: Duration = Duration::from_millis(500);

/// Equal for two tasks whose holder proofs could be the same under one challenge.
pub(super) type ProofFingerprint = [u8; 32];

/// What a task needs of a cached appraisal.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub(super) terms: bool,
    pub(super) max_age: Duration,
    /// `None` if the task's proof will be new in any case, because it covers a fresh key.
    pub(super) proof: Option<ProofFingerprint>,
}

/// What a task must do to get a challenge.
pub(super) enum Plan {
    /// Nothing. Its proof now counts as signed under this one.
    Send(Agent),
    Renew(Agent, AppraisalId),
    /// Wait for the handshake that another call is making.
    Wait(Weak<()>),
    Handshake(Turn),
}

/// What a task has tried, and will not try again.
#[derive(Default)]
pub(super) struct Tried {
    pub(super) renewal: bool,
    /// The turns that it has waited for in vain.
    pub(super) turns: Vec<Weak<()>>,
}

impl Tried {
    /// If a handshake is cancelled or hangs, one of the waiting calls takes over. If that fails too,
    /// the rest make their own side by side, and so fail together if the agent is down.
    fn would_wait_for(&self, turn: &Weak<()>) -> bool {
        let is_new = !self.turns.iter().any(|earlier| earlier.ptr_eq(turn));
        turn.strong_count() > 0 && is_new && self.turns.len() < 2
    }
}

/// While a call holds this, the calls that need a handshake wait for its one.
#[derive(Default)]
pub(super) struct Turn(Arc<()>);

/// Tells an appraisal from those that replace it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct AppraisalId(u64);

/// A caller's latest appraisal.
pub(super) struct AppraisalCache {
    clock: Arc<dyn Clock>,
    serves_base_calls: AtomicBool,
    state: Forkable<State>,
}

#[derive(Default)]
struct State {
    /// A forked child starts afresh, since it cannot see which proofs its parent signs.
    process: Option<Process>,
    appraisals_made: u64,
    latest: Option<Appraisal>,
    turn: Weak<()>,
}

struct Appraisal {
    id: AppraisalId,
    agent: Agent,
    /// The proofs signed under the agent's challenge. A callee would refuse a repeat as a replay.
    signed: BTreeSet<ProofFingerprint>,
    /// When the agent was last heard from. `None` once a call has failed under this challenge.
    heard: Option<Timestamp>,
}

impl AppraisalCache {
    pub(super) fn new(clock: Arc<dyn Clock>) -> Self {
        Self {
            clock,
            serves_base_calls: AtomicBool::new(false),
            state: Forkable::new(),
        }
    }

    pub(super) fn serve_base_calls(&self) {
        self.serves_base_calls.store(true, Ordering::Relaxed);
    }

    pub(super) fn serves_base_calls(&self) -> bool {
        self.serves_base_calls.load(Ordering::Relaxed)
    }

    pub(super) fn plan(&self, needs: Needs, tried: &Tried) -> Plan {
        self.with_state(|state| {
            if let Some(latest) = state.latest.as_mut().filter(|latest| latest.meets(needs)) {
                if latest.is_warm(&*self.clock) && latest.sign(needs.proof) {
                    return Plan::Send(latest.agent.clone());
                }
                if latest.agent.terms.is_some() && !tried.renewal {
                    return Plan::Renew(latest.agent.clone(), latest.id);
                }
            }
            if tried.would_wait_for(&state.turn) {
                return Plan::Wait(state.turn.clone());
            }
            let turn = Turn::default();
            state.turn = Arc::downgrade(&turn.0);
            Plan::Handshake(turn)
        })
    }

    /// Keeps a newly appraised agent, for which `proof` is about to be signed.
    pub(super) fn insert(
        &self,
        agent: &Agent,
        proof: Option<ProofFingerprint>,
        heard: Option<Timestamp>,
    ) {
        self.with_state(|state| {
            state.appraisals_made += 1;
            let id = AppraisalId(state.appraisals_made);
            state.latest = Some(Appraisal::new(id, agent, proof, heard));
            state.turn = Weak::new();
        });
    }

    /// Keeps an agent's new terms, unless a newer appraisal has replaced that one.
    pub(super) fn renew(&self, id: AppraisalId, agent: &Agent, proof: Option<ProofFingerprint>) {
        self.with_state(|state| {
            if let Some(latest) = state.latest.as_mut().filter(|latest| latest.id == id) {
                *latest = Appraisal::new(id, agent, proof, self.clock.now());
            }
        });
    }

    pub(super) fn forget(&self, id: AppraisalId) {
        self.with_state(|state| state.latest.take_if(|latest| latest.id == id));
    }

    fn with_state<T>(&self, work: impl FnOnce(&mut State) -> T) -> T {
        self.state.with(|state| {
            if !state.process.is_some_and(Process::is_current) {
                *state = State {
                    process: Some(Process::current()),
                    ..State::default()
                };
            }
            work(state)
        })
    }
}

impl Appraisal {
    fn new(
        id: AppraisalId,
        agent: &Agent,
        proof: Option<ProofFingerprint>,
        heard: Option<Timestamp>,
    ) -> Self {
        Self {
            id,
            agent: agent.clone(),
            signed: proof.into_iter().collect(),
            heard,
        }
    }

    fn meets(&self, needs: Needs) -> bool {
        self.agent.is_younger_than(needs.max_age) && (self.agent.terms.is_some() || !needs.terms)
    }

    fn is_warm(&self, clock: &dyn Clock) -> bool {
        is_recent(self.heard, clock) && self.agent.has_time_to_spare()
    }

    /// False if this proof has been signed before.
    fn sign(&mut self, proof: Option<ProofFingerprint>) -> bool {
        proof.is_none_or(|proof| self.signed.insert(proof))
    }
}

/// Whether a task may leave with no GET before it, if the agent was last heard from then.
pub(super) fn is_recent(heard: Option<Timestamp>, clock: &dyn Clock) -> bool {
    let silence = heard.and_then(|heard| clock.now()?.since(heard));
    silence.is_some_and(|time| time < MAX_SILENCE)
}

/// Tells the cache how a call ended. Dropping it counts as a failure, so however a call fails, the
/// next one gets a new challenge. The default tells nobody.
#[derive(Default)]
pub(super) struct ReuseGuard {
    cache: Option<Arc<AppraisalCache>>,
    /// When the application was handed output that it has not taken yet.
    held_since: Option<Timestamp>,
    /// The reply's end may have lain unread for this long, on an idle connection.
    held: Duration,
}

impl ReuseGuard {
    pub(super) fn new(cache: &Arc<AppraisalCache>) -> Self {
        Self {
            cache: Some(Arc::clone(cache)),
            held_since: None,
            held: Duration::ZERO,
        }
    }

    /// Call this with each step of a reply.
    pub(super) fn note_step(&mut self, hands_over_output: bool) {
        if !hands_over_output && self.held_since.is_none() {
            return;
        }
        let now = self.cache.as_ref().and_then(|cache| cache.clock.now());
        let held = self.held_since.and_then(|since| now?.since(since));
        self.held += held.unwrap_or_default();
        self.held_since = now.filter(|_| hands_over_output);
    }

    /// The agent accepted the call, and so has been heard from.
    pub(super) fn accepted(mut self) {
        let Some(cache) = self.cache.take() else {
            return;
        };
        let arrival = cache.clock.now().map(|now| now.earlier_by(self.held));
        cache.with_state(|state| {
            if let Some(heard) = state
                .latest
                .as_mut()
                .and_then(|latest| latest.heard.as_mut())
                && let Some(arrival) = arrival.filter(|arrival| arrival.since(*heard).is_some())
            {
                *heard = arrival;
            }
        });
    }
}

impl Drop for ReuseGuard {
    fn drop(&mut self) {
        if let Some(cache) = &self.cache {
            cache.with_state(|state| state.latest.as_mut().map(|latest| latest.heard = None));
        }
    }
}
