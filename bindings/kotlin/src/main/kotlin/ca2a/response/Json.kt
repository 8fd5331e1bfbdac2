package ca2a.response

import ca2a.response.ffi.ffiCanonicalize
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonObject

/** Past the profile's limit of 64, and well within any thread's stack. */
private const val PRINTED_DEPTH = 70

/**
 * The canonical form of the JSON value in [raw].
 *
 * @throws InvalidJson if the profile does not allow it.
 */
public fun canonicalize(raw: ByteArray): ByteArray = raw.lend(::ffiCanonicalize)

internal fun ByteArray.decodeJson(): JsonElement = Json.parseToJsonElement(decodeToString())

internal fun ByteArray.decodeJsonObject(): JsonObject = decodeJson().jsonObject

/** Keeps every fault for the core to name: a lone surrogate becomes its escape, never `?`. */
internal fun JsonElement.encodeJson(): ByteArray {
    val text = cutBelow(PRINTED_DEPTH).toString()
    val escaped =
        buildString(text.length) {
            text.forEachIndexed { index, char ->
                if (text.isLoneSurrogateAt(index)) append("\\u").append(char.code.toString(16)) else append(char)
            }
        }
    return escaped.toByteArray()
}

private fun JsonElement.cutBelow(depth: Int): JsonElement =
    when {
        depth == 0 -> JsonNull
        this is JsonObject -> JsonObject(mapValues { it.value.cutBelow(depth - 1) })
        this is JsonArray -> JsonArray(map { it.cutBelow(depth - 1) })
        else -> this
    }
