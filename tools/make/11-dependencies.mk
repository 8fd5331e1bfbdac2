LINTS += lint-dependencies

# Advisories are left out, because they need the network and change from day to day. One file
# serves two workspaces, so each leaves some of its entries unused.
DENY_CHECK := check licenses bans sources --config deny.toml \
	--allow license-not-encountered --allow license-exception-not-encountered --allow unused-wrapper

# deny.toml bans a crate from the whole workspace, or by its direct parent. These are right beneath
# native/, and wrong at any depth beneath the crates that browsers and phones run. The core has
# `ring` only as a feature that is off by default.
NATIVE_ONLY := cc|ring|tokio
PORTABLE := --package ca2a-response-wasm --package ca2a-response-ffi

lint-dependencies:
	crates=$$(cargo tree --locked $(PORTABLE) --all-features --target all --prefix none && \
		cargo tree --locked --package ca2a-response --target all --prefix none); \
		if grep -E '^($(NATIVE_ONLY)) ' <<<"$$crates"; then \
			echo 'Only native/ may depend on these, and not the core or its portable bridges.'; exit 1; \
		fi
	tools/cargo-deny --locked --workspace $(DENY_CHECK)
	tools/cargo-deny --locked --manifest-path tests/fuzz/Cargo.toml $(DENY_CHECK) \
		--allow unmatched-skip --allow unnecessary-skip
