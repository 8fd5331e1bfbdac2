LINTS += lint-bindgen check-mobile

# One release build for the host serves both SDKs' tests, benchmarks and artifacts.
BRIDGE_DIR := $(CURDIR)/target/release
BRIDGE_STATIC := $(BRIDGE_DIR)/libca2a_response_ffi.a
BRIDGE_SHARED := $(BRIDGE_DIR)/libca2a_response_ffi.$(if $(filter Darwin,$(shell uname -s)),dylib,so)
# ca2a/response/ffi/*.kt, Bridge.swift, and CA2AResponseFFI.h with its module map.
BRIDGE_SOURCES := $(CURDIR)/build/bindings

.PHONY: bridge FORCE
bridge: $(BRIDGE_SOURCES)/.ready

# Cargo knows what is stale, and leaves the file's date alone when nothing is.
$(BRIDGE_SHARED): FORCE
	cargo build --locked --release --package ca2a-response-ffi

$(BRIDGE_SOURCES)/.ready: $(BRIDGE_SHARED) bindings/uniffi.toml
	cargo run --locked --package uniffi-bindgen -- generate --no-format --config bindings/uniffi.toml \
		--language kotlin --language swift --out-dir $(@D) $<
	touch $@

# This is Clippy over the dependencies as built. `cargo clippy` would spend a minute checking them anew.
lint-bindgen:
	RUSTC_WORKSPACE_WRAPPER=clippy-driver cargo rustc --locked --package uniffi-bindgen -- -D warnings

# Compiled only: linking needs the NDK or Xcode. A static library takes no linker, but Cargo also
# builds dcap-qvl as a shared library that nothing uses, so `true` stands in for one.
check-mobile:
	for target in aarch64-linux-android aarch64-apple-ios; do \
		tools/cross-rust $$target cargo rustc --locked --package ca2a-response-ffi \
			--profile unoptimized --target-dir target/mobile \
			--crate-type staticlib --target $$target --config "target.$$target.linker='true'"; \
	done
