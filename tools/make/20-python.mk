LINTS += lint-python
TESTS += test-python

PYTHON_PACKAGE := $(VENV)/.package
BRIDGE_SOURCES := Cargo.lock python/Cargo.toml python/pyproject.toml \
	$(shell find core/src python/bridge -name '*.rs')

# `ca2a_response` in build/venv: editable, with a debug build of the bridge.
.PHONY: python-package
python-package: $(PYTHON_PACKAGE)

$(PYTHON_PACKAGE): $(VENV)/.ready $(BRIDGE_SOURCES)
	cd python && VIRTUAL_ENV=$(VENV) $(BIN)/maturin develop --quiet --locked
	touch $@

lint-python: $(PYTHON_PACKAGE)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy --strict python/ca2a_response tools/*.py

test-python: $(PYTHON_PACKAGE)
	$(SUITE) python $(BIN)/pytest --quiet python/tests
