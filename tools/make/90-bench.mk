# Each of BENCHES builds a program, which its `.command` starts. See bench/README.md.
BENCHES += bench-rust
FIXTURES := $(CURDIR)/build/bench

.PHONY: bench

bench: $(VENV)/.ready $(BENCHES)
	$(BIN)/python bench/fixtures.py $(FIXTURES)
	$(BIN)/python bench/run.py $(FIXTURES) $(foreach bench,$(BENCHES),'$($(bench).command)')

bench-rust.command := cargo bench --quiet --locked --package ca2a-response --no-default-features \
	--features precomputed-tables --bench exchange --
