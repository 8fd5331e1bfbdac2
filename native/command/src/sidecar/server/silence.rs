//! How long a client may leave a connection silent. hyper has one limit for an idle connection and
//! for a request's head, and we need a long one and a short one.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ca2a_response::bridge::settings::callee_constants;
use ca2a_response_tokio::lock;
use tokio::time::{Instant, sleep_until};

pub(super) struct Silence {
    phase: Mutex<Phase>,
    head_timeout: Duration,
    idle_timeout: Duration,
}

#[derive(Clone, Copy)]
enum Phase {
    /// The connection is new, or a request has begun to arrive.
    Head {
        until: Instant,
    },
    /// A request's body and its response have limits of their own.
    Serving,
    Idle {
        until: Instant,
    },
}

/// Lasts until a response has been handed over whole.
pub(super) struct Serving(Arc<Silence>);

impl Silence {
    pub(super) fn new() -> Arc<Self> {
        let constants = callee_constants();
        let (head_timeout, idle_timeout) = (constants.head_timeout.0, constants.idle_timeout.0);
        let phase = Mutex::new(Phase::Head {
            until: Instant::now() + head_timeout,
        });
        Arc::new(Self {
            phase,
            head_timeout,
            idle_timeout,
        })
    }

    pub(super) fn note_bytes(&self) {
        let mut phase = lock(&self.phase);
        if let Phase::Idle { .. } = *phase {
            *phase = Phase::Head {
                until: Instant::now() + self.head_timeout,
            };
        }
    }

    pub(super) fn note_request(self: &Arc<Self>) -> Serving {
        *lock(&self.phase) = Phase::Serving;
        Serving(Arc::clone(self))
    }

    /// No new limit is shorter than a head's, so looking that often is never late.
    pub(super) async fn until_too_long(&self) {
        loop {
            let (now, phase) = (Instant::now(), *lock(&self.phase));
            let next_look = now + self.head_timeout;
            match phase {
                Phase::Head { until } | Phase::Idle { until } if until <= now => return,
                Phase::Head { until } | Phase::Idle { until } => {
                    sleep_until(until.min(next_look)).await
                }
                Phase::Serving => sleep_until(next_look).await,
            }
        }
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        *lock(&self.0.phase) = Phase::Idle {
            until: Instant::now() + self.0.idle_timeout,
        };
    }
}
