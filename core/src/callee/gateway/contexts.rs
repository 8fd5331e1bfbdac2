//! Giving each user its own A2A conversations.
//!
//! No SDK checks who owns a `contextId`. So on its way in, each one gets a prefix that stands for
//! the user, and on its way out it loses it. The prefix depends on no secret, so conversations
//! outlast a restart. A UUID is shortened to make room for it, because the Python SDK's database
//! has 36 characters for the whole.

use memchr::memmem;
use zeroize::Zeroizing;

use super::a2a::Context;
use super::body::Ambiguity;
use super::query;
use crate::keys::VerifyingKey;
use crate::sealed::InnerRequest;
use crate::{crypto, encoding, json};

/// These have 84 bits, so a key with another user's prefix takes as many tries to find.
const PREFIX_CHARACTERS: usize = 14;
const SHORT_UUID_CHARACTERS: usize = 22;
/// From the quote before a member's name to the end of a shortened UUID, with room for spaces.
const MEMBER_BYTES: usize = 64;

/// One user's context IDs, in one request and its response.
pub(super) struct Contexts {
    prefix: String,
    /// The end of the response so far, where a member may be cut in two.
    held: Vec<u8>,
}

impl Contexts {
    pub(super) fn of(user: VerifyingKey) -> Self {
        let digest = crypto::sha256(&[&b"ca2a-response/a2a-context/v1\0"[..], &user.0].concat());
        let mut prefix = encoding::to_base64url(&digest);
        prefix.truncate(PREFIX_CHARACTERS);
        let held = Vec::new();
        Self { prefix, held }
    }

    /// The ID that the agent sees in place of the user's own.
    fn scoped(&self, id: &str) -> String {
        // The user may have read it in a push notification.
        if id.starts_with(&self.prefix) {
            return id.into();
        }
        match encoding::from_lowercase_hex(&id.replace('-', "")) {
            Some(bytes) if uuid(bytes) == id => {
                format!("{}{}", self.prefix, encoding::to_base64url(&bytes))
            }
            _ => format!("{}.{id}", self.prefix),
        }
    }

    pub(super) fn scope_head(&self, request: &mut InnerRequest) {
        request.target = query::rewrite(&request.target, |name, value| {
            (name == "contextid" && !value.is_empty()).then(|| {
                let id = self.scoped(&query::decoded(value));
                form_urlencoded::byte_serialize(id.as_bytes()).collect()
            })
        });
        // The IDs in a compressed response could not be restored.
        for (name, value) in &mut request.headers {
            if name == "accept-encoding" {
                *value = "identity".into();
            }
        }
    }

    /// `random` names a conversation that a message starts. If the agent chose that name, it would
    /// have no prefix, and nobody could continue it.
    pub(super) fn scope_body(
        &self,
        body: &[u8],
        contexts: &[Context<'_>],
        random: [u8; 16],
    ) -> Result<Zeroizing<Vec<u8>>, Ambiguity> {
        let quoted = |id: &str| json::quoted(&self.scoped(id));
        let mut edits = Vec::new();
        for (index, context) in (0..).zip(contexts) {
            let fresh = || quoted(&uuid(version_4(u128::from_le_bytes(random) ^ index)));
            let (old, new) = match *context {
                Context::Named(value) => {
                    // JavaScript would take `["x"]` for `"x"`.
                    let id: String = serde_json::from_str(value)
                        .map_err(|_| "a context ID that is not a string")?;
                    (value, quoted(&id))
                }
                Context::Blank(value) => (value, fresh()),
                Context::Absent(place) => (place, format!(r#""contextId":{},"#, fresh())),
            };
            let start = old.as_ptr().addr() - body.as_ptr().addr();
            edits.push((start..start + old.len(), new));
        }
        edits.sort_unstable_by_key(|(old, _)| old.start);

        // A vector that grew would leave copies of the body unwiped.
        let added: usize = edits.iter().map(|(_, new)| new.len()).sum();
        let mut scoped = Zeroizing::new(Vec::with_capacity(body.len() + added));
        let mut copied = 0;
        for (old, new) in edits {
            scoped.extend(&body[copied..old.start]);
            scoped.extend(new.as_bytes());
            copied = old.end;
        }
        scoped.extend(&body[copied..]);
        Ok(scoped)
    }

    /// The next bytes of a response in JSON, or in events of JSON, with the user's own IDs.
    pub(super) fn restore(&mut self, piece: &[u8]) -> Vec<u8> {
        let text = [&self.held, piece].concat();
        let mut restored = Vec::with_capacity(text.len());
        let mut copied = 0;
        for start in memmem::find_iter(&text, &self.prefix) {
            let rest = &text[start + PREFIX_CHARACTERS..];
            if start >= copied
                && opens_context_id(&text[..start])
                && let Some((used, id)) = unscoped(rest)
            {
                restored.extend(&text[copied..start]);
                restored.extend(id.as_bytes());
                copied = start + PREFIX_CHARACTERS + used;
            }
        }
        restored.extend(&text[copied..]);

        // No member spans these two, and each event and each JSON object ends in one of them.
        let end = restored.iter().rev().take(MEMBER_BYTES);
        let open = end.take_while(|byte| !b"}\n".contains(byte)).count();
        self.held = restored.split_off(restored.len() - open);
        restored
    }

    pub(super) fn into_held(self) -> Vec<u8> {
        self.held
    }
}

fn opens_context_id(before: &[u8]) -> bool {
    let name = (before.strip_suffix(b"\""))
        .and_then(|rest| rest.trim_ascii_end().strip_suffix(b":"))
        .map_or(&[][..], <[u8]>::trim_ascii_end);
    name.ends_with(br#""contextId""#) || name.ends_with(br#""context_id""#)
}

/// How many of the bytes after a prefix to replace, and with what.
fn unscoped(rest: &[u8]) -> Option<(usize, String)> {
    if rest.starts_with(b".") {
        return Some((1, String::new()));
    }
    let bytes = encoding::from_base64url(str::from_utf8(rest.get(..SHORT_UUID_CHARACTERS)?).ok()?)?;
    Some((SHORT_UUID_CHARACTERS, uuid(bytes.try_into().ok()?)))
}

fn version_4(random: u128) -> [u8; 16] {
    let mut bytes = random.to_le_bytes();
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
    bytes
}

fn uuid(bytes: [u8; 16]) -> String {
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16];
    groups.map(|group| hex::encode(&bytes[group])).join("-")
}
