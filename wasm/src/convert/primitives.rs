//! Booleans, integers, strings, bytes, options and lists.

use ca2a_response::bridge::values::Bytes;
use ca2a_response::{InvalidInput, Reason, bridge};
use js_sys::{Array, ArrayBuffer, Number, Reflect};
use wasm_bindgen::prelude::*;

use super::{FromJs, ToJs, expected, field};

typescript!("export type bool = boolean;");

impl ToJs for bool {
    fn to_js(self) -> JsValue {
        self.into()
    }
}

impl FromJs for bool {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        value.as_bool().ok_or_else(|| expected("true or false"))
    }
}

typescript!("export type u16 = number;");

impl ToJs for u16 {
    fn to_js(self) -> JsValue {
        self.into()
    }
}

impl FromJs for u16 {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        (u64::from_js(value)?.try_into()).map_err(|_| expected("a number below 65,536"))
    }
}

typescript!("export type u64 = number;");

/// Exact for sizes and counts, which stay far below 2^53.
impl ToJs for u64 {
    fn to_js(self) -> JsValue {
        (self as f64).into()
    }
}

impl FromJs for u64 {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        match value.as_f64() {
            Some(number) if number >= 0.0 && Number::is_safe_integer(value) => Ok(number as u64),
            _ => Err(expected("a whole number from 0 to 2^53 - 1")),
        }
    }
}

typescript!("export type String = string;");

impl ToJs for String {
    fn to_js(self) -> JsValue {
        self.as_str().into()
    }
}

impl FromJs for String {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        // The glue turns a lone surrogate into U+FFFD, so the copy then differs from the original.
        let is_intact = |copy: &Self| !copy.contains(char::REPLACEMENT_CHARACTER) || value == copy;
        (value.as_string().filter(is_intact))
            .ok_or_else(|| expected("a string with no lone surrogate"))
    }
}

typescript!("export type Bytes = Uint8Array<ArrayBuffer>;");

// These throw when memory runs out or a buffer was transferred away, which js-sys would not catch.
#[wasm_bindgen]
extern "C" {
    type Uint8Array;
    #[wasm_bindgen(catch, constructor)]
    fn new(bytes: &[u8]) -> Result<Uint8Array, JsValue>;
    #[wasm_bindgen(catch, js_namespace = Uint8Array, js_name = "prototype.set.call")]
    fn copy(to: &mut [u8], from: &JsValue) -> Result<(), JsValue>;
}

/// A copy that JavaScript owns, or `undefined` if it has no memory for one.
impl ToJs for &[u8] {
    fn to_js(self) -> JsValue {
        Uint8Array::new(self).map_or(JsValue::UNDEFINED, Into::into)
    }
}

impl ToJs for Bytes {
    fn to_js(self) -> JsValue {
        self.as_slice().to_js()
    }
}

impl FromJs for Bytes {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        // Unlike `instanceof`, this holds for an array from another realm.
        if !ArrayBuffer::is_view(value) {
            return Err(expected("bytes"));
        }
        let length = length(value)? as usize;
        // A sealed payload can be larger than all of wasm's memory, and a failed `vec!` would trap.
        let mut bytes = Self::new();
        bytes.try_reserve_exact(length).map_err(|_| {
            bridge::bad_input(Reason::TooLarge, "the bytes do not fit in memory".into())
        })?;
        bytes.resize(length, 0);
        Uint8Array::copy(&mut bytes, value).map_err(|_| expected("bytes"))?;
        Ok(bytes)
    }
}

typescript!("export type Option<T> = T | undefined;");

impl<T: ToJs> ToJs for Option<T> {
    fn to_js(self) -> JsValue {
        self.map_or(JsValue::UNDEFINED, T::to_js)
    }
}

impl<T: FromJs> FromJs for Option<T> {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        (!value.is_undefined())
            .then(|| T::from_js(value))
            .transpose()
    }
}

typescript!("export type Vec<T> = T[];");

impl<T: ToJs> ToJs for Vec<T> {
    fn to_js(self) -> JsValue {
        self.into_iter().map(T::to_js).collect::<Array>().into()
    }
}

impl<T: FromJs> FromJs for Vec<T> {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        if !Array::is_array(value) {
            return Err(expected("an array"));
        }
        let length = length(value)?;
        // Sized once, since growing would leave copies of secret keys behind.
        let mut items = Self::with_capacity(length as usize);
        for index in 0..length {
            let item = Reflect::get_u32(value, index).map_err(|_| expected("an array"))?;
            items.push(T::from_js(&item)?);
        }
        Ok(items)
    }
}

fn length(array: &JsValue) -> Result<u32, InvalidInput> {
    (field::<u64>(array, "length")?.try_into()).map_err(|_| expected("a shorter array"))
}
