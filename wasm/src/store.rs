//! A callee's store in memory, and what a Redis store needs from the core.

use ca2a_response::InvalidInput;
use ca2a_response::bridge::values::Timespan;
use ca2a_response::callee::{self as core, Store};
use js_sys::Function;
use wasm_bindgen::convert::TryFromJsValue;
use wasm_bindgen::prelude::*;

use crate::clock::clock;
use crate::convert::{FromJs, ToJs, expected, property};
use crate::failure::Fallible;

#[wasm_bindgen]
pub struct MemoryStore(core::MemoryStore);

#[wasm_bindgen]
impl MemoryStore {
    pub fn empty() -> Self {
        Self(core::MemoryStore::new(clock()))
    }

    /// Another handle to the same records.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    pub fn execute(&self, command: Vec<String>) -> Vec<String> {
        self.0.execute(&command)
    }

    #[wasm_bindgen(js_name = wipeExpired, unchecked_return_type = "Option<Timespan>")]
    pub fn wipe_expired(&self) -> Fallible {
        Ok(self.0.wipe_expired().map(Timespan).to_js())
    }
}

typescript!("export type Store = MemoryStore | 'Host';");

impl FromJs for Store {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        if value == "Host" {
            return Ok(Self::Host);
        }
        // Unwrapping a handle frees it, so this unwraps a second one and leaves the caller its own.
        let share: Function = property(value, "share")?.unchecked_into();
        let shared = (share.call0(value)).and_then(MemoryStore::try_from_js_value);
        Ok(Self::Memory(shared.map_err(|_| expected("a store"))?.0))
    }
}

#[wasm_bindgen(js_name = redisKeys)]
pub fn redis_keys(namespace: &str) -> Vec<String> {
    core::redis_keys(namespace).into()
}
