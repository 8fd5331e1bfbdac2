//! A2A agent cards. A stock client sends its messages, in the clear, to whatever URL a card names.
//! So a gateway shows the world a `public` card, and a proxy keeps a `watch` on those that pass.

mod public;
mod watch;

pub use public::{A2A_BINDING, public_card};
pub use watch::{CardWatch, Sighting};

pub(crate) const WELL_KNOWN_PATH: &str = "/.well-known/agent-card.json";

// Protocol Buffers' JSON takes both spellings of a name.

/// The members that list interfaces. The first is the one that A2A 1.0 has.
const INTERFACE_LISTS: [&str; 4] = [
    "supportedInterfaces",
    "supported_interfaces",
    "additionalInterfaces",
    "additional_interfaces",
];

/// In A2A 0.3, the binding of the interface at the card's own `url`.
const PREFERRED_TRANSPORT: [&str; 2] = ["preferredTransport", "preferred_transport"];
