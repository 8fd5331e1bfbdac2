TESTS += test-sealed

# The second prerequisite is JS_PACKED, which a later file defines.
test-sealed: python-package wasm/test/node_modules/ca2a-response/package.json
	$(SUITE) sealed $(BIN)/pytest --quiet tests/sealed
