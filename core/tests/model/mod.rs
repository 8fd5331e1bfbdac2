//! RFC 8785 the slow and obvious way, on serde_json's tree. The JSON fuzz target uses it too.

use ca2a_response::{JsonFault, canonicalize};
use serde_json::Value;

pub fn canonical(value: &Value) -> String {
    match value {
        Value::Array(elements) => {
            let elements: Vec<_> = elements.iter().map(canonical).collect();
            format!("[{}]", elements.join(","))
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            let members: Vec<_> = (members.into_iter())
                .map(|(key, value)| format!("{}:{}", Value::from(key.as_str()), canonical(value)))
                .collect();
            format!("{{{}}}", members.join(","))
        }
        // serde_json reads `-0` as a float.
        zero if zero.as_f64() == Some(0.0) => "0".into(),
        scalar => scalar.to_string(),
    }
}

/// Panics unless the canonicalizer and the model agree, as far as the model can tell.
pub fn compare(raw: &[u8]) {
    use JsonFault::{InvalidUtf8, LoneSurrogate, Syntax};

    let model = serde_json::from_slice::<Value>(raw);
    match canonicalize(raw).map_err(|error| error.reason()) {
        Ok(text) => {
            assert_eq!(text, canonical(&model.unwrap()));
            assert_eq!(canonicalize(text.as_bytes()).unwrap(), text);
            assert!(text.len() <= raw.len());
        }
        Err(Syntax | InvalidUtf8 | LoneSurrogate) => assert!(model.is_err()),
        Err(_) => {}
    }
}
