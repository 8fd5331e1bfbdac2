LINTS += lint-hardware
TESTS += test-hardware

lint-hardware:
	cargo clippy --locked --package ca2a-response --no-default-features --features sev-snp -- -D warnings
	cargo clippy --locked --package ca2a-response --no-default-features --features tdx -- -D warnings
	cargo clippy --locked --package ca2a-response --no-default-features --features tpm -- -D warnings
	cargo clippy --locked --package ca2a-response --no-default-features --features azure -- -D warnings

test-hardware: python-package binary
	@{ command -v swtpm && command -v tpm2_quote; } >/dev/null || \
		{ apt-get update -qq && apt-get install -y -qq --no-install-recommends swtpm tpm2-tools libtss2-tcti-swtpm0; } >/dev/null || \
		{ echo "Install swtpm and tpm2-tools." >&2; exit 1; }
	$(SUITE) hardware $(BIN)/pytest --quiet tests/hardware
