//! The subcommands. Each declares its own options, and its doc comment there is its help.

use clap::{Parser, Subcommand};

use crate::output::Output;

/// Call a cA2A agent, and authenticate its reply.
#[derive(Parser)]
#[command(
    name = "ca2a-response",
    bin_name = "ca2a-response",
    version,
    args_override_self = true
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    Keygen(crate::keygen::Arguments),
    PublicKey(crate::public_key::Arguments),
    Delegate(crate::delegate::Arguments),
    Revoke(crate::revoke::Arguments),
    VerifyChain(crate::verify_chain::Arguments),
    VerifyReceipt(crate::verify_receipt::Arguments),
    Call(Box<crate::call::Arguments>),
    Serve(Box<crate::serve::Arguments>),
    Proxy(Box<crate::proxy::Arguments>),
    Inspect(crate::inspect::Arguments),
    Completions(crate::completions::Arguments),
}

impl Command {
    /// The others have calls under way, and answer Ctrl-C themselves.
    pub fn exits_on_ctrl_c(&self) -> bool {
        !matches!(self, Self::Call(_) | Self::Serve(_) | Self::Proxy(_))
    }
}
