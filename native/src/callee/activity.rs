//! What a callee's requests share on tokio: their count, their wakers and the timer that wipes
//! secrets. The core decides whose turn it is.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use ca2a_response::callee::{self as core, Delivery, Ticket};
use http::Request;
use http_body::Body as _;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::{Body, lock};

/// A server reads about this much of a body at a time.
const ONE_READ_BYTES: u64 = 64 << 10;
const WIPE_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Activity {
    /// Only for what all of its successors share with it.
    core: core::Callee,
    pub(super) requests: TaskTracker,
    wakers: Mutex<HashMap<Ticket, oneshot::Sender<()>>>,
    wiper: Mutex<Option<JoinHandle<()>>>,
    large_requests: tokio::sync::Mutex<()>,
}

/// A delivery, with its turn and its room in the budget. They are given back when the last clone is
/// dropped, so work that may outlive its request keeps one.
#[derive(Clone)]
pub struct Turn(Arc<Held>);

struct Held {
    // Fields are dropped in this order.
    delivery: Mutex<Delivery>,
    activity: WakeOnDrop,
    _request: TaskTrackerToken,
}

struct WakeOnDrop(Arc<Activity>);

impl Activity {
    pub(super) fn new(core: core::Callee) -> Self {
        let requests = TaskTracker::new();
        // That only lets `wait` return whenever it is empty.
        requests.close();
        Self {
            core,
            requests,
            wakers: Mutex::default(),
            wiper: Mutex::default(),
            large_requests: Default::default(),
        }
    }

    /// Starts a burst's large requests one after another. Read by turns, none would end before all
    /// had nearly arrived, and together they would fill the budget for unknown senders. This waits
    /// only for the scheduler, so a slow sender holds nobody up.
    pub(super) fn pace(&self, request: &Request<Body>) -> impl Future<Output = ()> + use<'_> {
        let is_large = request.body().size_hint().lower() > ONE_READ_BYTES;
        async move {
            if is_large {
                let _first_in_line = self.large_requests.lock().await;
                tokio::task::yield_now().await;
            }
        }
    }

    pub(super) fn hold(self: &Arc<Self>, delivery: Delivery) -> Turn {
        self.keep_wiping();
        Turn(Arc::new(Held {
            delivery: Mutex::new(delivery),
            activity: WakeOnDrop(Arc::clone(self)),
            _request: self.requests.token(),
        }))
    }

    /// Returns when the ticket is due, or when `stop` does.
    pub(super) async fn wait(&self, ticket: Ticket, stop: impl Future) {
        let (waker, due) = oneshot::channel();
        lock(&self.wakers).insert(ticket, waker);
        self.wake_due();
        tokio::select! {
            _ = due => {}
            _ = stop => {}
        }
        lock(&self.wakers).remove(&ticket);
    }

    pub(super) fn wake_due(&self) {
        let mut wakers = lock(&self.wakers);
        if !wakers.is_empty() {
            for ticket in self.core.due_tickets() {
                // Dropping it wakes the waiter.
                wakers.remove(&ticket);
            }
        }
    }

    /// A callee may be made outside of a runtime, and may outlive one.
    fn keep_wiping(self: &Arc<Self>) {
        let mut wiper = lock(&self.wiper);
        if wiper.as_ref().is_none_or(JoinHandle::is_finished) {
            *wiper = Some(tokio::spawn(wipe_on_time(Arc::downgrade(self))));
        }
    }
}

async fn wipe_on_time(activity: Weak<Activity>) {
    while let Some(time) = activity
        .upgrade()
        .map(|activity| activity.core.wipe_expired())
    {
        tokio::time::sleep(time.unwrap_or(WIPE_INTERVAL)).await;
    }
}

impl Turn {
    /// Lets another task start, for a limit that stands for threads. The room stays taken.
    pub fn pass_on(&self) {
        self.with(Delivery::end_turn);
    }

    /// Any change to a delivery may make another's ticket due.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Delivery) -> T) -> T {
        let result = work(&mut lock(&self.0.delivery));
        self.0.activity.0.wake_due();
        result
    }
}

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        self.0.wake_due();
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").finish_non_exhaustive()
    }
}
