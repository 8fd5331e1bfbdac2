LINTS += lint-testbed
TESTS += test-testbed
TESTBED := tests/vectors tests/peer tests/conformance

lint-testbed: $(VENV)/.ready
	$(BIN)/ruff format --check $(TESTBED)
	$(BIN)/ruff check $(TESTBED)

test-testbed: $(VENV)/.ready
	$(SUITE) testbed $(BIN)/pytest --quiet $(TESTBED)

.PHONY: vectors
vectors: $(VENV)/.ready
	$(BIN)/python tests/vectors/generator/generate.py
