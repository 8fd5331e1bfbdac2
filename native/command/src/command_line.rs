//! The subcommands. Each declares its own options, and its doc comment there is its help.

use clap::{ArgAction, Parser, Subcommand};

use crate::output::Output;

/// Call a cA2A agent, and authenticate its reply.
#[derive(Parser)]
#[command(name = "ca2a-response", bin_name = "ca2a-response", version, mut_subcommands = let_later_values_win)]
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

/// A script may override an option by giving it again. But where dropping the first value could
/// lose a revocation, a second is refused.
fn let_later_values_win(subcommand: clap::Command) -> clap::Command {
    let refuses_second: &[&str] = match subcommand.get_name() {
        "revoke" | "verify-chain" => &["revocations", "chain", "hop"],
        _ => &["revocations"],
    };
    subcommand.mut_args(|option| {
        let id = option.get_id().clone();
        let is_single =
            !option.is_positional() && !matches!(option.get_action(), ArgAction::Append);
        match is_single && !refuses_second.contains(&id.as_str()) {
            true => option.overrides_with(id),
            false => option,
        }
    })
}
