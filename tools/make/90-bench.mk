BENCH := $(CURDIR)/build/bench
BENCHES += bench-rust

.PHONY: bench bench-fixtures

bench:
	rm -rf $(BENCH)/results
	$(MAKE) $(BENCHES)
	$(PYTHON) bench/report.py $(BENCH)/results

bench-fixtures: $(VENV)/.ready
	$(BIN)/python bench/fixtures.py $(BENCH)

bench-rust: bench-fixtures
	cargo bench --locked --package ca2a-response --no-default-features \
		--features precomputed-tables --bench exchange -- $(BENCH)
