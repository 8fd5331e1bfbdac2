#!/usr/bin/env bash
# Usage: tools/cross-rust wasm32-unknown-unknown wasm/build/rust.sh [BUILD...]
# Compiles the bridge once for each feature in wasm/Cargo.toml, into wasm/ts/generated/.
set -euo pipefail
cd "$(dirname "$0")/../.."
target=wasm32-unknown-unknown
out=wasm/ts/generated
[ $# -gt 0 ] || set -- base base-tables hardware callee

# SIMD speeds up SHA-256. The remapping keeps the builder's home directory out of the binaries.
flags="target.$target.rustflags = ['-Ctarget-feature=+simd128',
    '--remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}/registry/src=']"

cargo build --quiet --locked --package ca2a-wasm-bindgen
for build; do
    cargo build --quiet --locked --package ca2a-response-wasm --features "$build" \
        --target $target --profile wasm --config "$flags"
    "$CARGO_TARGET_DIR/debug/ca2a-wasm-bindgen" \
        "$CARGO_TARGET_DIR/$target/wasm/ca2a_response_wasm.wasm" $out "$build"
    wasm-opt -Os --reorder-functions-by-name --strip-debug --strip-producers \
        "$out/${build}_bg.wasm" -o "$out/$build.wasm"
done
