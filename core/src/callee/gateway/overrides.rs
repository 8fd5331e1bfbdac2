//! Finding a request's wish to be routed as another method, which many frameworks grant.

use super::body::{self, each_child_as_named};
use crate::encoding::without_bom;
use crate::sealed::InnerRequest;
use crate::sealed::http::as_servers_read;

const HEADERS: [&str; 3] = [
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

pub(super) fn is_in_headers(request: &InnerRequest) -> bool {
    (request.headers.iter()).any(|(name, _)| HEADERS.contains(&&*as_servers_read(name)))
}

/// Whether the query or the body has a field `_method`.
pub(super) fn is_in_fields(request: &InnerRequest, body: &[u8]) -> bool {
    let query = request.split_target().1.trim_start_matches('?');
    // Rails takes a body of no type for a form.
    let has_no_type = (request.values("content-type")).all(|kind| kind.trim().is_empty());
    is_in_form(query.as_bytes())
        || ((has_no_type || body::is_form(request)) && is_in_form(body))
        || (body::declares(request, "multipart/") && is_in_parts(body))
        || (body::declares(request, "json") && is_in_json(body))
}

fn is_in_form(form: &[u8]) -> bool {
    form_urlencoded::parse(form).any(|(name, _)| is_override(name.as_bytes()))
}

/// Parsers differ in how they split a body and read a part's name. So this looks at each line that
/// could be a part's header, and takes a name in any encoding for an override.
fn is_in_parts(body: &[u8]) -> bool {
    let (mut in_headers, mut needs_crlf, mut after_crlf) = (false, false, false);
    body.split(|byte| *byte == b'\n').any(|line| {
        // Where Rack sees a boundary, it reads on past a blank line that has no carriage returns.
        let ends_headers = match needs_crlf {
            true => after_crlf && line == b"\r",
            false => matches!(line, b"" | b"\r"),
        };
        after_crlf = line.ends_with(b"\r");
        let is_boundary = line.starts_with(b"--");
        in_headers = is_boundary || (in_headers && !ends_headers);
        needs_crlf = in_headers && (needs_crlf || (is_boundary && after_crlf));
        in_headers && line.split(|byte| b";:".contains(byte)).any(names_override)
    })
}

fn names_override(parameter: &[u8]) -> bool {
    match parameter.trim_ascii().split_at_checked("name".len()) {
        Some((key, rest)) if key.eq_ignore_ascii_case(b"name") => match rest.trim_ascii() {
            [b'=', name @ ..] => is_override(name),
            encoded => encoded.starts_with(b"*"),
        },
        // Rails names a part by its `Content-ID`, if it has no other name.
        _ => is_override(parameter),
    }
}

/// Laravel takes a JSON object's members for fields.
fn is_in_json(body: &[u8]) -> bool {
    let json = str::from_utf8(without_bom(body)).unwrap_or_default();
    let mut is_found = false;
    // The members before a flaw count, and the flaw itself is for others to judge.
    let _ = each_child_as_named(json, |name, _| {
        is_found |= is_override(name.as_bytes());
        Ok(())
    });
    is_found
}

/// Parsers strip quotes, escapes and brackets, and end a name at a quote, a space or a zero. PHP
/// reads a dot as an underscore.
fn is_override(name: &[u8]) -> bool {
    let is_around = |byte: &u8| b"\0 \t\r\"',[]".contains(byte);
    (name.iter().copied().filter(|byte| *byte != b'\\'))
        .skip_while(is_around)
        .take_while(|byte| !is_around(byte))
        .map(|byte| match byte {
            b'.' => b'_',
            _ => byte.to_ascii_lowercase(),
        })
        .eq(*b"_method")
}
