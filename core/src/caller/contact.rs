//! Getting an appraised agent and a challenge: from the cache, by a renewal, from another call's
//! handshake, or by a handshake of this call's own.

use std::sync::{Arc, Weak};
use std::time::Duration;

use super::agent::Agent;
use super::handshake::{Candidate, Handshake};
use super::http::RequestBuilder;
use super::renewal::Renewal;
use super::reuse::{AppraisalId, Needs, Plan, Tried, Turn, is_recent};
use super::{Answer, Caller, Step};
use crate::clock::Timestamp;
use crate::failure::{NotSent, Reason};
use crate::fault::{Fault, SettingNames};
use crate::keys::ChannelKey;
use crate::peer::Assurance;
use crate::trust::{Verdict, host_measurement};

/// The longest that a call waits for one handshake of another's, which may hang.
const MAX_PATIENCE: Duration = Duration::from_secs(5);

/// How a task comes by its agent.
pub(super) enum Approach {
    /// By a handshake that serves it alone. With a key, that asks for terms.
    Alone(Option<ChannelKey>),
    /// Through the caller's cache, within a call that has this timeout.
    Shared(Needs, Duration),
}

/// A contact that is waiting for the host's answer to a step.
pub(super) struct Contact(Awaiting);

enum Awaiting {
    /// The end of a pause, while another call has this turn.
    Sleep(Search, Weak<()>),
    Renewal(Search, Renewal, AppraisalId),
    Offer(Handshake, Option<Keeper>),
    Measurement(Candidate, Option<Keeper>),
}

pub(super) enum Reach {
    Ask(Box<Contact>, Step),
    Reached(Agent),
}

/// One task's use of the cache.
struct Search {
    caller: Caller,
    needs: Needs,
    tried: Tried,
    waited: Duration,
    patience: Duration,
}

/// Puts a handshake's agent in the cache.
struct Keeper {
    caller: Caller,
    /// Absent if there is no task.
    search: Option<Search>,
    /// When the reply came.
    heard: Option<Timestamp>,
    _turn: Turn,
}

impl Contact {
    pub(super) fn start(caller: &Caller, approach: Approach) -> Result<Reach, NotSent> {
        match approach {
            Approach::Alone(fresh) => caller.handshake(fresh, caller.0.base_max_age, None),
            Approach::Shared(needs, timeout) => Search {
                caller: caller.clone(),
                needs,
                tried: Tried::default(),
                waited: Duration::ZERO,
                patience: MAX_PATIENCE.min(timeout / 4),
            }
            .go_on(),
        }
    }

    /// Makes a handshake whatever is cached, and caches its agent.
    pub(super) fn connect(caller: &Caller) -> Result<Reach, NotSent> {
        caller.shared_handshake(caller.0.base_max_age, None, Turn::default())
    }

    /// Makes a handshake for a host that adds the base URL itself.
    pub(super) fn by_path(handshake: Handshake) -> Reach {
        let step = Step::Http(RequestBuilder::default().get(&handshake.path()));
        ask(Awaiting::Offer(handshake, None), step)
    }

    pub(super) fn awaits_reply(&self) -> bool {
        matches!(self.0, Awaiting::Offer(..) | Awaiting::Renewal(..))
    }

    /// The time for the current step, if that has a limit of its own.
    pub(super) fn remaining(&mut self) -> Option<Duration> {
        match &mut self.0 {
            Awaiting::Renewal(_, renewal, _) => Some(renewal.remaining()),
            _ => None,
        }
    }

    pub(super) fn advance(self, answer: Answer) -> Result<Reach, NotSent> {
        match (self.0, answer) {
            (Awaiting::Sleep(mut search, turn), Answer::Slept) => {
                if turn.strong_count() == 0 || search.waited >= search.patience {
                    search.tried.turns.push(turn);
                    search.waited = Duration::ZERO;
                }
                search.go_on()
            }
            (Awaiting::Renewal(search, renewal, id), Answer::Reply { status, body }) => {
                search.after_renewal(id, renewal.read_reply(status, &body))
            }
            (Awaiting::Offer(handshake, mut keeper), Answer::Reply { status, body }) => {
                if let Some(keeper) = &mut keeper {
                    keeper.heard = keeper.caller.0.clock.now();
                }
                let (candidate, offer, verdict) = handshake.appraise_reply(status, &body)?;
                match verdict {
                    Verdict::Trusted {
                        assurance,
                        measurement,
                    } => keep(candidate.into_agent(assurance, measurement)?, keeper),
                    Verdict::AskHost => {
                        let awaiting = Awaiting::Measurement(candidate, keeper);
                        Ok(ask(awaiting, Step::Appraise(offer)))
                    }
                }
            }
            (Awaiting::Measurement(candidate, keeper), Answer::Measurement(measurement)) => {
                let measurement = Some(host_measurement(measurement)?);
                let agent = candidate.into_agent(Assurance::Hardware, measurement)?;
                keep(agent, keeper)
            }
            _ => Err(wrong_answer()),
        }
    }

    /// The current step gave no answer. Only a renewal has something to fall back on.
    pub(super) fn interrupt(self, fault: Fault, names: &SettingNames) -> Result<Reach, NotSent> {
        match (self.0, fault) {
            (_, Fault::Cancelled) => Err(fault.not_sent(names)),
            (Awaiting::Renewal(search, _, id), _) => search.after_renewal(id, None),
            (Awaiting::Offer(..) | Awaiting::Sleep(..), _) | (_, Fault::Timeout) => {
                Err(fault.not_sent(names))
            }
            (Awaiting::Measurement(..), _) => Err(NotSent::new(
                Reason::AppraisalFailed,
                "the verifier refused the peer's evidence",
            )),
        }
    }
}

impl Search {
    fn go_on(mut self) -> Result<Reach, NotSent> {
        let (settings, needs) = (&self.caller.0, self.needs);
        match settings.appraisals.plan(needs, &self.tried) {
            Plan::Send(agent) => Ok(Reach::Reached(agent)),
            Plan::Renew(agent, id) => {
                let renewal = Renewal::new(agent, Arc::clone(&settings.clock))?;
                let step = Step::Http(settings.requests.get(&renewal.path()));
                Ok(ask(Awaiting::Renewal(self, renewal, id), step))
            }
            // The calls may be on other threads, event loops or requests of a Worker, and no one
            // way of waking suits them all. So this one looks again, a little less often each time.
            Plan::Wait(turn) => {
                let time = Duration::from_millis(1) + self.waited / 8;
                self.waited += time;
                Ok(ask(Awaiting::Sleep(self, turn), Step::Sleep(time)))
            }
            Plan::Handshake(turn) => {
                (self.caller.clone()).shared_handshake(needs.max_age, Some(self), turn)
            }
        }
    }

    fn after_renewal(mut self, id: AppraisalId, renewed: Option<Agent>) -> Result<Reach, NotSent> {
        let cache = &self.caller.0.appraisals;
        self.tried.renewal = true;
        match renewed {
            Some(agent) if agent.is_younger_than(self.needs.max_age) => {
                cache.renew(id, &agent, self.needs.proof);
                return Ok(Reach::Reached(agent));
            }
            Some(_) => {}
            None => cache.forget(id),
        }
        self.go_on()
    }
}

impl Caller {
    fn shared_handshake(
        &self,
        max_age: Duration,
        search: Option<Search>,
        turn: Turn,
    ) -> Result<Reach, NotSent> {
        let keeper = Keeper {
            caller: self.clone(),
            search,
            heard: None,
            _turn: turn,
        };
        self.handshake(Some(ChannelKey::generate()?), max_age, Some(keeper))
    }

    fn handshake(
        &self,
        fresh: Option<ChannelKey>,
        max_age: Duration,
        keeper: Option<Keeper>,
    ) -> Result<Reach, NotSent> {
        let (trust, clock) = (self.0.trust.clone(), Arc::clone(&self.0.clock));
        let handshake = Handshake::new(fresh, trust, max_age, clock)?;
        let step = Step::Http(self.0.requests.get(&handshake.path()));
        Ok(ask(Awaiting::Offer(handshake, keeper), step))
    }
}

fn keep(agent: Agent, keeper: Option<Keeper>) -> Result<Reach, NotSent> {
    let Some(keeper) = keeper else {
        return Ok(Reach::Reached(agent));
    };
    let (settings, heard) = (&keeper.caller.0, keeper.heard);
    let proof = keeper.search.as_ref().and_then(|search| search.needs.proof);
    settings.appraisals.insert(&agent, proof, heard);
    // A slow verifier leaves the agent unheard for as long as any other pause does.
    let needs_renewal = agent.terms.is_some() && !is_recent(heard, &*settings.clock);
    match keeper.search {
        Some(search) if needs_renewal && !search.tried.renewal => search.go_on(),
        _ => Ok(Reach::Reached(agent)),
    }
}

fn ask(awaiting: Awaiting, step: Step) -> Reach {
    Reach::Ask(Box::new(Contact(awaiting)), step)
}

pub(super) fn wrong_answer() -> NotSent {
    let sentence = "the answer is for another kind of step";
    NotSent::new(Reason::InvalidInput, sentence)
}
