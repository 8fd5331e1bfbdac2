//! Typed reading of canonical text, one level at a time.
//!
//! serde_json only ever sees text that the canonicalizer has passed, so its own leniency cannot
//! show. Its errors quote their input and are dropped here.

use std::borrow::Cow;
use std::fmt;

use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Field;
use crate::encoding;

/// One value in a canonical document.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a>(&'a str);

/// The members of an object that a reader asked for, in the order of the names.
pub(crate) struct Picked<'a, const N: usize> {
    pub(crate) values: [Option<Value<'a>>; N],
    pub(crate) has_others: bool,
}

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
        match self.escaped()? {
            plain if !plain.as_bytes().contains(&b'\\') => Some(Cow::Borrowed(plain)),
            _ => serde_json::from_str(self.0).ok().map(Cow::Owned),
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
        let elements: Vec<&RawValue> = serde_json::from_str(self.0).ok()?;
        Some(elements.into_iter().map(|element| Self(element.get())))
    }

    /// An object's members, ready to be written into another.
    pub(crate) fn members(self) -> Option<Vec<(&'a str, Field<'a>)>> {
        let mut members = Vec::new();
        self.each_member(&mut |key, value| members.push((key, Field::Json(value.0))))?;
        Some(members)
    }

    /// Hands each member of an object to `visit`, its key still escaped.
    fn each_member(self, visit: &mut dyn FnMut(&'a str, Self)) -> Option<()> {
        serde_json::Deserializer::from_str(self.0)
            .deserialize_map(Members(visit))
            .ok()
    }

    pub(crate) fn pick<const N: usize>(self, names: [&str; N]) -> Option<Picked<'a, N>> {
        let mut values = [None; N];
        let has_others = self.pick_into(&names, &mut values)?;
        Some(Picked { values, has_others })
    }

    /// The named members of an object, whatever else it holds.
    pub(crate) fn get<const N: usize>(self, names: [&str; N]) -> Option<[Option<Self>; N]> {
        Some(self.pick(names)?.values)
    }

    pub(crate) fn member(self, name: &str) -> Option<Self> {
        let [value] = self.get([name])?;
        value
    }

    /// The members of an object that has these and no others.
    pub(crate) fn exactly<const N: usize>(self, names: [&str; N]) -> Option<[Self; N]> {
        let Picked { values, has_others } = self.pick(names)?;
        (!has_others && values.iter().all(Option::is_some))
            .then(|| values.map(|value| value.unwrap_or(Self("null"))))
    }

    // Not generic, so that it is compiled once.
    fn pick_into(self, names: &[&str], values: &mut [Option<Self>]) -> Option<bool> {
        let mut has_others = false;
        self.each_member(
            &mut |key, value| match names.iter().position(|name| *name == key) {
                Some(index) => values[index] = Some(value),
                None => has_others = true,
            },
        )?;
        Some(has_others)
    }
}

struct Members<'f, 'a>(&'f mut dyn FnMut(&'a str, Value<'a>));

impl<'a> Visitor<'a> for Members<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let key = Value(key.get()).escaped().unwrap_or_default();
            self.0(key, Value(value.get()));
        }
        Ok(())
    }
}
