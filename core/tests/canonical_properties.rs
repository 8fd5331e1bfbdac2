//! Properties of the canonicalizer, against a slow model that builds a tree.

#![allow(clippy::unwrap_used)]

use std::borrow::Cow;

use ca2a_response::{JsonFault, canonicalize};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;

mod model;

const SAFE: i64 = (1 << 53) - 1;

/// Mostly drawn from a few characters, so that keys often share a prefix. They cover each range
/// that is escaped or sorted in its own way.
fn text() -> impl Strategy<Value = String> {
    let edge_cases = "a!\"\\/\0\u{8}\n\u{1f} \u{7f}é\u{d7ff}\u{e000}\u{ffff}\u{10000}\u{10ffff}";
    let edge_cases = proptest::sample::select(edge_cases.chars().collect::<Vec<_>>());
    let character = prop_oneof![4 => edge_cases, 1 => any::<char>()];
    prop_oneof![3 => vec(character.clone(), 0..3), 1 => vec(character, 0..30)]
        .prop_map(String::from_iter)
}

fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        prop_oneof![-1..=1i64, -SAFE..=SAFE].prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 48, 6, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            btree_map(text(), inner, 0..6).prop_map(Value::from_iter),
        ]
    })
}

/// Writes a value in one of the many ways that JSON allows.
#[derive(Clone, Debug)]
struct Speller(Vec<u8>);

fn speller() -> impl Strategy<Value = Speller> {
    vec(any::<u8>(), 1..64).prop_map(Speller)
}

impl Speller {
    fn choose(&mut self, options: usize) -> usize {
        self.0.rotate_left(1);
        usize::from(self.0[0]) % options
    }

    fn spell(&mut self, value: &Value) -> String {
        let token = match value {
            Value::Array(elements) => {
                let elements: Vec<_> = elements.iter().map(|e| self.spell(e)).collect();
                format!("[{}{}]", elements.join(","), self.space())
            }
            Value::Object(members) => self.object(members.iter()),
            Value::String(text) => self.string(text),
            zero if zero == 0 && self.choose(2) == 1 => "-0".into(),
            scalar => scalar.to_string(),
        };
        format!("{}{token}{}", self.space(), self.space())
    }

    fn object<'a>(&mut self, members: impl Iterator<Item = (&'a String, &'a Value)>) -> String {
        let mut spelt = Vec::new();
        for (key, value) in members {
            let member = [self.spell(&key.as_str().into()), self.spell(value)].join(":");
            spelt.insert(self.choose(spelt.len() + 1), member);
        }
        format!("{{{}{}}}", spelt.join(","), self.space())
    }

    fn string(&mut self, text: &str) -> String {
        let mut spelt = String::new();
        for character in text.chars() {
            let buffer = &mut [0; 2];
            let units = character.encode_utf16(buffer).iter();
            match self.choose(6) {
                0 => spelt.extend(units.map(|unit| format!("\\u{unit:04x}"))),
                1 => spelt.extend(units.map(|unit| format!("\\u{unit:04X}"))),
                2 if character == '/' => spelt.push_str("\\/"),
                _ => {
                    let quoted = Value::from(character.to_string()).to_string();
                    spelt.push_str(&quoted[1..quoted.len() - 1]);
                }
            }
        }
        format!("\"{spelt}\"")
    }

    fn space(&mut self) -> &'static str {
        ["", "", "", "", "", " ", "\t", "\r\n"][self.choose(8)]
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_spelling_of_a_value_has_one_canonical_form(value in value(), mut speller in speller()) {
        let spelt = speller.spell(&value);
        prop_assert_eq!(canonicalize(spelt.as_bytes()).unwrap(), model::canonical(&value));
    }

    #[test]
    fn canonical_text_comes_back_without_a_copy(value in value()) {
        let canonical = model::canonical(&value);
        let again = canonicalize(canonical.as_bytes()).unwrap();
        prop_assert_eq!(&again, &canonical);
        // Text with a `\u00xx` escape may be copied. All other text is borrowed.
        prop_assert!(canonical.contains("\\u") || matches!(again, Cow::Borrowed(_)));
    }

    #[test]
    fn a_key_given_twice_is_refused_however_it_is_spelt(
        members in btree_map(text(), value(), 1..5),
        repeated in any::<Index>(),
        mut speller in speller(),
    ) {
        let repeated = members.iter().nth(repeated.index(members.len()));
        let spelt = speller.object(members.iter().chain(repeated));
        prop_assert_eq!(canonicalize(spelt.as_bytes()).unwrap_err().reason(), JsonFault::DuplicateKey);
    }

    #[test]
    fn a_truncated_document_is_refused(value in value(), cut in any::<Index>()) {
        let whole = format!("[{}]", model::canonical(&value)).into_bytes();
        prop_assert!(canonicalize(&whole[..cut.index(whole.len())]).is_err());
    }

    #[test]
    fn damaged_text_is_read_as_another_parser_reads_it(
        value in value(),
        mut speller in speller(),
        at in any::<Index>(),
        byte in prop_oneof![any::<u8>(), proptest::sample::select(&b"{}[],:\"\\-0.eu "[..])],
    ) {
        let mut raw = speller.spell(&value).into_bytes();
        *at.get_mut(&mut raw) = byte;
        model::compare(&raw);
    }
}
