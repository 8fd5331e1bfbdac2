TESTS += test-stored

test-stored: python-package redis-server
	$(SUITE) stored $(BIN)/pytest --quiet tests/stored
