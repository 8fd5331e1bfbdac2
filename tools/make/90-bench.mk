# Each of BENCHES builds a program, which its `.command` starts. See bench/README.md.
BENCHES += bench-rust bench-rust-sealed bench-sidecars
FIXTURES := $(CURDIR)/build/bench

.PHONY: bench

bench: $(VENV)/.ready $(BENCHES)
	$(BIN)/python bench/fixtures.py $(FIXTURES)
	$(BIN)/python bench/run.py $(FIXTURES) \
		$(foreach bench,$(filter-out bench-sidecars,$(BENCHES)),'$($(bench).command)')

CARGO_BENCH := cargo bench --quiet --locked --package ca2a-response --no-default-features \
	--features callee,precomputed-tables
bench-rust.command := $(CARGO_BENCH) --bench exchange --
bench-rust-sealed.command := $(CARGO_BENCH) --bench sealed --

# It measures more than times, so it gives its own turns.
bench-sidecars: $(VENV)/.ready binary-release
	@for tool in nginx wrk openssl; do \
		command -v $$tool >/dev/null || { echo "Install $$tool, and put it on PATH." >&2; exit 1; }; \
	done
	$(BIN)/python bench/sidecars.py $(bench-rust-sealed.command)
