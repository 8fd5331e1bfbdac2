//! Plain JavaScript data, built from Rust values.

use wasm_bindgen::prelude::*;

#[wasm_bindgen(typescript_custom_section)]
const RECORDS: &str = r#"import type * as Records from "../records.js";"#;

#[wasm_bindgen]
extern "C" {
    type Object;
    #[wasm_bindgen(constructor)]
    fn new() -> Object;
    #[wasm_bindgen(method, indexing_setter)]
    fn set(this: &Object, key: &str, value: &JsValue);

    type Uint8Array;
    #[wasm_bindgen(constructor, catch)]
    fn new(bytes: &[u8]) -> Result<Uint8Array, JsValue>;
}

/// An object with these fields, each converted with `JsValue::from`.
macro_rules! record {
    ($($key:ident: $value:expr),* $(,)?) => {
        $crate::record::object(&[$((stringify!($key), wasm_bindgen::JsValue::from($value))),*])
    };
}
pub(crate) use record;

pub(crate) fn object(fields: &[(&str, JsValue)]) -> JsValue {
    let object = Object::new();
    for (key, value) in fields {
        object.set(key, value);
    }
    object.into()
}

/// A copy that JavaScript owns, or `undefined` if it has no memory for one.
pub(crate) fn bytes(bytes: &[u8]) -> JsValue {
    Uint8Array::new(bytes).map_or(JsValue::UNDEFINED, Into::into)
}
