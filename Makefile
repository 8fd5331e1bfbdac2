# `make test` installs what it needs and runs everything. Each area's rules are in tools/make/.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.NOTPARALLEL:
.DEFAULT_GOAL := test
MAKEFLAGS += --no-print-directory

PYTHON ?= python3
VENV := $(CURDIR)/build/venv
BIN := $(VENV)/bin
RESULTS := $(CURDIR)/build/results

# `$(SUITE) NAME COMMAND...` runs a test runner and keeps its output for the total.
SUITE := $(CURDIR)/tools/suite $(RESULTS)
# Makes pytest say why it skipped a test.
export PYTEST_ADDOPTS += -ra

# Each area adds its targets to these.
LINTS :=
TESTS :=
DISTS :=
BENCHES :=
include $(sort $(wildcard tools/make/*.mk))

.PHONY: test check fresh-results redis-server lint dist clean $(LINTS) $(TESTS) $(DISTS) $(BENCHES)

# Suites spend much of their time waiting, so `make test` runs its goals in lanes, side by side. Its
# first round installs and builds what several lanes of the second need.
PYTHON_SETUP := redis-server python-package binary lint-python
JS_SETUP := chromium $(JS_PACKED) lint-js

JS_LANE := test-js test-agents
# All else that uses apt, Maven or Swift belongs here, since none can be installed twice at once.
BINDINGS_LANE := lint-kotlin lint-swift test-kotlin test-swift test-hardware lint-bindgen
# This lane is mostly compiling, and gives way to the others, whose tests have deadlines.
RUST_LANE := test-causal test-rust test-native lint-hardware lint-testbed lint-rust check-mobile
OTHER_GOALS := $(filter-out $(PYTHON_SETUP) $(JS_SETUP) $(JS_LANE) $(BINDINGS_LANE) $(RUST_LANE), \
	$(TESTS) $(LINTS))

# Asking Cargo again would wait for its lock.
BUILT := --assume-old=binary

# $(call lane,NAME,ARGUMENTS) keeps the output for the round's end.
lane = $(MAKE) --keep-going $(2) >build/lanes/$(1).log 2>&1 </dev/null

# The pipes only join the lanes, so that Ctrl-C stops them all. No build is reused often enough here
# to repay incremental compilation.
test: export CARGO_INCREMENTAL := 0
test: fresh-results
	@status=0; \
		$(call lane,setup,$(JS_SETUP)) | \
		$(MAKE) --keep-going $(PYTHON_SETUP) || status=$$?; \
		cat build/lanes/setup.log; \
		$(call lane,js,$(BUILT) $(JS_LANE)) | \
		$(call lane,bindings,$(BUILT) $(BINDINGS_LANE)) | \
		$(call lane,rust,$(BUILT) RUSTC_WRAPPER=nice $(RUST_LANE)) | \
		$(MAKE) --keep-going $(BUILT) $(OTHER_GOALS) || status=$$?; \
		cat build/lanes/{js,bindings,rust}.log; \
		$(MAKE) conformance-table || status=$$?; \
		$(PYTHON) tools/total.py $(RESULTS) $$status

# What to run before a commit. It needs Rust and Python alone.
CHECKS := lint-rust lint-dependencies lint-python test-rust test-testbed test-differential

check: fresh-results
	@status=0; $(MAKE) --keep-going $(CHECKS) || status=$$?; \
		$(PYTHON) tools/total.py $(RESULTS) $$status

fresh-results:
	@rm -rf $(RESULTS) build/conformance && mkdir -p build/lanes

redis-server:
	tools/redis-server --version

lint: $(LINTS)

dist: $(DISTS)

clean:
	rm -rf build dist target

# The reference, and the Python tools that the suites share.
$(VENV)/.ready: tests/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -r $<
	touch $@
