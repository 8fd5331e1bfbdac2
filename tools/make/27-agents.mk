TESTS += test-agents test-parity

# Beside the environment, which has the current version under the same name.
A2A_0_3 := build/a2a-0.3/.ready

$(A2A_0_3): tests/agents/requirements-0.3.txt $(VENV)/.ready
	rm -rf $(@D)
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --target $(@D) -r $<
	touch $@

# The JavaScript MCP SDK has a lock of its own, since it brings some ninety packages.
MCP_JS := tests/agents/mcp-js/node_modules/.package-lock.json

$(MCP_JS): tests/agents/mcp-js/package-lock.json
	npm ci --prefix tests/agents/mcp-js --ignore-scripts --no-audit --no-fund
	touch $@

# The last prerequisite is JS_PACKED, which a later file defines.
test-agents: python-package binary $(A2A_0_3) $(MCP_JS) wasm/test/node_modules/ca2a-response/package.json
	$(SUITE) agents $(BIN)/pytest --quiet tests/agents

test-parity: python-package binary wasm/test/node_modules/ca2a-response/package.json
	$(SUITE) parity $(BIN)/pytest --quiet tests/parity
