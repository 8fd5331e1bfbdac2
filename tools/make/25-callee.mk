TESTS += test-callee
BENCHES += bench-callee

test-callee: python-package
	tools/redis-server --version
	$(SUITE) callee $(BIN)/pytest --quiet tests/callee

bench-callee: python-release
bench-callee.command := $(BIN)/python bench/callee.py
