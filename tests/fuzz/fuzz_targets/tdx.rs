//! The input is a time (4 bytes), a quote's length (2 bytes), the quote, then collateral.
#![no_main]

use ca2a_response::evidence::verify_tdx;

const VECTORS: &str = include_str!("../../vectors/evidence.json");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((at, input)) = input.split_first_chunk() else {
        return;
    };
    let Some((length, input)) = input.split_first_chunk() else {
        return;
    };
    let (quote, collateral) = input.split_at(input.len().min(u16::from_be_bytes(*length).into()));

    if let Ok(claims) = verify_tdx(quote, collateral, u32::from_be_bytes(*at).into()) {
        assert!(
            VECTORS.contains(&claims.measurement),
            "Intel's root vouched for a forgery"
        );
    }
});
