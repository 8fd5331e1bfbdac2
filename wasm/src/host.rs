//! JavaScript's clocks and numbers.

use std::sync::Arc;
use std::time::Duration;

use ca2a_response::{Clock, Timestamp, bridge};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = performance, js_name = now)]
    fn monotonic_ms() -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, js_namespace = Date, js_name = now)]
    fn unix_ms() -> Result<JsValue, JsValue>;
}

#[derive(Debug)]
struct HostClock;

impl Clock for HostClock {
    fn now(&self) -> Option<Timestamp> {
        let read = |reading: Result<JsValue, JsValue>| {
            Duration::try_from_secs_f64(reading.ok()?.as_f64()? / 1e3).ok()
        };
        Some(Timestamp {
            monotonic: read(monotonic_ms())?,
            unix: read(unix_ms())?,
        })
    }
}

pub(crate) fn clock() -> Arc<dyn Clock> {
    Arc::new(HostClock)
}

pub(crate) fn millis(milliseconds: f64) -> Duration {
    bridge::seconds(milliseconds / 1e3)
}

/// Statuses come in as `f64`, because wasm-bindgen would wrap 65736 to 200 and round 200.5.
pub(crate) fn status(status: f64) -> u16 {
    let whole = status as i64;
    bridge::status(if whole as f64 == status { whole } else { 0 })
}
