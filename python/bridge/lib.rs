//! `ca2a_response._native`: the core's types as Python sees them. It decides nothing.
//!
//! Every class is frozen, so threads cannot race for a mutable borrow. `_native.pyi` holds the
//! types of everything here. Options, steps and outcomes cross as the core's [`shapes`].

#![forbid(unsafe_code)]
#![allow(missing_debug_implementations, reason = "only Python sees these types")]

mod argument;
mod attesters;
mod call;
mod callee;
mod chain;
mod command;
mod decode;
mod encode;
mod error;
mod evidence;
mod identity;
mod input;
mod json;
mod keys;
mod mcp;
mod output;
mod peer;
mod pending;
mod receipts;
mod relay;
mod responder;
mod revocation;
mod shapes;
mod threads;
mod values;

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
mod _native {
    #[pymodule_export]
    use crate::{
        attesters::{Attester, Endorsements},
        call::{Call, Caller, base_url, constants, content_coding, other_origin, proxy_url},
        callee::{
            Callee, Delivery, MemoryStore, callee_constants, public_card, redis_keys, reply_json,
        },
        chain::{Chain, UnsignedCredential},
        command::{Link, log_to_command, run_command},
        decode::LazyJson,
        evidence::{
            binding_digest, software_only_evidence, verify_azure, verify_sev_snp, verify_tdx,
            verify_tpm,
        },
        identity::Identity,
        json::{canonicalize, decode_json, encode_json},
        keys::{ChannelKey, SigningKey},
        mcp::{is_mcp_request, mcp_error},
        peer::{Peer, Trust, vouch_for_peer},
        pending::{PendingResponse, pending_from_secrets, pending_with_clock},
        receipts::{Verification, lineage, read_receipt},
        relay::{is_identity_header, own_location, path_below},
        responder::{Reply, Responder, answer_verbatim},
        revocation::{Snapshot, UnsignedStatement, read_statement, verify_chain},
        shapes::shape_declarations,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const A2A_BINDING: &str = ca2a_response::callee::A2A_BINDING;
    #[pymodule_export]
    const MAX_SNAPSHOT_BYTES: usize = ca2a_response::revocation::MAX_SNAPSHOT_BYTES;
    #[pymodule_export]
    const PROFILE: &str = ca2a_response::PROFILE;
}
