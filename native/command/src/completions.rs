//! `completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::command_line::Cli;
use crate::failure::Result;
use crate::output::{Output, deliver, exit};

/// Print a script with which a shell completes subcommands and options
#[derive(clap::Args)]
pub(crate) struct Arguments {
    shell: Shell,
}

pub(crate) fn run(arguments: Arguments, output: Output) -> Result<u8> {
    let mut command = Cli::command();
    let name = command.get_name().to_owned();
    // Given standard output, the generator would panic if the reader left.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, name, &mut script);
    // For bash the generator spells a name with a hyphen in two ways, and then completes no option.
    let script =
        String::from_utf8_lossy(&script).replace("ca2a__subcmd__response", "ca2a__response");
    match output.json {
        true => output.deliver(&[("script", script.into())])?,
        false => deliver(script.trim_end())?,
    }
    Ok(exit::OK)
}
