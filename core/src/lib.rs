//! Authenticated replies for cA2A (confidential agent-to-agent) calls.
//!
//! A caller appraises an agent and sends it a delegated task. This crate proves that the reply
//! came from the appraised key and answers that one request, and says what is known when it does
//! not. The proof is a MAC that both ends can compute: it convinces the live caller and nobody
//! else.
//!
//! For a result that is private, large or streamed, see the `sealed` module.
//!
//! The crate does no I/O. [`Caller`] runs a whole call as a series of [`Step`]s for the host to
//! carry out, as the client in the crate `ca2a-response-tokio` does. Underneath is the exchange itself:
//!
//! ```
//! use ca2a_response::{ChannelKey, DEFAULT_TIMEOUT, Peer, PendingResponse, SystemClock};
//!
//! let agent = ChannelKey::generate()?;
//! let peer = Peer::unattested(agent.public_key());
//! let (request, pending) =
//!     PendingResponse::new(&peer, br#"{"ask": 1}"#, DEFAULT_TIMEOUT, SystemClock::shared())?;
//!
//! let reply = agent.receive(&request)?.responder.accept(br#"{"accepted": true}"#)?;
//!
//! let accepted = pending.verify(reply.status, &reply.bytes)?;
//! assert_eq!(accepted.body(), r#"{"accepted":true}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! All but `ring` are on by default.
//!
//! | Feature | Gives |
//! |---|---|
//! | `callee` | The side that answers calls, in the module `callee` |
//! | `url` | Reading an agent's URL by the URL standard. Without it, give URLs already normalized |
//! | `revocation` | Revocation and the offline check of a chain, in `revocation`, and verifying receipts, in `audit` |
//! | `sev-snp`, `tdx`, `tpm`, `azure` | Checking hardware evidence, in `evidence`. `azure` needs the other three. A policy of a kind that is off is refused |
//! | `key-files` | Reading keys from PEM and DER, and writing secret ones |
//! | `precomputed-tables` | Faster key generation and signing, for larger code |
//! | `ring` | Sealed replies at about twice the speed, by that library, which needs a C compiler. `ca2a-response-tokio` turns it on |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[macro_use]
mod shape;

#[cfg(feature = "revocation")]
pub mod audit;
#[doc(hidden)]
pub mod bridge;
#[cfg(feature = "callee")]
pub mod callee;
mod caller;
mod clock;
mod credential;
mod crypto;
pub mod danger;
mod encoding;
#[cfg(any(feature = "sev-snp", feature = "tdx", feature = "tpm"))]
pub mod evidence;
mod failure;
mod fault;
mod holder;
mod json;
mod keys;
mod message;
mod offer;
mod outcome;
mod payload;
mod peer;
mod process;
pub mod receipt;
mod response;
#[cfg(feature = "revocation")]
pub mod revocation;
pub mod sealed;
mod trust;
mod url;

pub use caller::{
    Answer, Call, Caller, CallerOptions, Completion, HttpRequest, Identity, LegacyReply,
    SealedAccepted, Step, Task,
};
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
pub use clock::SystemClock;
pub use clock::{Clock, DEFAULT_TIMEOUT, MAX_TIMEOUT, Timestamp};
pub use credential::{Chain, Credential, Delegation, UnsignedCredential};
pub use failure::{InvalidInput, LostReply, NotSent, Reason, UnauthenticatedReply};
pub use fault::{Fault, Interruption};
pub use json::{InvalidJson, JsonFault, MAX_DEPTH, MAX_MESSAGE_BYTES, canonicalize};
pub use keys::{ChannelKey, ChannelPublicKey, SigningKey, VerifyingKey};
pub use offer::{Binding, Evidence, Offer, Role};
pub use outcome::{Accepted, Authentication, CallError, Denied, Execution, Stage};
pub use peer::{Assurance, Peer};
pub use response::{
    InvalidReply, InvalidRequest, PROFILE, PendingResponse, Received, Reply, Responder,
};
pub use trust::Trust;
