//! A2A's methods, under the names of version 1, however a version or a binding spells them.

use crate::sealed::InnerRequest;

/// The name, the name in version 0.3, and the routes in HTTP+JSON. A route gives the end of a path,
/// in lower case, and `*` stands for an ID.
#[rustfmt::skip]
const METHODS: [(&str, &str, &[&str]); 11] = [
    ("SendMessage", "message/send", &["POST message:send"]),
    ("SendStreamingMessage", "message/stream", &["POST message:stream"]),
    ("GetTask", "tasks/get", &["GET tasks/*"]),
    ("ListTasks", "tasks/list", &["GET tasks"]),
    ("CancelTask", "tasks/cancel", &["POST tasks/*:cancel"]),
    ("SubscribeToTask", "tasks/resubscribe", &["GET tasks/*:subscribe", "POST tasks/*:subscribe"]),
    ("CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set",
        &["POST tasks/*/pushnotificationconfigs"]),
    ("GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get",
        &["GET tasks/*/pushnotificationconfigs/*"]),
    ("ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list",
        &["GET tasks/*/pushnotificationconfigs"]),
    ("DeleteTaskPushNotificationConfig", "tasks/pushNotificationConfig/delete",
        &["DELETE tasks/*/pushnotificationconfigs/*"]),
    ("GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard",
        &["GET extendedagentcard", "GET v1/card", "GET agent/authenticatedextendedcard"]),
];

/// The method that has this name in JSON-RPC, in either version.
pub(super) fn named(name: &str) -> Option<&'static str> {
    let is_named = |(new, old, _): &&(&str, &str, _)| [*new, *old].contains(&name);
    METHODS.iter().find(is_named).map(|(name, ..)| *name)
}

/// The methods that a router could take this request for, wherever the agent is mounted.
pub(super) fn of_route(request: &InnerRequest) -> impl Iterator<Item = &'static str> {
    let path = request.path().to_ascii_lowercase();
    let is_route = move |route: &&str| {
        let end = route
            .strip_prefix(&request.method)
            .and_then(|rest| rest.strip_prefix(' '));
        end.is_some_and(|end| ends_in(&path, end))
    };
    (METHODS
        .iter()
        .filter(move |(.., routes)| routes.iter().any(&is_route)))
    .map(|(name, ..)| *name)
}

fn ends_in(path: &str, end: &str) -> bool {
    let mut segments = path.trim_end_matches('/').rsplit('/');
    end.rsplit('/').all(|pattern| {
        segments
            .next()
            .is_some_and(|segment| match pattern.strip_prefix('*') {
                Some(after_id) => segment.ends_with(after_id),
                None => segment == pattern,
            })
    })
}
