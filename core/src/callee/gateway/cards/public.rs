//! The A2A agent card that anyone may read.

use serde_json::{Map, Value};

use super::interfaces::{self, BINDING, Interface, LISTS, TRANSPORT, URL, is_among};
use crate::callee::InvalidConfiguration;
use crate::callee::gateway::body::folded;
use crate::encoding::without_bom;

/// The URI of our A2A binding: an agent's own HTTP requests, inside sealed calls.
pub const A2A_BINDING: &str = "urn:ca2a-response:a2a-binding:sealed:v1";

/// An agent's own card, with [`A2A_BINDING`] as its only binding.
///
/// A stock client that found `JSONRPC` there would send its message in the clear. Signatures are
/// dropped if the card had to change, so sign what this returns.
pub fn public_card(card: &[u8], push_notifications: bool) -> Result<String, InvalidConfiguration> {
    let invalid = |flaw: &str| InvalidConfiguration(format!("the agent card {flaw}").into());
    let original: Map<String, Value> = serde_json::from_slice(without_bom(card))
        .map_err(|error| invalid(&format!("is not a JSON object: {error}")))?;
    let mut card = original.clone();

    let interfaces = sealed_interfaces(&original);
    if interfaces.is_empty() {
        return Err(invalid(&interfaces::none_usable(&original)));
    }
    // Clients of A2A 0.3 post to `url`, whatever the preferred transport is.
    card.retain(|name, _| !is_among(name, &[URL, TRANSPORT, LISTS].concat()));
    card.insert("supportedInterfaces".into(), interfaces.into());

    let capabilities = card.get_mut("capabilities").and_then(Value::as_object_mut);
    for (name, claim) in capabilities.into_iter().flatten() {
        if folded(name) == "pushnotifications" && !push_notifications {
            *claim = false.into();
        }
    }
    if card != original {
        card.remove("signatures");
    }
    Ok(Value::from(card).to_string())
}

/// Our binding at the URL of each interface that it can carry.
fn sealed_interfaces(card: &Map<String, Value>) -> Vec<Value> {
    let usable = |each: &Interface<'_>| each.is_carried() || each.binding == A2A_BINDING;
    let mut sealed = Vec::new();
    let mut add = |mut members: Map<String, Value>, url: &str| {
        members.retain(|name, _| !is_among(name, &[URL, BINDING].concat()));
        members.insert("url".into(), url.into());
        members.insert("protocolBinding".into(), A2A_BINDING.into());
        let interface = Value::from(members);
        if !sealed.contains(&interface) {
            sealed.push(interface);
        }
    };
    let current = Vec::from_iter(interfaces::of_a2a_1(card).filter(usable));
    for interface in &current {
        add(interface.members.clone(), interface.url);
    }
    // As in the SDKs, the older members count only where the newer give nothing.
    if current.is_empty() {
        let version = interfaces::member(card, &["protocolversion"]);
        let version = version.map(|version| ("protocolVersion".into(), version.clone()));
        for interface in interfaces::of_a2a_0_3(card).filter(usable) {
            add(Map::from_iter(version.clone()), interface.url);
        }
    }
    sealed
}
