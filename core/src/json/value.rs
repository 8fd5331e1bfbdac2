//! Typed reading of canonical text, one level at a time.
//!
//! The canonicalizer has passed the text, so reading it is only a matter of finding where each
//! value ends. A general parser would check it all again, and copy what is only hashed.

use std::borrow::Cow;

use super::Field;
use super::string::{literal_run, unescape};
use crate::encoding;

/// One value in a canonical document.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a>(&'a str);

impl<'a> Value<'a> {
    pub(crate) fn of_canonical(text: &'a str) -> Self {
        Self(text)
    }

    pub(crate) fn text(self) -> &'a str {
        self.0
    }

    pub(crate) fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub(crate) fn is_true(self) -> bool {
        self.0 == "true"
    }

    pub(crate) fn boolean(self) -> Option<bool> {
        self.0.parse().ok()
    }

    pub(crate) fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub(crate) fn integer(self) -> Option<i64> {
        self.0.parse().ok()
    }

    pub(crate) fn unsigned(self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }

    /// A string as it stands between its quotes. Equal strings have equal canonical text, so
    /// this is enough to compare with a plain word or to decode hex.
    pub(crate) fn escaped(self) -> Option<&'a str> {
        self.0.strip_prefix('"')?.strip_suffix('"')
    }

    pub(crate) fn string(self) -> Option<Cow<'a, str>> {
        let mut rest = self.escaped()?;
        let mut text = String::new();
        loop {
            let (literal, escape) = rest.split_at(literal_run(rest.as_bytes()));
            match (text.is_empty(), escape.is_empty()) {
                (true, true) => return Some(Cow::Borrowed(literal)),
                (false, true) => return Some(Cow::Owned(text + literal)),
                (_, false) => text.push_str(literal),
            }
            let (character, length) = unescape(escape.as_bytes()).ok()?;
            text.push(character);
            rest = escape.get(length..)?;
        }
    }

    pub(crate) fn owned_string(self) -> Option<String> {
        self.string().map(Cow::into_owned)
    }

    pub(crate) fn non_empty_string(self) -> Option<String> {
        self.owned_string().filter(|text| !text.is_empty())
    }

    /// `Some(None)` for null, and otherwise what `read` makes of the value.
    pub(crate) fn nullable<T>(self, read: impl FnOnce(Self) -> Option<T>) -> Option<Option<T>> {
        if self.is_null() {
            Some(None)
        } else {
            read(self).map(Some)
        }
    }

    pub(crate) fn lowercase_hex<const N: usize>(self) -> Option<[u8; N]> {
        encoding::from_lowercase_hex(self.escaped()?)
    }

    pub(crate) fn elements(self) -> Option<impl Iterator<Item = Self>> {
        self.0.strip_prefix('[')?.strip_suffix(']').map(Items)
    }

    /// An object's members, ready to be written into another.
    pub(crate) fn members(self) -> Option<Vec<(&'a str, Field<'a>)>> {
        Some(
            self.entries()?
                .map(|(key, value)| (key, Field::Json(value.0)))
                .collect(),
        )
    }

    /// An object's members, their keys still escaped.
    pub(crate) fn entries(self) -> Option<impl Iterator<Item = (&'a str, Self)>> {
        let mut items = Items(self.0.strip_prefix('{')?.strip_suffix('}')?);
        Some(std::iter::from_fn(move || {
            Some((items.next()?.escaped()?, items.next()?))
        }))
    }

    /// Reads no further than that member.
    pub(crate) fn member(self, name: &str) -> Option<Self> {
        let (_, value) = self.entries()?.find(|(key, _)| *key == name)?;
        Some(value)
    }

    /// Writes this object again, with one member set.
    pub(crate) fn with_member(self, name: &str, field: Field<'_>) -> String {
        let mut members = self.members().unwrap_or_default();
        members.retain(|(key, _)| *key != name);
        super::object_with(&members, &[(name, Some(field))])
    }
}

/// What stands between a container's brackets: its elements, or its keys and values in turn.
struct Items<'a>(&'a str);

impl<'a> Iterator for Items<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Value<'a>> {
        let bytes = self.0.as_bytes();
        let (mut end, mut depth) = (0, 0_usize);
        while let Some(byte) = bytes.get(end) {
            match byte {
                b',' | b':' if depth == 0 => break,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.checked_sub(1)?,
                b'"' => end = closing_quote(bytes, end + 1)?,
                _ => {}
            }
            end += 1;
        }
        let (item, rest) = self.0.split_at_checked(end)?;
        self.0 = rest.get(1..).unwrap_or_default();
        (!item.is_empty()).then_some(Value(item))
    }
}

/// Where the string that `at` lies in ends.
fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += literal_run(bytes.get(at..)?);
        if *bytes.get(at)? == b'"' {
            return Some(at);
        }
        // A backslash, and a byte that cannot close the string.
        at += 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AWKWARD: [&str; 9] = [
        r#""""#,
        r#""\\""#,
        r#""\\\",:]}é\u0001\n""#,
        r#"[[],{"]":"["},1]"#,
        r#"{"\":":{"a":[",",null]}}"#,
        "[]",
        "{}",
        "-1",
        "true",
    ];

    #[test]
    fn each_item_is_found_whole() {
        let array = format!("[{}]", AWKWARD.join(","));
        let found: Vec<_> = Value(&array).elements().unwrap().map(Value::text).collect();
        assert_eq!(found, AWKWARD);
        assert_eq!(Value("[]").elements().unwrap().count(), 0);

        for item in AWKWARD {
            let object = format!(r#"{{"\":":{item},"z":{item}}}"#);
            let entries = Value(&object).entries().unwrap();
            let found: Vec<_> = entries.map(|(key, value)| (key, value.text())).collect();
            assert_eq!(found, [(r#"\":"#, item), ("z", item)]);
        }
    }

    #[test]
    fn strings_read_as_another_parser_reads_them() {
        for item in AWKWARD {
            let expected = serde_json::from_str::<String>(item).ok();
            assert_eq!(Value(item).owned_string(), expected);
        }
    }
}
