//! What a gateway needs beside its deliveries.

use ca2a_response::bridge::values::{Bytes, HeaderFields};
use ca2a_response::bridge::{Cross as _, relay};
use ca2a_response::callee;
use wasm_bindgen::prelude::*;

use crate::convert::{FromJs, ToJs};
use crate::failure::Fallible;

#[wasm_bindgen(js_name = a2aBinding)]
pub fn a2a_binding() -> String {
    callee::A2A_BINDING.into()
}

#[wasm_bindgen(js_name = publicCard)]
pub fn public_card(
    #[wasm_bindgen(unchecked_param_type = "Bytes")] card: &JsValue,
    push_notifications: bool,
) -> Fallible<String> {
    let card = Bytes::from_js(card)?;
    Ok(callee::public_card(&card, push_notifications)?)
}

#[wasm_bindgen(js_name = relayedHeaders, unchecked_return_type = "Option<Vec<HeaderFields>>")]
pub fn relayed_headers(
    #[wasm_bindgen(unchecked_param_type = "Vec<HeaderFields>")] headers: &JsValue,
) -> Fallible {
    let given: Vec<HeaderFields> = Vec::from_js(headers)?;
    let relayed: Option<Vec<HeaderFields>> = relay::relayed_headers(given.cross()).cross();
    Ok(relayed.to_js())
}

#[wasm_bindgen(js_name = ownLocation)]
pub fn own_location(location: &str, origin: &str, mount: &str) -> String {
    relay::own_location(location, origin, mount)
}
