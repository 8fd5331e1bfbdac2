# This file sorts last, so that in `make test` the table follows the suites whose results it reads.
TESTS += conformance-table
LANGUAGE_SUITES := test-rust test-python test-js test-kotlin test-swift

.PHONY: conformance

conformance:
	rm -rf build/conformance
	status=0; $(MAKE) --keep-going $(LANGUAGE_SUITES) || status=$$?; \
		$(MAKE) conformance-table; exit $$status

conformance-table:
	@$(PYTHON) tests/conformance/table.py build/conformance
