LINTS += lint-kotlin
TESTS += test-kotlin
DISTS += dist-kotlin
BENCHES += bench-kotlin

KOTLIN := bindings/kotlin
KOTLIN_BUILD := $(CURDIR)/build/kotlin
SUREFIRE_REPORTS := $(KOTLIN)/target/surefire-reports
# Maven's runs are too short to repay the optimizing JIT compiler.
MVN := MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC $${MAVEN_OPTS:-}" \
	mvn --batch-mode --no-transfer-progress
# Where JNA looks in a jar for this machine's library.
JNA_FOLDER := $(shell uname -sm | tr 'A-Z _' 'a-z--' | sed s/arm64/aarch64/)

.PHONY: install-kotlin aar maven

maven:
	@command -v mvn >/dev/null || { echo "Install Maven, and a JDK of version 17 or later." >&2; exit 1; }

$(KOTLIN_BUILD)/.bridge: $(BRIDGE_SOURCES)/.ready $(KOTLIN)/internal.sed
	rm -rf $(@D) && mkdir -p $(@D)/sources $(@D)/resources/$(JNA_FOLDER) $(@D)/resources/META-INF
	sed -E -f $(KOTLIN)/internal.sed $(BRIDGE_SOURCES)/ca2a/response/ffi/*.kt > $(@D)/sources/Ffi.kt
	strip -x -o $(@D)/resources/$(JNA_FOLDER)/$(notdir $(BRIDGE_SHARED)) $(BRIDGE_SHARED)
	cp LICENSE $(@D)/resources/META-INF/LICENSE-ca2a-response
	touch $@

$(KOTLIN_BUILD)/.jar: $(KOTLIN_BUILD)/.bridge $(KOTLIN)/pom.xml $(shell find $(KOTLIN)/src/main) | maven
	rm -rf $(KOTLIN)/target
	$(MVN) --quiet --file $(KOTLIN) package -Dmaven.test.skip
	touch $@

# Puts the jar in the local Maven repository.
install-kotlin: $(KOTLIN_BUILD)/.jar
	$(MVN) --quiet --file $(KOTLIN) jar:jar install:install

# $(call kotlin-consumer,FOLDER) builds a separate project against the installed jar.
kotlin-consumer = rm -rf $(1)/target && $(MVN) --quiet --file $(1) compile dependency:copy-dependencies

lint-kotlin: maven
	$(MVN) --quiet --file $(KOTLIN) ktlint:check

# Surefire says why it skipped a test in its XML reports alone.
test-kotlin: install-kotlin python-package
	$(call kotlin-consumer,examples/kotlin)
	rm -rf $(SUREFIRE_REPORTS)
	$(SUITE) kotlin env $(MVN) --file $(KOTLIN) kotlin:test-compile@test-compile surefire:test
	sed -n '/<skipped/p' $(SUREFIRE_REPORTS)/*.xml >>$(RESULTS)/kotlin.log

dist-kotlin: $(KOTLIN_BUILD)/.jar
	mkdir -p dist && jar=$$(basename $(KOTLIN)/target/*.jar .jar) && \
		cp $(KOTLIN)/target/$$jar.jar dist/ && cp $(KOTLIN)/pom.xml dist/$$jar.pom

aar: $(KOTLIN_BUILD)/.jar
	tools/android-aar $(KOTLIN)/target/*.jar dist

bench-kotlin: install-kotlin
	$(call kotlin-consumer,bench/kotlin)
bench-kotlin.command := java -cp bench/kotlin/target/classes:bench/kotlin/target/dependency/* ExchangeKt
