LANGUAGE_SUITES := test-rust test-native test-python test-js test-kotlin test-swift

.PHONY: conformance conformance-table

conformance:
	rm -rf build/conformance
	status=0; $(MAKE) --keep-going $(LANGUAGE_SUITES) || status=$$?; \
		$(MAKE) conformance-table; exit $$status

conformance-table:
	@$(PYTHON) tests/conformance/table.py build/conformance
