# The JavaScript MCP SDK has a lock of its own, since it brings some ninety packages.
MCP_JS := tests/agents/mcp-js/node_modules/.package-lock.json

$(MCP_JS): tests/agents/mcp-js/package-lock.json
	npm ci --prefix tests/agents/mcp-js --ignore-scripts --no-audit --no-fund
	touch $@

test-agents: $(MCP_JS)
