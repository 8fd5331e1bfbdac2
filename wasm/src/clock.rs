//! JavaScript's clocks.

use std::sync::Arc;
use std::time::Duration;

use ca2a_response::{Clock, Timestamp};
use wasm_bindgen::prelude::*;

// An application can replace either function, and js-sys would not catch what it throws.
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
