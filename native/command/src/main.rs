//! The command, as a program of its own.

use std::process::ExitCode;

fn main() -> ExitCode {
    ca2a_response_command::run(std::env::args_os().collect(), None).into()
}
