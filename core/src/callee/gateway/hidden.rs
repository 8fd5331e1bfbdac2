//! Whether a lenient parser might find an A2A call in a body that we could not read. A gateway with
//! no card may serve any app, so it must let every other such body through.

use super::body::{self, folded};
use crate::sealed::InnerRequest;

/// As long as the longest word that we look for.
type Window = [u8; 16];

/// `word` is in lower case.
pub(super) fn may_hold_a_call(request: &InnerRequest, body: &[u8], word: &str) -> bool {
    let is_form = body::is_form(request);
    // Compressed bytes spell things only by chance, and a form's values are anyone's text. But
    // Starlette reads JSON whatever the headers say.
    let is_text = body::starts_like_json(body) || !(is_form || body::is_compressed(request));
    (is_form && is_in_form(body, word)) || (is_text && is_in_text(body, word))
}

fn is_in_form(form: &[u8], word: &str) -> bool {
    let (mut has_method, mut has_word) = (false, false);
    for (name, value) in form_urlencoded::parse(form) {
        let outermost = name.split(['[', ']']).find(|part| !part.is_empty());
        let is_method = outermost.is_some_and(|part| folded(part) == "method");
        has_method |= is_method;
        has_word |= folded(&name).contains(word) || (is_method && folded(&value).contains(word));
    }
    has_method && has_word
}

/// In any case, with any underscores or hyphens, and in UTF-16 or UTF-32 too.
fn is_in_text(text: &[u8], word: &str) -> bool {
    let (mut window, mut has_method, mut has_word) = (Window::default(), false, false);
    (text.iter().filter(|byte| !b"\0_-".contains(byte))).any(|byte| {
        window[0] = byte.to_ascii_lowercase();
        window.rotate_left(1);
        has_method |= window.ends_with(b"method");
        has_word |= window.ends_with(word.as_bytes());
        (has_method && has_word) || ends_in_needless_escape(&window)
    })
}

/// No encoder escapes these characters, and with them a name could be spelled in any way.
fn ends_in_needless_escape(window: &Window) -> bool {
    let [.., b'\\', b'u', b'0', b'0', high, low] = *window else {
        return false;
    };
    let character = hex::decode([high, low]).unwrap_or_default();
    matches!(character[..], [b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'\\'])
}
