LINTS += lint-rust
TESTS += test-rust
DISTS += dist-crate

lint-rust:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
	cargo clippy --locked --package ca2a-response --no-default-features -- -D warnings

test-rust: $(VENV)/.ready
	$(SUITE) rust cargo test --locked --all-features \
		--package ca2a-response --package ca2a-response-example

dist-crate:
	cargo package --locked --allow-dirty --package ca2a-response
	mkdir -p dist && cp target/package/ca2a-response-*.crate dist/
