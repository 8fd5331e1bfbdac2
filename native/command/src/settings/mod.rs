//! Where the options of `serve` and `proxy` come from: the command line, then the environment, then
//! the settings file. The last two become arguments, so that each option is declared once.

mod environment;
mod file;

use std::collections::HashSet;
use std::ffi::OsString;
use std::num::ParseIntError;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, Parser};

use self::file::SettingsFile;
use crate::command_line::{Cli, Command};
use crate::failure::Failure;
use crate::output::Output;

/// The ID of the option that names the file.
const CONFIG: &str = "config";
/// Its sources add up, since one that replaced another would let a refused user back in.
const REFUSE_USER: &str = "refuse_user";

/// The program's arguments. Each time that they are parsed, the settings file is read again.
pub(crate) struct CommandLine(pub Vec<OsString>);

pub(crate) enum Refusal {
    /// That includes asking for help.
    Usage(clap::Error),
    File(Failure, Output),
}

/// The arguments that stand for options from elsewhere.
#[derive(Default)]
struct Additions {
    /// The IDs of the options that an earlier source has set.
    settled: HashSet<String>,
    options: Vec<OsString>,
    positionals: Vec<OsString>,
}

impl CommandLine {
    pub fn parse(&self) -> Result<Cli, Refusal> {
        // A required option may yet come from elsewhere.
        let mut lenient = Cli::command().ignore_errors(true);
        let matches = lenient.try_get_matches_from_mut(&self.0)?;
        let sidecar = (matches.subcommand())
            .and_then(|(name, given)| Some((lenient.find_subcommand(name)?, given)))
            .filter(|(subcommand, _)| {
                subcommand
                    .get_arguments()
                    .any(|option| option.get_id() == CONFIG)
            });
        let Some((subcommand, given)) = sidecar else {
            return Ok(Cli::try_parse_from(&self.0)?);
        };
        let mut additions = Additions::after(given);
        let mut path = given.get_one::<PathBuf>(CONFIG).cloned();
        if subcommand.get_name() == "serve" {
            environment::add(subcommand, &mut additions)?;
            path = path.or_else(|| environment::value_of(CONFIG).map(Into::into));
        }

        let json = matches!(given.try_get_one("json"), Ok(Some(true)));
        let refuse = |failure| Refusal::File(failure, Output { json });
        let file = path.map(SettingsFile::read).transpose().map_err(refuse)?;
        let tables = (file.as_ref()).map(|file| file.add(subcommand, &mut additions));
        let tables = tables.transpose().map_err(refuse)?.unwrap_or_default();

        let mut cli = Cli::try_parse_from(additions.joined_to(&self.0, subcommand.get_name()))?;
        if let Command::Serve(arguments) = &mut cli.command {
            arguments.tables = tables;
        }
        Ok(cli)
    }
}

impl From<clap::Error> for Refusal {
    fn from(error: clap::Error) -> Self {
        Self::Usage(error)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Usage(error) => Self::invalid(sentence_of(&error)),
            Refusal::File(failure, _) => failure,
        }
    }
}

impl Additions {
    fn after(given: &ArgMatches) -> Self {
        let is_given = |id: &&str| given.value_source(id) == Some(ValueSource::CommandLine);
        let settled = given
            .ids()
            .map(clap::Id::as_str)
            .filter(is_given)
            .map(Into::into)
            .collect();
        Self {
            settled,
            ..Self::default()
        }
    }

    fn is_settled(&self, option: &Arg) -> bool {
        option.get_id() != REFUSE_USER && self.settled.contains(option.get_id().as_str())
    }

    /// A switch's one value is `true` or `false`.
    fn add(&mut self, option: &Arg, values: Vec<String>) {
        if self.is_settled(option) {
            return;
        }
        self.settled.insert(option.get_id().to_string());
        for value in values {
            match option.get_long() {
                None => self.positionals.push(value.into()),
                Some(name) if !is_switch(option) => {
                    self.options.push(format!("--{name}={value}").into())
                }
                Some(name) if value == "true" => self.options.push(format!("--{name}").into()),
                Some(_) => {}
            }
        }
    }

    fn joined_to(self, arguments: &[OsString], subcommand: &str) -> Vec<OsString> {
        let end = (1..arguments.len()).find(|index| arguments[*index] == subcommand);
        let (start, rest) = arguments.split_at(end.map_or(1, |index| index + 1));
        let needs_mark = !self.positionals.is_empty() && !rest.iter().any(|word| word == "--");
        let mark = Vec::from_iter(needs_mark.then(|| "--".into()));
        [start, &self.options, rest, &mark, &self.positionals].concat()
    }
}

fn is_switch(option: &Arg) -> bool {
    matches!(option.get_action(), ArgAction::SetTrue)
}

fn is_list(option: &Arg) -> bool {
    matches!(option.get_action(), ArgAction::Append)
}

/// Says what `option` takes instead. It never quotes `value`, which may be a secret in the wrong place.
fn check_value(option: &Arg, value: &str) -> Result<(), String> {
    let alone = Arg::new("value")
        .long("value")
        .value_parser(option.get_value_parser().clone());
    let parser = clap::Command::new("").no_binary_name(true).arg(alone);
    let Err(error) = parser.try_get_matches_from([format!("--value={value}")]) else {
        return Ok(());
    };
    let choices = Vec::from_iter(
        option
            .get_possible_values()
            .iter()
            .map(|choice| choice.get_name().to_owned()),
    );
    Err(match std::error::Error::source(&error) {
        _ if !choices.is_empty() => format!("one of {}", choices.join(", ")),
        Some(cause) if cause.is::<ParseIntError>() => "a whole number, with no unit".into(),
        Some(cause) if !cause.to_string().contains(value) => format!("valid ({cause})"),
        _ => "a value that its option takes".into(),
    })
}

/// Without the advice on usage that follows it.
fn sentence_of(error: &clap::Error) -> String {
    let text = error.to_string();
    let start = text.trim_start_matches("error: ").split("\n\n").next();
    Vec::from_iter(start.unwrap_or_default().split_whitespace()).join(" ")
}
