package ca2a.response

import ca2a.response.revocation.ChainRefused
import ca2a.response.revocation.InvalidRevocation
import ca2a.response.revocation.Snapshot
import ca2a.response.revocation.Statement
import ca2a.response.revocation.revoke
import ca2a.response.revocation.verifyChain
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.JsonElement
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.time.Duration.Companion.minutes
import kotlin.time.Duration.Companion.seconds

class RevocationTest {
    private val vectors = json(repository.resolve("tests/vectors/revocation.json").readText())
    private val root = SigningKey.generate()
    private val chain = runBlocking { Chain.issue(root, root.publicKey, listOf("read")) }

    @Test
    fun `every vector passes`() {
        val kinds = mapOf("check" to ::check, "sign" to ::sign, "merge" to ::merge)
        val results = vectors.list("cases").associate { it.text("id") to (kinds.getValue(it.text("kind"))(it) == it.field("expect")) }
        record(results, "kotlin.revocation-vectors.json")
        assertEquals(emptySet(), results.filterValues { !it }.keys)
    }

    @Test
    fun `a statement made now revokes now, and reads back`() {
        val statement = runBlocking { revoke(chain, root) }
        val snapshot = Snapshot.fromJson(Snapshot.of(listOf(statement)).toJson())
        assertEquals(listOf(Statement.fromJson(statement.toJson())), snapshot.statements)
        assertEquals(root.publicKey, statement.revoker)

        fun verify(held: Snapshot) = verifyChain(chain, listOf(root.publicKey), revocations = held, maxRevocationStaleness = 10.minutes)
        assertEquals(true, verify(Snapshot.of()).revocationChecked)
        assertEquals("CREDENTIAL_REVOKED", assertFailsWith<ChainRefused> { verify(snapshot) }.code)
    }

    @Test
    fun `a failing signer and negative numbers are refused`() {
        val offline =
            object : Signer {
                override val publicKey = root.publicKey

                override suspend fun sign(message: ByteArray): ByteArray = error("offline")
            }
        assertInvalidInput("signer_failed") { runBlocking { revoke(chain, offline) } }
        assertInvalidInput("invalid_input") { verifyChain(chain, listOf(root.publicKey), maxDepth = -1) }
        assertInvalidInput("invalid_input") { verifyChain(chain, listOf(root.publicKey), maxRevocationStaleness = (-1).seconds) }
    }

    private fun chainOf(case: JsonElement) = Chain.fromJson(vectors.field("chains").field(case.text("chain")).toString())

    private fun check(case: JsonElement): JsonElement =
        try {
            val verified =
                verifyChain(
                    chainOf(case),
                    case.texts("trusted_issuers"),
                    at = case.optionalText("at")?.toLong(),
                    maxDepth = case.optionalText("max_depth")?.toInt(),
                    revocations = case.optional("snapshot")?.let { Snapshot.fromJson(it.joined()) },
                    maxRevocationStaleness = case.optionalText("max_staleness")?.toInt()?.seconds,
                )
            jsonOf("code" to null, "hop" to null, "as_of" to verified.revocationsAsOf)
        } catch (error: ChainRefused) {
            jsonOf("code" to error.code, "hop" to error.hop, "as_of" to null)
        } catch (error: InvalidRevocation) {
            jsonOf("code" to error.code, "hop" to null, "as_of" to null)
        }

    private fun sign(case: JsonElement): JsonElement =
        try {
            val key = SigningKey.fromBytes(case.text("revoker_seed").hexToByteArray())
            val statement = runBlocking { revoke(chainOf(case), key, case.optionalText("hop")?.toInt(), case.text("issued_at").toLong()) }
            jsonOf("statement" to statement.toJson(), "reason" to null)
        } catch (error: InvalidInput) {
            jsonOf("statement" to null, "reason" to error.reason)
        }

    private fun merge(case: JsonElement): JsonElement =
        jsonOf("snapshot" to Snapshot.fromJson(case.bytes("snapshot")).merge(Snapshot.fromJson(case.bytes("other"))).toJson())
}
