//! Writing other people's text so that it stays text in a terminal or a log.

use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};
use serde_json::Value;

use crate::failure::{Failure, Result};

/// A caller chooses its record ID, and could make it a megabyte long.
const LONGEST_FIELD: usize = 200;

/// Nothing in the result can start a line, move the cursor or reverse the text.
pub(crate) fn escaped(text: &str) -> String {
    escaped_unless(text, is_printable)
}

/// Writes each character that is not plain as its escape in JSON.
pub(crate) fn escaped_unless(text: &str, is_plain: impl Fn(char) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            c if is_plain(c) => out.push(c),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            c => out.extend(
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .map(|unit| format!("\\u{unit:04x}")),
            ),
        }
    }
    out
}

pub(crate) fn is_printable(c: char) -> bool {
    let unprintable = GeneralCategoryGroup::Other.union(GeneralCategoryGroup::Separator);
    is_printable_ascii(c)
        || !unprintable.contains(CodePointMapData::<GeneralCategory>::new().get(c))
}

fn is_printable_ascii(c: char) -> bool {
    matches!(c, ' '..='~')
}

pub(crate) fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_FIELD) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

/// Quoted if it could pass for another field or another line.
pub(crate) fn word(text: &str) -> String {
    match text
        .chars()
        .all(|c| c.is_ascii_graphic() && !"\"=\\".contains(c))
    {
        true => text.into(),
        false => json(&text.into()),
    }
}

/// One line, in printable ASCII.
pub(crate) fn json(value: &Value) -> String {
    escaped_unless(&spaced_json(value), is_printable_ascii)
}

/// The same for an object whose members have an order.
pub(crate) fn json_object(members: &[(&str, Value)]) -> String {
    let object = spaced_object(members.iter().map(|(name, value)| (*name, value)));
    escaped_unless(&object, is_printable_ascii)
}

/// Over several lines, in printable ASCII.
pub(crate) fn indented_json(value: &Value) -> String {
    escaped_unless(&format!("{value:#}"), |c| {
        c == '\n' || is_printable_ascii(c)
    })
}

/// Reads what the core wrote, to write it in another way.
pub(crate) fn from_canonical(json: &str) -> Result<Value> {
    serde_json::from_str(json).map_err(Failure::invalid)
}

/// With a space after each comma and colon.
pub(super) fn spaced_json(value: &Value) -> String {
    match value {
        Value::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(spaced_json)).join(", ")
        ),
        Value::Object(members) => {
            spaced_object(members.iter().map(|(name, value)| (&**name, value)))
        }
        scalar => scalar.to_string(),
    }
}

fn spaced_object<'a>(members: impl Iterator<Item = (&'a str, &'a Value)>) -> String {
    let member = |(name, value)| format!("{}: {}", Value::from(name), spaced_json(value));
    format!("{{{}}}", Vec::from_iter(members.map(member)).join(", "))
}
