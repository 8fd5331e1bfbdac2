//! Turning the IDs in an app's response into those that its user knows.

use super::contexts::Contexts;
use super::opening::Opening;
use super::sessions::Sessions;
use crate::sealed::InnerResponse;
use crate::sealed::http::drop_length;

/// Rewrites the IDs in one response. The default leaves it as it is.
#[derive(Default)]
pub(in crate::callee) struct Separation {
    sessions: Option<Sessions>,
    contexts: Option<Contexts>,
    opening: Option<(Opening, Sessions)>,
}

impl Separation {
    pub(super) fn new(sessions: Sessions, contexts: Option<Contexts>) -> Self {
        Self {
            sessions: Some(sessions),
            contexts,
            opening: None,
        }
    }

    pub(in crate::callee) fn rewrite_head(&mut self, response: &mut InnerResponse) {
        let has = |header, word: &str| response.values(header).any(|value| value.contains(word));
        let is_plain = (response.values("content-encoding")).all(|name| name.trim() == "identity");
        let has_events = is_plain && has("content-type", "text/event-stream");
        let has_json = is_plain && has("content-type", "json");
        self.contexts.take_if(|_| !has_events && !has_json);
        if let Some(sessions) = self.sessions.take() {
            sessions.tag(response);
            self.opening = has_events.then(|| (Opening::new(), sessions));
        }
        // The IDs change their length, so the app's own figure would be wrong.
        if self.contexts.is_some() || self.opening.is_some() {
            drop_length(&mut response.headers);
        }
    }

    /// A few bytes of `piece` may come only with the next one, or from [`finish`](Self::finish).
    pub(in crate::callee) fn rewrite_piece(&mut self, mut piece: Vec<u8>) -> Vec<u8> {
        if let Some((opening, sessions)) = &mut self.opening {
            piece = opening.rewrite(piece, |url| sessions.tag_endpoint(url));
        }
        match &mut self.contexts {
            Some(contexts) => contexts.restore(&piece),
            None => piece,
        }
    }

    pub(in crate::callee) fn finish(&mut self) -> Vec<u8> {
        let last_line = self
            .opening
            .take()
            .map(|(mut opening, _)| opening.take_held());
        let mut rest = self.rewrite_piece(last_line.unwrap_or_default());
        rest.extend(
            self.contexts
                .take()
                .into_iter()
                .flat_map(Contexts::into_held),
        );
        rest
    }
}
