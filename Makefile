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

# Most suites use one core, so `make test` runs its goals in two lanes. These take the second, and
# all that needs apt, Maven or Swift must be among them, since none can be installed twice at once.
SECOND_LANE := %-js %-kotlin %-swift check-mobile test-hardware test-testbed test-sealed

# The pipe only joins the two, so that Ctrl-C stops both. The second one's output follows.
in-two-lanes = \
	$(MAKE) --keep-going $(filter $(SECOND_LANE),$(1)) >build/second-lane.log 2>&1 </dev/null | \
	$(MAKE) --keep-going $(filter-out $(SECOND_LANE),$(1)) || status=$$?; \
	cat build/second-lane.log

# The linters' round also builds the packages that both lanes then test.
test: fresh-results
	@status=0; \
		$(call in-two-lanes,redis-server $(LINTS)); \
		$(call in-two-lanes,$(TESTS)); \
		$(MAKE) conformance-table || status=$$?; \
		$(PYTHON) tools/total.py $(RESULTS) $$status

# What to run before a commit. It needs Rust and Python alone.
CHECKS := lint-rust lint-dependencies lint-python test-rust test-testbed test-differential

check: fresh-results
	@status=0; $(MAKE) --keep-going $(CHECKS) || status=$$?; \
		$(PYTHON) tools/total.py $(RESULTS) $$status

fresh-results:
	@rm -rf $(RESULTS) build/conformance && mkdir -p build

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
