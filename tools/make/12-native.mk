TESTS += test-native
DISTS += dist-command

# The cipher's generic code is compiled with the core, and would otherwise seal 4 MB a second.
OPTIMIZED_CORE := --config profile.dev.package.ca2a-response.opt-level=2
# Naming the Python bridge selects its dependencies' features, so that its build of them is reused.
NATIVE := --locked $(OPTIMIZED_CORE) --package ca2a-response-tokio --package ca2a-response-command \
	--package ca2a-response-python

.PHONY: binary binary-release

# target/debug/ca2a-response
binary:
	cargo build --quiet $(NATIVE) --bins

# target/release/ca2a-response
binary-release:
	cargo build --quiet --locked --release --package ca2a-response-command

test-native: python-package redis-server
	$(SUITE) native cargo test $(NATIVE) --package ca2a-response-example
	$(SUITE) ring cargo test --locked --package ca2a-response --features ring --test exchange \
		$(if $(wildcard ../shared/data/.),-- --include-ignored)

dist-command:
	tools/standalone-command dist
