package ca2a.response

import ca2a.response.ffi.AppRequestFields
import ca2a.response.ffi.HeaderFields
import ca2a.response.ffi.TaskFields
import kotlinx.serialization.json.JsonObject
import kotlin.time.Duration

/** What the application gave one call. Where an option is absent, the core has the default. */
internal class Task(
    private val capability: String,
    private val payload: ByteArray?,
    private val recordId: String?,
    private val parentRecordHash: String?,
    val attester: Attester?,
    private val timeout: Duration? = null,
    private val headers: Map<String, String> = emptyMap(),
    val identity: Identity? = null,
    private val sealed: SealedOptions = SealedOptions(),
    private val http: SealedRequest? = null,
    private val messageFields: JsonObject? = null,
) {
    /** @throws NotSent for what cannot cross the bridge. */
    fun toFields(): TaskFields =
        startingCall {
            TaskFields(
                capability = capability.requireUnicode("the capability"),
                payload = payload,
                recordId = recordId?.requireUnicode("the record ID"),
                identity = identity?.handle,
                parentRecordHash = parentRecordHash?.requireUnicode("the parent record hash"),
                attestCaller = attester != null,
                headers = headers.toList().toHeaderFields(),
                timeout = timeout?.toSeconds(),
                messageFields = messageFields?.encodeJson(),
                grant = sealed.grant?.map { it.requireUnicode("a capability") },
                grantLifetime = sealed.grantLifetime?.toSeconds(),
                receipt = sealed.receipt,
                idleTimeout = sealed.idleTimeout?.toSeconds(),
                maxOutputBytes = sealed.maxOutputBytes?.unsigned("the output limit"),
                http = http?.toFields(),
                redirectedFrom = null,
                fixedSecrets = null,
            )
        }
}

/** The options that a base call lacks. */
internal class SealedOptions(
    val idleTimeout: Duration? = null,
    val maxOutputBytes: Int? = null,
    val grant: Collection<String>? = null,
    val grantLifetime: Duration? = null,
    val receipt: Boolean = false,
)

private fun SealedRequest.toFields(): AppRequestFields =
    AppRequestFields(
        method = method.requireUnicode("the method"),
        target = url.requireUnicode("the URL", HostReason.INVALID_URL),
        headers = headers.toHeaderFields(),
    )

internal fun List<Pair<String, String>>.toHeaderFields(): List<HeaderFields> =
    map { (name, value) -> HeaderFields(name = name.requireUnicode("a header"), value = value.requireUnicode("a header")) }
