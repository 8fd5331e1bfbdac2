TESTS += test-stored

test-stored: python-package binary redis-server
	$(SUITE) stored $(BIN)/pytest --quiet tests/stored
