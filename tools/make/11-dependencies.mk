LINTS += lint-dependencies

# Advisories are left out, because they need the network and change from day to day. One file
# serves two workspaces, so each leaves some of its entries unused.
DENY_CHECK := check licenses bans sources --config deny.toml \
	--allow license-not-encountered --allow license-exception-not-encountered --allow unused-wrapper

lint-dependencies:
	tools/cargo-deny --locked --workspace $(DENY_CHECK)
	tools/cargo-deny --locked --manifest-path tests/fuzz/Cargo.toml $(DENY_CHECK) \
		--allow unmatched-skip --allow unnecessary-skip
