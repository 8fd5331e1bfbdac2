//! HTTP headers, between the `http` crate's form and the core's, where each character of a value
//! stands for one byte, as in Latin-1.

use http::{HeaderMap, HeaderName, HeaderValue};

/// The core's form of these headers. Their names are in lower case.
pub fn headers_from_http(headers: &HeaderMap) -> Vec<(String, String)> {
    let text = |value: &HeaderValue| value.as_bytes().iter().copied().map(char::from).collect();
    (headers.iter())
        .map(|(name, value)| (name.as_str().into(), text(value)))
        .collect()
}

/// `None` if HTTP cannot carry them, as when a value has a control character.
pub fn headers_to_http(headers: Vec<(String, String)>) -> Option<HeaderMap> {
    let mut map = HeaderMap::try_with_capacity(headers.len()).ok()?;
    for (name, value) in headers {
        let bytes: Vec<u8> = match value.is_ascii() {
            true => value.into_bytes(),
            false => (value.chars().map(|c| c.try_into().ok())).collect::<Option<_>>()?,
        };
        let (name, value) = (HeaderName::try_from(name), HeaderValue::try_from(bytes));
        map.try_append(name.ok()?, value.ok()?).ok()?;
    }
    Some(map)
}
