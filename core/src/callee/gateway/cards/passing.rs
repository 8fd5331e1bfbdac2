//! Agent cards on their way through a proxy that runs beside a client.

use serde_json::{Map, Value};

use super::WELL_KNOWN_PATH;
use super::interfaces::{self, BINDING, Interface, LISTS, TRANSPORT, URL, is_among};
use crate::callee::gateway::body::each_child;

/// The usual card and the extended one. Other apps have a `/v1/card` too, so the card there is known
/// only by its members.
const PATHS: [&str; 3] = [
    WELL_KNOWN_PATH,
    "/.well-known/agent.json",
    "/extendedagentcard",
];
const JSON_RPC_METHODS: [&str; 2] = ["GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard"];
const LARGEST_JSON_RPC_REQUEST: usize = 64 << 10;

/// An object with a `url` is a card of A2A 0.3 if it has two of these.
const SIGNS_OF_A_CARD: [&str; 6] = [
    "capabilities",
    "defaultinputmodes",
    "defaultoutputmodes",
    "preferredtransport",
    "protocolversion",
    "skills",
];

/// `path` is in lower case.
pub(in crate::callee::gateway) fn is_card_path(path: &str) -> bool {
    (PATHS.iter()).any(|end| path.trim_end_matches('/').ends_with(end))
}

pub(in crate::callee::gateway) fn asks_for_card(body: &[u8]) -> bool {
    if body.len() > LARGEST_JSON_RPC_REQUEST {
        return false;
    }
    let request: Value = serde_json::from_slice(body).unwrap_or_default();
    (request["method"].as_str()).is_some_and(|method| JSON_RPC_METHODS.contains(&method))
}

pub(in crate::callee::gateway) fn is_card(json: &str) -> bool {
    let (mut has_interface, mut has_url, mut signs) = (false, false, 0);
    // Of an object that is cut off, the members before the cut count.
    let _ = each_child(json, |name, value| {
        has_url |= URL.contains(&name);
        signs += usize::from(SIGNS_OF_A_CARD.contains(&name));
        has_interface |= LISTS.contains(&name) && lists_an_interface(value);
        Ok(())
    });
    has_interface || (has_url && signs >= 2)
}

fn lists_an_interface(json: &str) -> bool {
    let list: Vec<Value> = serde_json::from_str(json).unwrap_or_default();
    (list.iter().filter_map(Interface::listed))
        .any(|each| interfaces::member(each.members, BINDING).is_some())
}

/// Gives each interface that a proxy can carry its new URL, and drops the others. The error ends a
/// sentence about a card that would have none left.
pub(in crate::callee::gateway) fn relocate(
    card: &mut Map<String, Value>,
    new_url: impl Fn(&str) -> String,
) -> Result<(), String> {
    let given = card.clone();
    let carried = Vec::from_iter(interfaces::all(&given).map(|each| each.is_carried()));
    if !carried.is_empty() && !carried.contains(&true) {
        return Err(interfaces::none_usable(&given));
    }
    let relocated = |interface: Interface<'_>| {
        let mut members = interface.members.clone();
        members.retain(|name, _| !is_among(name, URL));
        members.insert("url".into(), new_url(interface.url).into());
        members
    };
    card.retain(|name, _| !is_among(name, &[URL, TRANSPORT, &["signatures"]].concat()));
    for (_, list) in card.iter_mut().filter(|(name, _)| is_among(name, LISTS)) {
        let listed = (list.as_array().into_iter().flatten()).filter_map(Interface::listed);
        *list = (listed.filter(Interface::is_carried).map(relocated)).collect();
    }
    let preferred = interfaces::of_a2a_0_3(&given).find(Interface::is_carried);
    if let Some(interface) = preferred.filter(|_| interfaces::member(&given, URL).is_some()) {
        let spelling = given.keys().find(|name| is_among(name, TRANSPORT));
        let spelling = spelling.map_or("preferredTransport", String::as_str);
        card.insert("url".into(), new_url(interface.url).into());
        card.insert(spelling.into(), interface.binding.into());
    }
    Ok(())
}

/// The URLs that [`relocate`] moves.
pub(in crate::callee::gateway) fn urls(card: &Map<String, Value>) -> impl Iterator<Item = &str> {
    (interfaces::all(card).filter(Interface::is_carried)).map(|interface| interface.url)
}
