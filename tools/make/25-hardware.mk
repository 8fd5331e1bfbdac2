LINTS += lint-hardware
TESTS += test-hardware

lint-hardware:
	cargo clippy --locked --package ca2a-response --no-default-features --features sev-snp -- -D warnings
	cargo clippy --locked --package ca2a-response --no-default-features --features tdx -- -D warnings

test-hardware: $(VENV)/.ready
	$(SUITE) hardware $(BIN)/pytest --quiet tests/hardware
