//! Reading a request's body as the app's JSON parser will, or saying why that cannot be known.
//!
//! The body is the app's JSON, with floats and of any size, so it is scanned and never held as a
//! tree.

use std::fmt;

use serde::de::{Deserializer as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::encoding::without_bom;
use crate::sealed::InnerRequest;

/// What lets a request be read in two ways, as the end of "takes no request with".
pub(crate) type Ambiguity = &'static str;

pub(super) const COMPRESSED: Ambiguity = "a compressed body";
pub(super) const NOT_UTF8: Ambiguity = "a body that is not in UTF-8";
const MALFORMED: Ambiguity = "a body that only a lenient parser would read as JSON";

/// Shows `visit` each object that the body sends as JSON: one, or a batch. If the body is ambiguous,
/// the members before its flaw are still shown.
pub(super) fn each_call<'a>(
    request: &InnerRequest,
    body: &'a [u8],
    visit: impl FnMut(&'a str) -> Result<(), Ambiguity>,
) -> Result<(), Ambiguity> {
    let json = json(request, body);
    let text = json.unwrap_or_else(|_| str::from_utf8(without_bom(body).trim_ascii()).ok());
    let visited = each_object(text.unwrap_or_default(), visit);
    json.and(visited)
}

/// The body as JSON that all parsers read alike, or `None` if no parser would take it for JSON.
fn json<'a>(request: &InnerRequest, body: &'a [u8]) -> Result<Option<&'a str>, Ambiguity> {
    if body.is_empty() {
        return Ok(None);
    }
    check_encoding(request, body)?;
    // Express's parser of forms makes nested objects, just as its parser of JSON does.
    if is_form(request) && form_urlencoded::parse(body).any(|(name, _)| is_nested(&name)) {
        return Err("a form that spells out a JSON message");
    }
    match serde_json::from_slice::<&RawValue>(without_bom(body)) {
        // JavaScript's A2A SDK would parse the string as JSON once more.
        Ok(json) if json.get().starts_with('"') => Err("a body that is one JSON string"),
        Ok(json) => Ok(Some(json.get())),
        Err(_) if declares(request, "json") || starts_like_json(body) => Err(MALFORMED),
        Err(_) => Ok(None),
    }
}

pub(super) fn is_form(request: &InnerRequest) -> bool {
    declares(request, "urlencoded")
}

pub(super) fn declares(request: &InnerRequest, word: &str) -> bool {
    (request.values("content-type")).any(|kind| kind.contains(word))
}

/// Refuses a body whose bytes are not the text that the app will read.
pub(super) fn check_encoding(request: &InnerRequest, body: &[u8]) -> Result<(), Ambiguity> {
    // Python's parser finds UTF-16 and UTF-32 by these zeros, whatever the headers say.
    let is_wide_json = starts_like_json(body) && body.iter().take(4).any(|byte| *byte == 0);
    if is_compressed(request) {
        Err(COMPRESSED)
    } else if is_wide_json || declares_other_charset(request) {
        Err(NOT_UTF8)
    } else {
        Ok(())
    }
}

pub(super) fn is_compressed(request: &InnerRequest) -> bool {
    (request.values("content-encoding")).any(|coding| coding.trim() != "identity")
}

pub(super) fn declares_other_charset(request: &InnerRequest) -> bool {
    const LIKE_ASCII: [&str; 4] = ["utf-8", "utf8", "us-ascii", "iso-8859-1"];
    request.values("content-type").any(|content_type| {
        let mut parameters = content_type
            .split(';')
            .filter_map(|part| part.split_once('='));
        parameters.any(|(name, value)| {
            name.trim() == "charset" && !LIKE_ASCII.contains(&value.trim().trim_matches('"'))
        })
    })
}

pub(super) fn starts_like_json(body: &[u8]) -> bool {
    const SPACES_AND_BYTE_ORDER_MARKS: &[u8] = b"\0\t\n\r \xef\xbb\xbf\xfe\xff";
    let mut rest = (body.iter()).skip_while(|byte| SPACES_AND_BYTE_ORDER_MARKS.contains(byte));
    matches!(rest.next(), Some(b'{' | b'['))
}

/// Whether a lenient parser might find a call in this body. Other uploads may be as malformed as
/// they like.
pub(super) fn may_name_a_method(request: &InnerRequest, body: &[u8]) -> bool {
    let is_name = |text: &[u8]| match text {
        [b'\\', b'u', b'0', b'0', b'4'..=b'7', ..] => true,
        [name @ .., b'"' | b'\'' | b'\\'] => name.eq_ignore_ascii_case(b"method"),
        _ => false,
    };
    body.windows("method".len() + 1).any(is_name)
        || (is_form(request)
            && form_urlencoded::parse(body).any(|(name, _)| folded(&name) == "method"))
}

fn is_nested(field: &str) -> bool {
    let name = folded(field);
    field.contains(['[', '.'])
        && ["params", "message", "request", "configuration"]
            .iter()
            .any(|outer| name.starts_with(outer))
}

/// A name without what some parser ignores: Go's takes any case, and Protocol Buffers' takes
/// `context_id` for `contextId`.
pub(crate) fn folded(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    (letters.flat_map(char::to_uppercase))
        .flat_map(char::to_lowercase)
        .collect()
}

/// Shows `visit` the object that `json` is, or each object in the array that it is.
pub(super) fn each_object<'a>(
    json: &'a str,
    mut visit: impl FnMut(&'a str) -> Result<(), Ambiguity>,
) -> Result<(), Ambiguity> {
    let mut if_object = |json: &'a str| match json.starts_with('{') {
        true => visit(json),
        false => Ok(()),
    };
    match json.starts_with('[') {
        true => each_child(json, |_, element| if_object(element)),
        false => if_object(json),
    }
}

/// Shows `visit` the [`folded`] name and the text of each member or element. A repeated name is
/// shown each time, since parsers differ in which one they keep.
pub(crate) fn each_child<'a>(
    json: &'a str,
    mut visit: impl FnMut(&str, &'a str) -> Result<(), Ambiguity>,
) -> Result<(), Ambiguity> {
    each_child_as_named(json, |name, value| visit(&folded(name), value))
}

pub(super) fn each_child_as_named<'a>(
    json: &'a str,
    mut visit: impl FnMut(&str, &'a str) -> Result<(), Ambiguity>,
) -> Result<(), Ambiguity> {
    let mut result = Ok(());
    let children = Children(|name: &str, value| result = result.and_then(|()| visit(name, value)));
    let parsed = serde_json::Deserializer::from_str(json).deserialize_any(children);
    parsed.map_err(|_| MALFORMED).and(result)
}

struct Children<F>(F);

impl<'de, F: FnMut(&str, &'de str)> Visitor<'de> for Children<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((name, value)) = members.next_entry::<String, &RawValue>()? {
            (self.0)(&name, value.get());
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        while let Some(value) = elements.next_element::<&RawValue>()? {
            (self.0)("", value.get());
        }
        Ok(())
    }
}
