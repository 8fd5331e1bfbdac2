package ca2a.response

import ca2a.response.receipts.Content
import ca2a.response.receipts.Facts
import ca2a.response.receipts.InvalidReceipt
import ca2a.response.receipts.Parent
import ca2a.response.receipts.lineage
import ca2a.response.receipts.verifyReceipt
import ca2a.response.revocation.Snapshot
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonPrimitive
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertTrue

class ReceiptVectorsTest {
    @Test
    fun `every vector passes`() {
        val cases = json(repository.resolve("tests/vectors/receipts.json").readText()).list("cases")
        val results = cases.associate { it.text("id") to (runBlocking { observe(it) } == it.field("expect")) }
        record(results, "kotlin.receipt-vectors.json")
        assertTrue(results.isNotEmpty())
        assertEquals(emptySet(), results.filterValues { !it }.keys)
    }

    private suspend fun observe(case: JsonElement): JsonElement =
        try {
            if (case.text("kind") == "lineage") {
                val parents = lineage(case.list("files").map { verify(it.joined(), case) })
                jsonOf("parents" to JsonArray(parents.map { it.toJson() }))
            } else {
                jsonOf("facts" to verify(case.bytes("file"), case).toJson())
            }
        } catch (error: InvalidReceipt) {
            jsonOf("check" to error.check)
        } catch (error: InvalidInput) {
            jsonOf("reason" to error.reason)
        }

    private suspend fun verify(
        file: ByteArray,
        case: JsonElement,
    ): Facts {
        fun content(name: String) = case.optional("contents")?.optional(name)?.let { Content(it.joined()) }
        val policy = case.field("policy")
        val verifier = Verifier { checkNotNull(case.optionalText("measurement")) }.takeIf { policy.text("trust") == "verifier" }
        return verifyReceipt(
            file,
            Trust.fromPolicy(policy.toString().toByteArray(), verifier),
            case.texts("trusted_issuers"),
            payload = content("payload"),
            request = content("request"),
            output = content("output"),
            response = content("response"),
            body = content("body"),
            revocations = case.optional("snapshot")?.let { Snapshot.fromJson(it.joined()) },
            at = case.optionalText("at")?.toLong(),
            maxDepth = case.optionalText("max_depth")?.toInt(),
        )
    }
}

private fun Parent.toJson() =
    when (this) {
        Parent.None -> JsonNull
        is Parent.Proven -> JsonPrimitive(index)
        Parent.Unproven -> JsonPrimitive("unproven")
    }

private fun List<Any>.toJson() = JsonArray(map { JsonPrimitive(it.toString()) })

private fun Facts.toJson() =
    jsonOf(
        "user" to user,
        "subject" to subject,
        "capability" to capability,
        "request_sha256" to requestSha256,
        "parent_request_sha256" to parentRequestSha256,
        "record_id" to recordId,
        "parent_record_hash" to parentRecordHash,
        "granted_scope" to grantedScope?.toJson(),
        "signer" to signer,
        "assurance" to assurance,
        "measurement" to measurement,
        "issued_at" to issuedAt,
        "outcome" to outcome,
        "status" to status,
        "code" to code,
        "http_status" to httpStatus,
        "checked" to checked.toJson(),
        "revocations_as_of" to revocationsAsOf,
    )
