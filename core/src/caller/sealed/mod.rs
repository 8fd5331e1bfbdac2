//! The sealed profile: an encrypted request, and a reply that is read piece by piece.

mod receiving;
mod reply;
mod request;
mod task;
mod witness;

pub(super) use receiving::{Receiving, Transition};
pub(super) use request::Expectation;
pub(super) use task::{Release, SealedTask};
