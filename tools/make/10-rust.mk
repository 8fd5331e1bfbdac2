LINTS += lint-rust
TESTS += test-rust
DISTS += dist-crate

# `lint-bindgen` has the one package that is left out.
lint-rust:
	cargo fmt --all --check
	cargo clippy --locked --workspace --exclude uniffi-bindgen --all-targets --all-features -- -D warnings
	cargo clippy --locked --package ca2a-response --no-default-features -- -D warnings
	cargo clippy --locked --package ca2a-response --no-default-features --features callee -- -D warnings

# Every feature but `ring`, with which `test-native` runs the vectors again.
CARGO_TEST := cargo test --locked --features __javascript --package ca2a-response
VALGRIND_TEST := instructions_grow_in_proportion_to_the_input

# Tests that read ../shared/data are marked `#[ignore]`, and are included where it exists. The one
# test that needs valgrind is then named in a run of its own, which reports it as ignored.
ifeq ($(wildcard ../shared/data/.),)
RUST_TESTS := $(CARGO_TEST)
else
RUST_TESTS := $(CARGO_TEST) -- --include-ignored --exact --skip $(VALGRIND_TEST) && \
	$(CARGO_TEST) --test worst_cases $(VALGRIND_TEST)
endif

test-rust: python-package
	$(SUITE) rust bash -c '$(RUST_TESTS)'

dist-crate:
	cargo package --locked --allow-dirty --package ca2a-response --package ca2a-response-tokio
	mkdir -p dist && cp target/package/ca2a-response-*.crate dist/
