//! Changing some values in a target's query, and leaving the rest as it was written.

use super::body::folded;

/// `change` gets each parameter's [`folded`] name and its value as it was written, and returns
/// another value or `None`.
pub(super) fn rewrite(
    target: &str,
    mut change: impl FnMut(&str, &str) -> Option<String>,
) -> String {
    let Some((path, query)) = target.split_once('?') else {
        return target.into();
    };
    let parameters = query.split('&').map(|parameter| {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        match change(&folded(&decoded(name)), value) {
            Some(value) => format!("{name}={value}"),
            None => parameter.into(),
        }
    });
    format!("{path}?{}", Vec::from_iter(parameters).join("&"))
}

pub(super) fn decoded(text: &str) -> String {
    let text = text.replace('+', " ");
    (percent_encoding::percent_decode_str(&text).decode_utf8_lossy()).into_owned()
}
