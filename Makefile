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

.PHONY: test check lint dist clean $(LINTS) $(TESTS) $(DISTS) $(BENCHES)

test: GOALS = lint $(TESTS)
# What to run before a commit. It needs Rust and Python alone.
check: GOALS = lint-rust lint-dependencies lint-python test-rust test-testbed test-differential

test check:
	@rm -rf $(RESULTS) build/conformance
	@status=0; $(MAKE) --keep-going $(GOALS) || status=$$?; \
		$(PYTHON) tools/total.py $(RESULTS) $$status

lint: $(LINTS)

dist: $(DISTS)

clean:
	rm -rf build dist target

# The reference, and the Python tools that the suites share.
$(VENV)/.ready: tests/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -r $<
	touch $@
