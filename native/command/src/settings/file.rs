//! The settings file: TOML whose keys are the options' names, and for `serve` two kinds of table.

use std::fmt::Display;
use std::ops::Range;
use std::path::PathBuf;

use ca2a_response_tokio::callee::Rule;
use clap::{Arg, Args, Command};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Additions, CONFIG, check_value, is_list, is_switch, sentence_of};
use crate::failure::{Failure, Naming, Result};
use crate::files;
use crate::output::text::shortened;
use crate::serve::Tables;

type Value<'a> = Spanned<DeValue<'a>>;

pub(super) struct SettingsFile {
    path: PathBuf,
    text: String,
}

/// The keys of a `[[rule]]`.
#[derive(Args)]
struct RuleKeys {
    #[arg(long)]
    capability: String,
    #[arg(long)]
    method: Option<String>,
    #[arg(long)]
    path: Option<String>,
    #[arg(long)]
    a2a_method: Option<String>,
    #[arg(long)]
    mcp_tool: Option<String>,
}

impl SettingsFile {
    pub(super) fn read(path: PathBuf) -> Result<Self> {
        // A pipe would be empty at the next reload, and so drop every rule.
        if files::is_standard_input(&path) || (path.exists() && !path.is_file()) {
            return Err(Failure::invalid(
                "--config needs a file that can be read again",
            ));
        }
        let text = (String::from_utf8(files::read(&path)?))
            .map_err(|_| Failure::invalid("the file is not in UTF-8"))
            .naming(path.display())?;
        Ok(Self { path, text })
    }

    /// Adds the file's options for `subcommand`, and returns its tables.
    pub(super) fn add(&self, subcommand: &Command, additions: &mut Additions) -> Result<Tables> {
        // The parser's whole message quotes the line, which may hold a password.
        let mut top = (DeTable::parse(&self.text).map(Spanned::into_inner))
            .map_err(|error| self.flaw(error.span().unwrap_or_default(), error.message()))?;
        let mut tables = Tables::default();
        if subcommand.get_name() == "serve" {
            if let Some(rules) = top.remove("rule") {
                let list = rules.get_ref().as_array();
                let list =
                    list.ok_or_else(|| self.flaw(rules.span(), "start each rule with [[rule]]"))?;
                tables.rules = list
                    .iter()
                    .map(|rule| self.rule(rule))
                    .collect::<Result<_>>()?;
            }
            if let Some(onward) = top.remove("onward") {
                const HEADER: &str = "[onward.NAME]";
                for (name, route) in self.table(&onward, HEADER)? {
                    tables
                        .onward
                        .push((name.get_ref().to_string(), self.parse(route, HEADER)?));
                }
            }
        }
        self.add_table(&top, subcommand, additions)?;
        Ok(tables)
    }

    fn rule(&self, table: &Value<'_>) -> Result<Rule> {
        let keys: RuleKeys = self.parse(table, "[[rule]]")?;
        let mut rule = Rule::new(keys.capability);
        (rule.method, rule.path) = (keys.method, keys.path);
        (rule.a2a_method, rule.mcp_tool) = (keys.a2a_method, keys.mcp_tool);
        rule.check()
            .map_err(|error| self.flaw(table.span(), error))?;
        Ok(rule)
    }

    fn parse<Keys: Args>(&self, table: &Value<'_>, header: &'static str) -> Result<Keys> {
        let mut command = Keys::augment_args(Command::new(header).disable_help_flag(true));
        command.build();
        let mut additions = Additions::default();
        self.add_table(self.table(table, header)?, &command, &mut additions)?;
        (command.try_get_matches_from(additions.joined_to(&[header.into()], header)))
            .and_then(|matches| Keys::from_arg_matches(&matches))
            .map_err(|error| self.flaw(table.span(), sentence_of(&error).replace("--", "")))
    }

    fn table<'a>(&self, value: &'a Value<'a>, header: &str) -> Result<&'a DeTable<'a>> {
        let refuse = || {
            self.flaw(
                value.span(),
                format_args!("this must be a table under {header}"),
            )
        };
        value.get_ref().as_table().ok_or_else(refuse)
    }

    fn add_table(
        &self,
        table: &DeTable<'_>,
        command: &Command,
        additions: &mut Additions,
    ) -> Result<()> {
        let options = || {
            command
                .get_arguments()
                .filter(|option| !["help", CONFIG].contains(&key_of(option)))
        };
        let is_known = |key: &str| options().any(|option| key_of(option) == key);
        let unknown = table.keys().filter(|key| !is_known(key.get_ref()));
        if let Some(key) = unknown.min_by_key(|key| key.span().start) {
            let (name, respelled) = (command.get_name(), key.get_ref().replace('_', "-"));
            let mut sentence = format!("{name} has no key `{}`", shortened(key.get_ref()));
            if is_known(&respelled) {
                sentence += &format!("; write `{respelled}`");
            }
            return Err(self.flaw(key.span(), sentence));
        }
        for option in options() {
            if let Some(value) = table.get(key_of(option)) {
                let values = values(option, value.get_ref()).map_err(|expected| {
                    self.flaw(
                        value.span(),
                        format_args!("`{}` must be {expected}", key_of(option)),
                    )
                })?;
                additions.add(option, values);
            }
        }
        Ok(())
    }

    fn flaw(&self, place: Range<usize>, sentence: impl Display) -> Failure {
        let line = 1 + self
            .text
            .bytes()
            .take(place.start)
            .filter(|byte| *byte == b'\n')
            .count();
        Failure::invalid(format_args!(
            "{}, line {line}: {sentence}",
            self.path.display()
        ))
    }
}

fn key_of(option: &Arg) -> &str {
    option.get_long().unwrap_or(option.get_id().as_str())
}

/// The error says what was expected.
fn values(option: &Arg, value: &DeValue<'_>) -> Result<Vec<String>, String> {
    let one = |value: &DeValue<'_>| {
        let text = match value {
            DeValue::Boolean(is_on) if is_switch(option) => return Ok(is_on.to_string()),
            _ if is_switch(option) => return Err("true or false".into()),
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(number) => number.to_string(),
            DeValue::Float(number) => number.to_string(),
            _ => return Err("a string or a number".into()),
        };
        check_value(option, &text).map(|()| text)
    };
    match value {
        DeValue::Array(items) if is_list(option) => {
            items.iter().map(|item| one(item.get_ref())).collect()
        }
        value => Ok(vec![one(value)?]),
    }
}
