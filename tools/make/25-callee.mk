TESTS += test-callee
BENCHES += bench-callee bench-stream bench-a2a

test-callee: python-package binary redis-server
	$(SUITE) callee $(BIN)/pytest --quiet tests/callee

# Not in `make test`: it needs nginx, and takes two minutes.
.PHONY: nginx
nginx: python-package binary redis-server
	@command -v nginx >/dev/null || { echo "Install nginx." >&2; exit 1; }
	$(BIN)/pytest --quiet tests/callee/behind_nginx.py

bench-callee bench-stream bench-a2a: python-release
bench-callee.command := $(BIN)/python bench/callee.py
bench-stream.command := $(BIN)/python bench/stream.py
bench-a2a.command := $(BIN)/python bench/a2a_gateway.py

# Not in `make test` either: it loads the machine for five minutes.
.PHONY: load
load: binary-release python-release wasm/test/node_modules/ca2a-response/package.json
	$(BIN)/python bench/floods.py
	$(BIN)/python bench/load.py
