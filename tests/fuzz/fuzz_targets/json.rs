//! The canonicalizer agrees with a model built on another parser.
#![no_main]

#[path = "../../../core/tests/model/mod.rs"]
mod model;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // serde_json gives a key of this form a meaning of its own.
    if !input.windows(9).any(|part| part == b"::private") {
        model::compare(input);
    }
});
