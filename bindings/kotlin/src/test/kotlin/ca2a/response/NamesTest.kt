package ca2a.response

import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals

/** Holds this SDK's lists of names to `names.json`, which a Rust test holds to the core. */
class NamesTest {
    private val core = json(repository.resolve("tests/conformance/names.json").readText())

    @Test
    fun `each enum has the core's names`() {
        assertEquals(core.texts("assurance"), Assurance.entries.map(Assurance::toString))
        assertEquals(core.texts("execution"), Execution.entries.map(Execution::toString))
        assertEquals(core.texts("stage"), Stage.entries.map(Stage::toString))
        assertEquals(core.texts("receipt_content"), ContentName.entries.map(ContentName::toString))
    }

    @Test
    fun `each reason that the SDK gives by itself is one of the core's`() {
        for (reason in HostReason.entries) assertContains(core.texts("call_reason"), reason.invalid("").reason)
    }
}
