# Each of BENCHES builds a program, which its `.command` starts. See bench/README.md.
BENCHES += bench-rust bench-rust-sealed
FIXTURES := $(CURDIR)/build/bench

.PHONY: bench

bench: $(VENV)/.ready $(BENCHES)
	$(BIN)/python bench/fixtures.py $(FIXTURES)
	$(BIN)/python bench/run.py $(FIXTURES) $(foreach bench,$(BENCHES),'$($(bench).command)')

CARGO_BENCH := cargo bench --quiet --locked --package ca2a-response --no-default-features \
	--features callee,precomputed-tables
bench-rust.command := $(CARGO_BENCH) --bench exchange --
bench-rust-sealed.command := $(CARGO_BENCH) --bench sealed --
