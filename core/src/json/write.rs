//! Writing canonical text.

use super::string::{compare_keys, literal_run, push_escaped};
use crate::encoding;

/// A value to write.
#[derive(Clone, Copy)]
pub(crate) enum Field<'a> {
    Null,
    Integer(u64),
    Text(&'a str),
    Hex(&'a [u8]),
    Strings(&'a [String]),
    /// Text that is canonical JSON already.
    Json(&'a str),
}

impl<'a> Field<'a> {
    pub(crate) fn text_or_null(text: Option<&'a str>) -> Self {
        text.map_or(Self::Null, Self::Text)
    }

    pub(crate) fn json_or_null(json: Option<&'a str>) -> Self {
        json.map_or(Self::Null, Self::Json)
    }

    pub(crate) fn hex_or_null(bytes: Option<&'a [u8; 32]>) -> Self {
        bytes.map_or(Self::Null, |bytes| Self::Hex(bytes))
    }

    /// Enough room for most values, so that a large one is not copied twice.
    fn size_hint(self) -> usize {
        match self {
            Self::Text(text) | Self::Json(text) => text.len() + 2,
            Self::Hex(bytes) => bytes.len() * 2 + 2,
            Self::Null | Self::Integer(_) | Self::Strings(_) => 32,
        }
    }

    fn push_to(self, out: &mut String) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Integer(integer) => out.push_str(&integer.to_string()),
            Self::Text(text) => push_string(out, text),
            Self::Hex(bytes) => {
                out.push('"');
                encoding::push_hex(out, bytes);
                out.push('"');
            }
            Self::Strings(texts) => out.push_str(&array(texts.iter().map(|text| quoted(text)))),
            Self::Json(json) => out.push_str(json),
        }
    }
}

/// Writes an object. The keys are distinct, already escaped, and in any order.
pub(crate) fn object(members: &[(&str, Field<'_>)]) -> String {
    object_with(members, &[])
}

/// Writes an object that has `members`, and those of `optional` that are present.
pub(crate) fn object_with(
    members: &[(&str, Field<'_>)],
    optional: &[(&str, Option<Field<'_>>)],
) -> String {
    let present = optional
        .iter()
        .filter_map(|(key, field)| Some((*key, (*field)?)));
    let mut sorted: Vec<_> = members.iter().copied().chain(present).collect();
    sorted.sort_unstable_by(|(a, _), (b, _)| compare_keys(a.as_bytes(), b.as_bytes()));

    let size = |(key, field): &(&str, Field<'_>)| key.len() + field.size_hint() + 4;
    let mut out = String::with_capacity(sorted.iter().map(size).sum::<usize>() + 2);
    out.push('{');
    for (index, (key, field)) in sorted.into_iter().enumerate() {
        out.push_str(if index == 0 { "\"" } else { ",\"" });
        out.push_str(key);
        out.push_str("\":");
        field.push_to(&mut out);
    }
    out.push('}');
    out
}

/// Writes an array of canonical values.
pub(crate) fn array(elements: impl Iterator<Item = String>) -> String {
    let mut out = String::from('[');
    for (index, element) in elements.enumerate() {
        if index > 0 {
            out.push(',');
        }
        out.push_str(&element);
    }
    out + "]"
}

/// Writes a string. Messages use this too, to keep other people's text on one line.
pub(crate) fn quoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    push_string(&mut out, text);
    out
}

pub(crate) fn push_string(out: &mut String, mut text: &str) {
    out.push('"');
    loop {
        let (literal, rest) = text.split_at(literal_run(text.as_bytes()));
        out.push_str(literal);
        let mut rest = rest.chars();
        let Some(special) = rest.next() else { break };
        push_escaped(out, special);
        text = rest.as_str();
    }
    out.push('"');
}
