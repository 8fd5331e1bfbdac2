//! Rust values to and from plain JavaScript data, with their TypeScript types.
//!
//! A shape's TypeScript is its Rust declaration, word for word. That works because each type that
//! shapes are made of has a TypeScript alias of the same name, declared beside its conversions.

use ca2a_response::{InvalidInput, Reason, bridge};
use js_sys::{Object, Reflect};
use wasm_bindgen::JsValue;

/// Adds a line to the generated `.d.ts`.
macro_rules! typescript {
    ($($text:expr),+ $(,)?) => {
        const _: () = {
            #[wasm_bindgen::prelude::wasm_bindgen(typescript_custom_section)]
            const DECLARATION: &str = concat!($($text),+);
        };
    };
}

#[macro_use]
mod shape;
mod primitives;
mod state;
mod values;

pub(crate) trait ToJs {
    fn to_js(self) -> JsValue;
}

/// Refuses a value rather than change it. The TypeScript checks first, to give a better message.
pub(crate) trait FromJs: Sized {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput>;
}

pub(crate) fn expected(what: &str) -> InvalidInput {
    bridge::bad_input(Reason::InvalidInput, ["expected ", what].concat())
}

pub(crate) fn field<T: FromJs>(object: &JsValue, name: &str) -> Result<T, InvalidInput> {
    T::from_js(&property(object, name)?)
}

pub(crate) fn property(object: &JsValue, name: &str) -> Result<JsValue, InvalidInput> {
    Reflect::get(object, &name.into()).map_err(|_| expected("an object"))
}

pub(crate) fn object(fields: &[(&str, JsValue)]) -> JsValue {
    let object = Object::new().into();
    for (name, value) in fields {
        // A new object refuses a property only if the application tampered with its prototype.
        let _ = Reflect::set(&object, &(*name).into(), value);
    }
    object
}

/// The core's shapes. The import is a glob so that a new shape needs no change here.
mod core_shapes {
    use ca2a_response::bridge::shapes::*;

    ca2a_response::caller_shapes!(shape);
    #[cfg(feature = "callee")]
    ca2a_response::callee_shapes!(shape);
    #[cfg(feature = "callee")]
    ca2a_response::revocation_shapes!(shape);
}
