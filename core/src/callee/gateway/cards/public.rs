//! The A2A agent card that anyone may read.

use serde_json::{Map, Value, json};

use super::{INTERFACE_LISTS, PREFERRED_TRANSPORT};
use crate::callee::InvalidConfiguration;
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

    let interfaces = sealed_interfaces(&card);
    if interfaces.is_empty() {
        return Err(invalid("lists no HTTP interface"));
    }
    // Clients of A2A 0.3 post to `url`, whatever the preferred transport is.
    for member in [&["url"][..], &PREFERRED_TRANSPORT, &INTERFACE_LISTS].concat() {
        card.remove(member);
    }
    card.insert("supportedInterfaces".into(), interfaces.into());

    let claim = (card.get_mut("capabilities")).and_then(|all| all.get_mut("pushNotifications"));
    if let Some(claim) = claim.filter(|_| !push_notifications) {
        *claim = false.into();
    }
    if card != original {
        card.remove("signatures");
    }
    Ok(Value::from(card).to_string())
}

/// Our binding at the URL of each of the card's HTTP interfaces.
fn sealed_interfaces(card: &Map<String, Value>) -> Vec<Value> {
    let of_a2a_0_3 = [json!({
        "url": card.get("url"),
        "protocolBinding": card.get("preferredTransport"),
        "protocolVersion": card.get("protocolVersion"),
    })];
    let listed = card.get("supportedInterfaces").and_then(Value::as_array);
    let mut interfaces = Vec::new();
    for interface in listed.map_or(&of_a2a_0_3[..], Vec::as_slice) {
        if interface["url"].is_string() && interface["protocolBinding"] != "GRPC" {
            let mut interface = interface.clone();
            interface["protocolBinding"] = A2A_BINDING.into();
            if !interfaces.contains(&interface) {
                interfaces.push(interface);
            }
        }
    }
    interfaces
}
