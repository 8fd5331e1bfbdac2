//! The `ca2a-response` command. The binary and the Python package both call [`run`].

#![forbid(unsafe_code)]

mod attest_options;
mod call;
mod client_options;
mod command_line;
mod completions;
mod delegate;
mod draft;
mod failure;
mod files;
mod grants;
mod inspect;
mod interrupt;
mod key_files;
mod keygen;
mod output;
mod pins;
mod proxy;
mod public_key;
mod receipt_folder;
mod receipt_options;
mod revoke;
mod serve;
mod settings;
mod sidecar;
mod snapshot_file;
mod times;
mod verify_chain;
mod verify_receipt;

use std::ffi::OsString;

use crate::command_line::{Cli, Command};
pub use crate::failure::Failure;
use crate::failure::Result;
use crate::output::{Output, exit, show_aside};
pub use crate::serve::{Handler, Interpreter};
use crate::settings::{CommandLine, Refusal};

/// Runs the command, and returns its exit code. The first argument is the program's name.
pub fn run(arguments: Vec<OsString>, interpreter: Option<&dyn Interpreter>) -> u8 {
    let command_line = CommandLine(arguments);
    let (result, output) = match command_line.parse() {
        Ok(Cli { command, output }) => {
            (dispatch(command, command_line, output, interpreter), output)
        }
        Err(Refusal::File(failure, output)) => (Err(failure), output),
        // PEM starts like an option, and the parser quotes an option that it does not know.
        Err(Refusal::Usage(usage))
            if usage.use_stderr() && key_files::has_secret_pem(&usage.to_string()) =>
        {
            show_aside(&format!("error: {}", key_files::NOT_A_PATH));
            return exit::USAGE;
        }
        Err(Refusal::Usage(usage)) => {
            // Nobody is left to tell if this fails.
            _ = usage.print();
            return if usage.use_stderr() {
                exit::USAGE
            } else {
                exit::OK
            };
        }
    };
    result.unwrap_or_else(|failure| {
        output.report_failure(&failure);
        exit::FAILED
    })
}

fn dispatch(
    command: Command,
    command_line: CommandLine,
    output: Output,
    interpreter: Option<&dyn Interpreter>,
) -> Result<u8> {
    if command.exits_on_ctrl_c() {
        interrupt::exit_on_ctrl_c()?;
    }
    match command {
        Command::Call(arguments) => call::run(*arguments, output),
        Command::Keygen(arguments) => keygen::run(arguments, output),
        Command::PublicKey(arguments) => public_key::run(arguments, output),
        Command::Delegate(arguments) => delegate::run(arguments, output),
        Command::Revoke(arguments) => revoke::run(arguments, output),
        Command::VerifyChain(arguments) => verify_chain::run(arguments, output),
        Command::VerifyReceipt(arguments) => verify_receipt::run(arguments, output),
        Command::Serve(arguments) => serve::run(*arguments, command_line, output, interpreter),
        Command::Proxy(arguments) => proxy::run(*arguments, command_line, output),
        Command::Inspect(arguments) => inspect::run(arguments, output),
        Command::Completions(arguments) => completions::run(arguments, output),
    }
}
