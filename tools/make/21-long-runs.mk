# Runs that take too long for `make test`, or need more than it does.
.PHONY: fuzz mutants mutants-sealed mutants-receipts instruction-counts

CARGO_TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ca2a-response/cargo
WITH_CARGO_TOOLS := PATH="$$PATH:$(CARGO_TOOLS)/bin"
need-cargo-tool = $(WITH_CARGO_TOOLS) command -v $(1) >/dev/null || \
	cargo install --locked --root $(CARGO_TOOLS) $(1)@$(2)

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/fuzz_targets/*.rs)))
CORPUS := $(CURDIR)/build/fuzz

# The core has no unsafe code, so a sanitizer would only slow the search.
fuzz: $(VENV)/.ready
	@cargo +nightly --version || { echo "Run 'rustup toolchain install nightly'." >&2; exit 1; }
	$(call need-cargo-tool,cargo-fuzz,0.13.2)
	cd tests && $(BIN)/python -m fuzz.seeds $(CORPUS)
	for target in $(FUZZ_TARGETS); do \
		$(WITH_CARGO_TOOLS) cargo +nightly fuzz run --fuzz-dir tests/fuzz --sanitizer none \
			$$target $(CORPUS)/$$target -- -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1; \
	done

# One quick test catches most mutants; the second pass gives the rest to the slower ones. A mutant
# that loops forever (status 3) is caught, and the memory limit stops one that also allocates.
MUTANTS := ulimit -v 8000000; $(WITH_CARGO_TOOLS) RUST_BACKTRACE=0 \
	CARGO_TARGET_DIR=$(CURDIR)/target/mutants \
	cargo mutants --package ca2a-response --output build --cargo-arg=--test=exchange

mutants:
	$(call need-cargo-tool,cargo-mutants,27.1.0)
	mkdir -p build
	$(MUTANTS) || [[ $$? == [23] ]]
	$(MUTANTS) --iterate --features callee,key-files \
		--cargo-arg=--test={agents,canonical_properties} || [[ $$? == 3 ]]
	test ! -s build/mutants.out/missed.txt

# The first pass leaves out the slowest tests.
MUTANTS_SEALED := $(MUTANTS) --config .cargo/mutants-sealed.toml --cargo-arg=--test=sealed

mutants-sealed:
	$(call need-cargo-tool,cargo-mutants,27.1.0)
	mkdir -p build
	$(MUTANTS_SEALED) -- -- --skip splitting:: --skip each_have_a_limit || [[ $$? == [23] ]]
	$(MUTANTS_SEALED) --iterate --cargo-arg=--test=agents || [[ $$? == 3 ]]
	test ! -s build/mutants.out/missed.txt

MUTANTS_RECEIPTS := $(MUTANTS) --config .cargo/mutants-receipts.toml --cargo-arg=--test=sealed

mutants-receipts:
	$(call need-cargo-tool,cargo-mutants,27.1.0)
	mkdir -p build
	$(MUTANTS_RECEIPTS) -- -- grant receipt signers:: sealed_vectors:: || [[ $$? == [23] ]]
	$(MUTANTS_RECEIPTS) --iterate || [[ $$? == 3 ]]
	test ! -s build/mutants.out/missed.txt

instruction-counts:
	@command -v valgrind >/dev/null || { echo "Install valgrind." >&2; exit 1; }
	cargo test --locked --release --package ca2a-response --no-default-features \
		--test worst_cases -- --ignored --nocapture
