//! The options of `serve` as variables, so that a secret need not be an argument.

use std::env;

use clap::error::ErrorKind;
use clap::{Arg, Command};

use super::{Additions, check_value, is_list, is_switch};

pub(super) fn add(serve: &Command, additions: &mut Additions) -> Result<(), clap::Error> {
    for option in serve.get_arguments() {
        let Some(name) = option.get_long().filter(|_| !additions.is_settled(option)) else {
            continue;
        };
        if let Some(text) = value_of(name) {
            let values = values(option, &text).map_err(|expected| {
                let sentence = format!("{} must be {expected}\n", variable(name));
                clap::Error::raw(ErrorKind::InvalidValue, sentence)
            })?;
            additions.add(option, values);
        }
    }
    Ok(())
}

pub(super) fn value_of(option: &str) -> Option<String> {
    let text = env::var_os(variable(option))?
        .to_string_lossy()
        .trim()
        .to_owned();
    (!text.is_empty()).then_some(text)
}

fn variable(option: &str) -> String {
    format!("CA2A_SERVE_{}", option.to_uppercase().replace('-', "_"))
}

fn values(option: &Arg, text: &str) -> Result<Vec<String>, String> {
    if is_switch(option) {
        return match &*text.to_lowercase() {
            "1" | "true" => Ok(vec!["true".into()]),
            "0" | "false" => Ok(vec!["false".into()]),
            _ => Err("1 or 0".into()),
        };
    }
    let checked = |value: &str| match value.trim() {
        "" => Err("a list with no empty part".into()),
        value => check_value(option, value).map(|()| value.into()),
    };
    match is_list(option) {
        true => text.split(',').map(checked).collect(),
        false => Ok(vec![checked(text)?]),
    }
}
