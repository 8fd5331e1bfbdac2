//! Reading where a card says that its agent is, as leniently as any SDK does.
//!
//! Names are compared [`folded`]: Protocol Buffers' JSON takes `supported_interfaces` too, and
//! JavaScript's SDK takes a binding in any case.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::callee::gateway::body::folded;

pub(super) const URL: &[&str] = &["url"];
pub(super) const BINDING: &[&str] = &["protocolbinding", "transport"];
/// In A2A 0.3, the binding of the interface at the card's own `url`.
pub(super) const TRANSPORT: &[&str] = &["preferredtransport"];
pub(super) const LISTS: &[&str] = &[LIST_OF_A2A_1, LIST_OF_A2A_0_3];

const LIST_OF_A2A_1: &str = "supportedinterfaces";
const LIST_OF_A2A_0_3: &str = "additionalinterfaces";

pub(super) struct Interface<'a> {
    pub(super) url: &'a str,
    pub(super) binding: &'a str,
    pub(super) members: &'a Map<String, Value>,
}

impl<'a> Interface<'a> {
    /// An element of one of the [`LISTS`].
    pub(super) fn listed(element: &'a Value) -> Option<Self> {
        Self::read(element.as_object()?, BINDING)
    }

    fn read(members: &'a Map<String, Value>, binding: &[&str]) -> Option<Self> {
        let text = |names| (member(members, names)?.as_str()).filter(|text| !text.is_empty());
        Some(Self {
            url: text(URL)?,
            binding: text(binding).unwrap_or("JSONRPC"),
            members,
        })
    }

    /// Whether its requests can travel in sealed calls.
    pub(super) fn is_carried(&self) -> bool {
        is_among(self.binding, &["jsonrpc", "httpjson"])
    }
}

pub(super) fn of_a2a_1(card: &Map<String, Value>) -> impl Iterator<Item = Interface<'_>> {
    listed_in(card, LIST_OF_A2A_1)
}

/// The preferred one, which is in the card itself, comes first.
pub(super) fn of_a2a_0_3(card: &Map<String, Value>) -> impl Iterator<Item = Interface<'_>> {
    (Interface::read(card, TRANSPORT).into_iter()).chain(listed_in(card, LIST_OF_A2A_0_3))
}

pub(super) fn all(card: &Map<String, Value>) -> impl Iterator<Item = Interface<'_>> {
    of_a2a_1(card).chain(of_a2a_0_3(card))
}

/// The end of a sentence about a card of which no interface is carried.
pub(super) fn none_usable(card: &Map<String, Value>) -> String {
    let bindings = BTreeSet::from_iter(all(card).map(|each| format!("{:?}", each.binding)));
    match Vec::from_iter(bindings).join(", ").as_str() {
        "" => "lists no HTTP interface".into(),
        others => format!("lists no HTTP interface, JSONRPC or HTTP+JSON, but only {others}"),
    }
}

fn listed_in<'a>(
    card: &'a Map<String, Value>,
    list: &'static str,
) -> impl Iterator<Item = Interface<'a>> {
    (card.iter().filter(move |(name, _)| folded(name) == list))
        .filter_map(|(_, elements)| elements.as_array())
        .flatten()
        .filter_map(Interface::listed)
}

pub(super) fn member<'a>(object: &'a Map<String, Value>, names: &[&str]) -> Option<&'a Value> {
    (object.iter())
        .find_map(|(name, value)| (is_among(name, names) && !value.is_null()).then_some(value))
}

pub(super) fn is_among(name: &str, folded_names: &[&str]) -> bool {
    folded_names.contains(&folded(name).as_str())
}
