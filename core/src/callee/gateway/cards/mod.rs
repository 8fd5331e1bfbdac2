//! A2A agent cards. A stock client sends its messages, in the clear, to whatever URL a card names.
//! So a gateway shows the world a `public` card, and a proxy rewrites those that are `passing`.
//! Both read a card's `interfaces` in the same way.

mod interfaces;
mod passing;
mod public;

pub(super) use passing::{asks_for_card, is_card, is_card_path, relocate, urls};
pub use public::{A2A_BINDING, public_card};

pub(crate) const WELL_KNOWN_PATH: &str = "/.well-known/agent-card.json";
