//! What a request means in A2A, in versions 0.3 and 1, over JSON-RPC or HTTP+JSON.

use super::a2a_methods;
use super::body::{self, Ambiguity, each_child, each_object};
use crate::sealed::InnerRequest;

/// The members on the way to a message. Version 0.3 also calls it `request`, and JavaScript
/// objects can inherit members from a `__proto__`.
const WRAPPERS: [&str; 4] = ["params", "message", "request", "proto"];
const MAX_DEPTH: usize = 4;
const MAX_CONTEXTS: usize = 1024;

/// What a gateway must know of a request. Each `&str` is a part of the body.
#[derive(Default)]
pub(super) struct Reading<'a> {
    /// Whether it is plainly meant for an A2A agent.
    pub(super) is_a2a: bool,
    /// Whether it calls a method that A2A has, though MCP may have it too.
    pub(super) may_be_a2a: bool,
    pub(super) asks_for_push: bool,
    pub(super) contexts: Vec<Context<'a>>,
}

/// A place in the body that stands for a conversation.
pub(super) enum Context<'a> {
    /// The JSON value of a `contextId`.
    Named(&'a str),
    /// A null or empty `contextId`, in a message that starts a conversation.
    Blank(&'a str),
    /// The place for a first member, in such a message that has no `contextId`.
    Absent(&'a str),
}

impl<'a> Reading<'a> {
    pub(super) fn of_head(request: &InnerRequest) -> Self {
        let path = request.path().to_ascii_lowercase();
        // In a router's regular expression, `$` also matches before a line feed.
        let path = path.trim_end_matches(['/', '\n']);
        let posts_to = |end| request.method.eq_ignore_ascii_case("POST") && path.ends_with(end);
        Self {
            is_a2a: request.values("a2a-version").next().is_some()
                || posts_to("/message:send")
                || posts_to("/message:stream"),
            asks_for_push: posts_to("/pushnotificationconfigs") && path.contains("/tasks/"),
            ..Self::default()
        }
    }

    pub(super) fn add_body(
        &mut self,
        head: &InnerRequest,
        body: &'a [u8],
    ) -> Result<(), Ambiguity> {
        body::each_call(head, body, |call| self.add_object(call, &[]))
    }

    /// `path` has the names of the members that lead to this object.
    fn add_object(&mut self, object: &'a str, path: &[&str]) -> Result<(), Ambiguity> {
        if path.len() > MAX_DEPTH || self.contexts.len() > MAX_CONTEXTS {
            return Err("messages that are nested or repeated beyond any use");
        }
        let (mut is_message, mut continues, mut blank) = (false, false, None);
        let (mut configures_push, mut wraps) = (false, false);
        let read = each_child(object, |name, value| {
            let is_blank = matches!(value, "null" | r#""""#);
            match name {
                "method" if path.is_empty() => self.add_method(value),
                "configuration" if !path.contains(&"message") => {
                    return each_object(value, |all| find_push(all, &mut configures_push));
                }
                "messageid" => is_message = !path.is_empty(),
                "taskid" => continues |= !is_blank,
                "contextid" if is_blank => blank = Some(value),
                "contextid" if self.contexts.len() > MAX_CONTEXTS => {
                    return Err("too many context IDs");
                }
                "contextid" => {
                    continues = true;
                    self.contexts.push(Context::Named(value));
                }
                _ if WRAPPERS.contains(&name) => {
                    wraps |= value.starts_with(['{', '[']);
                    let path = [path, &[name]].concat();
                    return each_object(value, |inner| self.add_object(inner, &path));
                }
                _ => {}
            }
            Ok(())
        });
        // Other apps have a `configuration` too. A2A's is beside a message, or in a call's `params`.
        self.asks_for_push |= configures_push && (self.is_a2a || wraps || !path.is_empty());
        read?;
        if is_message && !continues {
            (self.contexts).push(blank.map_or(Context::Absent(&object[1..1]), Context::Blank));
        }
        Ok(())
    }

    fn add_method(&mut self, json: &str) {
        let method: String = serde_json::from_str(json).unwrap_or_default();
        let named = a2a_methods::named(&method);
        self.may_be_a2a |= named.is_some();
        // MCP has a `tasks/list` too.
        match named.filter(|_| method != "tasks/list") {
            Some("SendMessage" | "SendStreamingMessage" | "ListTasks") => self.is_a2a = true,
            Some("CreateTaskPushNotificationConfig") => self.asks_for_push = true,
            _ => {}
        }
    }
}

fn find_push(configuration: &str, is_found: &mut bool) -> Result<(), Ambiguity> {
    each_child(configuration, |name, value| {
        // Each version and each binding spells the name in a way of its own. A mere flag has no URL.
        *is_found |= name.contains("pushnotification") && value.starts_with(['{', '[']);
        Ok(())
    })
}
