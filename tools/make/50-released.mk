# The compatibility guard: what was written against a release must still build and pass.
# See tests/released/README.md.
TESTS += test-released

RELEASED := tests/released
RELEASED_CRATES := --package 'ca2a-response-released-*'

.PHONY: test-released-rust test-released-python test-released-checks semver
test-released: test-released-rust test-released-python test-released-checks

test-released-rust:
	$(SUITE) released-rust cargo test --locked --all-features $(RELEASED_CRATES)
	for feature in '' default callee key-files precomputed-tables sev-snp tdx; do \
		cargo check --locked --quiet --tests $(RELEASED_CRATES) \
			--no-default-features --features "$$feature"; \
	done

# One run for each release, since their modules share names.
test-released-python: python-package
	tools/redis-server --version
	while read -r version _; do \
		$(SUITE) released-python-$$version $(BIN)/pytest --quiet $(RELEASED)/$$version/python </dev/null; \
	done <$(RELEASED)/commits.txt

test-released-checks: python-package
	$(SUITE) released-checks $(BIN)/pytest --quiet $(RELEASED)/test_{frozen,python_api}.py

# Not in `make test`, because the checker takes a quarter of an hour of CPU to compile. The release
# type is given, so that no change of version excuses a break.
semver:
	$(call need-cargo-tool,cargo-semver-checks,0.51.0)
	while read -r _ commit; do \
		$(WITH_CARGO_TOOLS) cargo semver-checks --package ca2a-response --all-features \
			--baseline-rev $$commit --release-type minor; \
	done <$(RELEASED)/commits.txt
