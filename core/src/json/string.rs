//! What RFC 8785 says about strings: which bytes are escaped, how, and how keys are ordered.

use std::cmp::Ordering;

use super::JsonFault;

/// The length of the run at the start of `bytes` that holds no quote, backslash or control.
#[inline]
pub(super) fn literal_run(bytes: &[u8]) -> usize {
    // Eight bytes at a time. Unlike a call into a SIMD search, this also pays off on short keys
    // and in WebAssembly.
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let special =
            below(word, b' ') | below(word ^ splat(b'"'), 1) | below(word ^ splat(b'\\'), 1);
        if special != 0 {
            return index * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    let literal = |byte: &&u8| !matches!(byte, ..b' ' | b'"' | b'\\');
    words.len() * 8 + tail.iter().take_while(literal).count()
}

const fn splat(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// Sets the high bit of the first byte below `limit`, and of no earlier one.
const fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(splat(limit)) & !word & splat(0x80)
}

/// Decodes the escape that `text` starts with, and returns its character and its length.
pub(super) fn unescape(text: &[u8]) -> Result<(char, usize), JsonFault> {
    let character = match text.get(1) {
        Some(b'b') => '\u{8}',
        Some(b't') => '\t',
        Some(b'n') => '\n',
        Some(b'f') => '\u{c}',
        Some(b'r') => '\r',
        Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
        _ => return unescape_code_units(text),
    };
    Ok((character, 2))
}

fn unescape_code_units(text: &[u8]) -> Result<(char, usize), JsonFault> {
    let first = code_unit(text).ok_or(JsonFault::Syntax)?;
    let second = std::iter::once_with(|| code_unit(&text[6..])).flatten();
    match char::decode_utf16([first].into_iter().chain(second)).next() {
        Some(Ok(character)) => Ok((character, 6 * character.len_utf16())),
        _ => Err(JsonFault::LoneSurrogate),
    }
}

fn code_unit(text: &[u8]) -> Option<u16> {
    let mut unit = [0; 2];
    hex::decode_to_slice(text.strip_prefix(b"\\u")?.get(..4)?, &mut unit).ok()?;
    Some(u16::from_be_bytes(unit))
}

/// Appends a character as it stands inside a canonical string.
pub(super) fn push_escaped(out: &mut String, character: char) {
    match character {
        '\u{8}' => out.push_str("\\b"),
        '\t' => out.push_str("\\t"),
        '\n' => out.push_str("\\n"),
        '\u{c}' => out.push_str("\\f"),
        '\r' => out.push_str("\\r"),
        '"' => out.push_str("\\\""),
        '\\' => out.push_str("\\\\"),
        ..' ' => {
            out.push_str("\\u00");
            crate::encoding::push_hex(out, &[character as u8]);
        }
        _ => out.push(character),
    }
}

/// Orders two keys, each as it stands between the quotes of a canonical string, by UTF-16 code
/// unit.
#[inline]
pub(super) fn compare_keys(left: &[u8], right: &[u8]) -> Ordering {
    // Most keys differ before any escape, and in ASCII, where a byte is its own weight.
    let is_plain = |byte: u8| byte.is_ascii() && byte != b'\\';
    for (index, (&l, &r)) in left.iter().zip(right).enumerate() {
        if !is_plain(l) || !is_plain(r) {
            return compare_weights(&left[index..], &right[index..]);
        }
        if l != r {
            return l.cmp(&r);
        }
    }
    left.len().cmp(&right.len())
}

#[inline(never)]
fn compare_weights(left: &[u8], right: &[u8]) -> Ordering {
    sort_weights(left).cmp(sort_weights(right))
}

fn sort_weights(mut key: &[u8]) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let (weight, length) = match *key.first()? {
            // Canonical text escapes only ASCII.
            b'\\' => unescape(key)
                .map(|(ascii, length)| (ascii as u8, length))
                .ok()?,
            // UTF-8 and UTF-16 order differ in one place: U+E000..=U+FFFF, which these bytes
            // lead, come after the surrogate pairs, which 0xF0..=0xF4 lead.
            lead @ (0xEE | 0xEF) => (lead + 0x10, 1),
            byte => (byte, 1),
        };
        key = &key[length..];
        Some(weight)
    })
}
