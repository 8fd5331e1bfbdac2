LINTS += lint-python
TESTS += test-python
DISTS += dist-python
BENCHES += bench-python bench-python-sealed

PYTHON_PACKAGE := $(VENV)/.package
PYTHON_BRIDGE_SOURCES := Cargo.lock python/Cargo.toml python/pyproject.toml tools/python_shapes.py \
	$(shell find core/src native python/bridge -type f)
MATURIN := cd python && VIRTUAL_ENV=$(VENV) $(BIN)/maturin

.PHONY: python-package python-release demo

# `ca2a_response` in build/venv: editable, with a debug build of the bridge.
python-package: $(PYTHON_PACKAGE)

$(PYTHON_PACKAGE): $(VENV)/.ready $(PYTHON_BRIDGE_SOURCES)
	$(MATURIN) develop --quiet --locked $(OPTIMIZED_CORE)
	$(BIN)/python tools/python_shapes.py >python/ca2a_response/_shapes.pyi
	touch $@

# The same with a release build, until the next `python-package`.
python-release: $(VENV)/.ready
	rm -f $(PYTHON_PACKAGE)
	$(MATURIN) develop --quiet --locked --release

lint-python: $(PYTHON_PACKAGE) $(VENV)/.rivals
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy --strict python/ca2a_response tools/*.py
	$(BIN)/mypy --strict --follow-untyped-imports examples/*.py examples/*/*.py bench/*.py

test-python: $(PYTHON_PACKAGE) binary
	$(SUITE) python $(BIN)/pytest --quiet python/tests

# The demo has an environment of its own, without the tests' tools or an optimized core.
DEMO := build/demo

$(DEMO)/.ready: $(PYTHON_BRIDGE_SOURCES) $(shell find python/ca2a_response -name '*.py')
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/pip install --quiet --disable-pip-version-check ./python \
		--config-settings='build-args=--locked --profile dev' \
		$$(grep ^ca2a-runtime tests/requirements.txt)
	touch $@

demo: $(DEMO)/.ready
	@$(DEMO)/bin/python examples/python_demo.py
	@$(DEMO)/bin/python examples/python_demo_sealed.py
	@$(DEMO)/bin/python examples/python_demo_audit.py

# With that tag, maturin fails if the library needs anything newer than glibc 2.17.
dist-python: $(VENV)/.ready
ifeq ($(shell uname -s),Linux)
	cd python && ../tools/with-old-glibc $(BIN)/maturin build --locked --release \
		--compatibility manylinux2014 --out $(CURDIR)/dist
else
	$(MATURIN) build --locked --release --out $(CURDIR)/dist
endif
	$(MATURIN) sdist --out $(CURDIR)/dist

bench-python: python-release
bench-python.command := $(BIN)/python bench/python_exchange.py
bench-python-sealed: python-release $(VENV)/.rivals
bench-python-sealed.command := $(BIN)/python bench/python_sealed.py

# The benchmarks run these packages, and their type check reads them.
$(VENV)/.rivals: bench/requirements.txt $(VENV)/.ready
	$(BIN)/pip install --quiet --disable-pip-version-check -r $<
	touch $@
