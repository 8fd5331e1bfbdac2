//! Turning the IDs in an app's response into those that its user knows.

use super::contexts::Contexts;
use super::sessions::{Opening, Sessions};
use crate::sealed::InnerResponse;

/// Rewrites the IDs in one response. The default leaves it as it is.
#[derive(Default)]
pub(in crate::callee) struct Separation {
    sessions: Option<Sessions>,
    contexts: Option<Contexts>,
    opening: Option<Opening>,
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
            self.opening = has_events.then(|| Opening::new(sessions));
        }
    }

    /// A few bytes of `piece` may come only with the next one, or from [`finish`](Self::finish).
    pub(in crate::callee) fn rewrite_piece(&mut self, mut piece: Vec<u8>) -> Vec<u8> {
        if let Some(opening) = &mut self.opening {
            piece = opening.tag(piece);
        }
        match &mut self.contexts {
            Some(contexts) => contexts.restore(&piece),
            None => piece,
        }
    }

    pub(in crate::callee) fn finish(&mut self) -> Vec<u8> {
        let last_line = self.opening.take().map(Opening::into_held);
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
