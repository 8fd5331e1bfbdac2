package ca2a.response

import ca2a.response.ffi.ffiCanonicalize
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.jsonObject

/** Printing recurses, so deeper values are cut off. What is left is still past the limit of 64, and the core refuses it. */
private const val PRINTED_DEPTH = 70

private val JSON_LITERAL = Regex("""null|true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?""")

/**
 * The canonical form of the JSON value in [raw].
 *
 * @throws InvalidJson if the profile does not allow it.
 */
public fun canonicalize(raw: ByteArray): ByteArray = raw.withNativeCopy(::ffiCanonicalize)

internal fun ByteArray.decodeJson(): JsonElement = Json.parseToJsonElement(decodeToString())

internal fun ByteArray.decodeJsonObject(): JsonObject = decodeJson().jsonObject

/** For bytes that the core has not checked. The parser's error is dropped, because it quotes them. */
internal fun ByteArray.decodeOrdinaryJsonOrNull(): JsonElement? =
    try {
        Json.parseToJsonElement(decodeToString(throwOnInvalidSequence = true)).takeIf { it.hasOnlyJsonLiterals() }
    } catch (_: Exception) {
        null
    } catch (_: StackOverflowError) {
        null
    }

/** The parser takes any bare word for a literal. */
private fun JsonElement.hasOnlyJsonLiterals(): Boolean =
    when (this) {
        is JsonObject -> values.all { it.hasOnlyJsonLiterals() }
        is JsonArray -> all { it.hasOnlyJsonLiterals() }
        is JsonPrimitive -> isString || JSON_LITERAL.matches(content)
    }

/** Leaves it to the core to refuse bad JSON. So a lone surrogate is written as its escape, where UTF-8 would make it `?`. */
internal fun JsonElement.encodeJson(): ByteArray {
    val text = truncatedAtDepth(PRINTED_DEPTH).toString()
    val escaped =
        buildString(text.length) {
            text.forEachIndexed { index, char ->
                if (text.isLoneSurrogateAt(index)) append("\\u").append(char.code.toString(16)) else append(char)
            }
        }
    return escaped.toByteArray()
}

private fun JsonElement.truncatedAtDepth(depth: Int): JsonElement =
    when {
        depth == 0 -> JsonNull
        this is JsonObject -> JsonObject(mapValues { it.value.truncatedAtDepth(depth - 1) })
        this is JsonArray -> JsonArray(map { it.truncatedAtDepth(depth - 1) })
        else -> this
    }
