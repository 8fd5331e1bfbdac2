//! Where a request waits for its next bytes while nobody knows who is sending it.
//!
//! Anyone can start a request, so all of these share one budget. To refuse newcomers when it is full
//! would let a flood lock everyone out. So the request that has been arriving for longest is dropped
//! instead. The lobby owns what its guests hold, and so frees that without their hosts' help.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::denial::{self, Denial};
use crate::process::lock;

/// A small budget for payloads should not allow only a handful of requests.
const LEAST_BYTES: u64 = 16 << 20;

pub(super) struct Lobby<Guest>(Arc<Mutex<Room<Guest>>>);

/// One request's claim to what it has left in the lobby. Dropping it frees that.
pub(super) struct Seat<Guest> {
    room: Arc<Mutex<Room<Guest>>>,
    arrival: u64,
    /// Of the request's body, so far.
    pub(super) received: u64,
}

struct Room<Guest> {
    capacity: u64,
    used: u64,
    arrivals: u64,
    /// With their bytes, in order of arrival.
    guests: BTreeMap<u64, (Guest, u64)>,
}

pub(super) fn displaced() -> Denial {
    (denial::CALLEE_BUSY.because("the agent has no room for a request that arrives so slowly"))
        .of_overload(
            "requests from unknown senders have filled their memory, which is a quarter of the \
             payload budget, so the slowest get 503",
        )
}

impl<Guest> Lobby<Guest> {
    pub(super) fn new(payload_budget: u64) -> Self {
        Self(Arc::new(Mutex::new(Room {
            capacity: LEAST_BYTES.max(payload_budget / 4),
            used: 0,
            arrivals: 0,
            guests: BTreeMap::new(),
        })))
    }

    pub(super) fn enter(&self) -> Seat<Guest> {
        let mut room = lock(&self.0);
        room.arrivals += 1;
        Seat {
            room: Arc::clone(&self.0),
            arrival: room.arrivals,
            received: 0,
        }
    }
}

impl<Guest> Seat<Guest> {
    /// Leaves `guest` here, and drops the oldest guests until all fit. It may be one of them.
    pub(super) fn leave(&self, guest: Guest) {
        let mut room = lock(&self.room);
        room.guests.insert(self.arrival, (guest, self.received));
        room.used += self.received;
        while room.used > room.capacity {
            let Some((_, (_, bytes))) = room.guests.pop_first() else {
                return;
            };
            room.used -= bytes;
        }
    }

    /// `None` if the guest was dropped meanwhile.
    pub(super) fn take(&self) -> Option<Guest> {
        let mut room = lock(&self.room);
        let (guest, bytes) = room.guests.remove(&self.arrival)?;
        room.used -= bytes;
        Some(guest)
    }
}

impl<Guest> Drop for Seat<Guest> {
    fn drop(&mut self) {
        self.take();
    }
}
