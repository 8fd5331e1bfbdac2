LINTS += lint-java
TESTS += test-sidecars

.PHONY: test-wheel-command

lint-java:
	javac -Xlint:all -Werror -d build/java examples/java/*.java

test-sidecars: python-package binary
	$(SUITE) sidecars $(BIN)/pytest --quiet tests/sidecars

# Not in `make test`, which gives these tests the binary. The wheel's command is the same code.
test-wheel-command:
	COMMAND=wheel $(MAKE) test-python test-callee test-agents test-parity test-sidecars test-hardware
