//! The keys that options name. Each failure names its option, and never shows a key.

use std::fmt::Display;
use std::path::Path;

use ca2a_response::{ChannelKey, InvalidInput, Reason, SigningKey, VerifyingKey};

use crate::failure::{Failure, Naming, Result};
use crate::files;

pub(crate) const NOT_A_PATH: &str = "give the path of a key file, not the key itself";

const HEX_DIGITS: usize = 64;
const SECRET_SUFFIXES: [&str; 3] = [".key", ".secret", ".seed"];

/// The `parse` of one kind of key.
type Parse<Key> = fn(&[u8]) -> Result<Key, InvalidInput>;

/// Reads the secret key in the file at `path`.
pub(crate) fn secret<Key>(option: &str, path: &Path, parse: Parse<Key>) -> Result<Key> {
    let read = || {
        if !path.exists() && is_secret_key(&path.to_string_lossy()) {
            return Err(Failure::invalid(NOT_A_PATH));
        }
        require_secret_name(path)?;
        files::load(path, parse)
    };
    read().naming(option)
}

/// The public key that `argument` is, or names the file of.
pub(crate) fn public<Key: Display>(option: &str, argument: &str, parse: Parse<Key>) -> Result<Key> {
    let path = Path::new(argument);
    let is_file = !is_hex_key(argument) && (files::is_standard_input(path) || path.exists());
    match is_file {
        true => public_from_file(path, parse),
        false => public_from_text(argument, parse),
    }
    .naming(option)
}

pub(crate) fn trusted_issuers(arguments: &[String]) -> Result<Vec<VerifyingKey>> {
    let read = |argument: &String| public("--trusted-issuer", argument, VerifyingKey::parse);
    arguments.iter().map(read).collect()
}

/// In hex the two halves of a key look alike, so only the name can tell them apart.
pub(crate) fn require_secret_name(path: &Path) -> Result<()> {
    if lowercase_name(path).ends_with(".pub") {
        let sentence = "a .pub file is for a public key, and this must be a secret one";
        return Err(Failure::new(Reason::InvalidKey, sentence)).naming(path.display());
    }
    Ok(())
}

fn public_from_file<Key: Display>(path: &Path, parse: Parse<Key>) -> Result<Key> {
    let contents = files::read(path)?;
    let key = parse(&contents).naming(path.display())?;
    let name = lowercase_name(path);
    let is_named_secret =
        SECRET_SUFFIXES.iter().any(|end| name.ends_with(end)) && !name.contains("pub");
    let text: String = String::from_utf8_lossy(&contents)
        .split_whitespace()
        .collect();
    if is_named_secret && text.to_lowercase().contains(&key.to_string()) {
        // Taken for a public key, a secret would be published in a chain or a policy.
        let sentence = format!(
            "{} is named like a secret key's file, and holds bare hex; if that is a public key, \
             give the file a name that ends in .pub",
            path.display()
        );
        return Err(Failure::new(Reason::InvalidKey, sentence));
    }
    Ok(key)
}

fn public_from_text<Key>(text: &str, parse: Parse<Key>) -> Result<Key> {
    // No way of writing a key ends in an extension, so such an argument is safe to show.
    let is_extension =
        |end: &str| (1..=8).contains(&end.len()) && end.chars().all(char::is_alphanumeric);
    parse(text.as_bytes()).map_err(|error| {
        let sentence = match text.rsplit_once('.') {
            Some((_, end)) if is_extension(end) => {
                format!("{text}: no such file, and not 64 hex digits")
            }
            _ => format!("{error} (nor is it a file's path)"),
        };
        Failure::new(error.reason(), sentence)
    })
}

fn is_secret_key(text: &str) -> bool {
    SigningKey::parse(text.as_bytes()).is_ok()
        || ChannelKey::parse(text.as_bytes()).is_ok()
        || has_secret_pem(text)
        || (text.split(|c: char| !c.is_ascii_hexdigit())).any(|digits| digits.len() >= HEX_DIGITS)
}

pub(crate) fn has_secret_pem(text: &str) -> bool {
    text.contains("PRIVATE KEY-----")
}

fn is_hex_key(text: &str) -> bool {
    text.len() == HEX_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn lowercase_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}
