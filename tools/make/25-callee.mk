TESTS += test-callee
BENCHES += bench-callee

test-callee: python-package
	tools/redis-server --version
	$(SUITE) callee $(BIN)/pytest --quiet tests/callee

bench-callee: bench-fixtures python-release
	$(BIN)/python bench/callee.py $(BENCH)/results
