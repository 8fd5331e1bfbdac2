package ca2a.response

import ca2a.response.ffi.AppRequestFields
import ca2a.response.ffi.CallFields
import ca2a.response.ffi.ClientFields
import ca2a.response.ffi.HeaderFields
import ca2a.response.ffi.SealedCallFields
import kotlin.time.Duration

// A client's arguments, as the bridge takes them.

internal fun clientFields(
    url: String,
    headers: Map<String, String>,
    peerMaxAge: Duration,
): ClientFields =
    ClientFields(
        url = url.requireUnicode("the URL", HostReason.INVALID_URL),
        headers = headers.toList().toHeaderFields(),
        peerMaxAge = peerMaxAge.toSeconds(),
    )

internal fun callFields(
    timeout: Duration,
    headers: Map<String, String>,
): CallFields = startingCall { CallFields(timeout = timeout.toSeconds(), headers = headers.toList().toHeaderFields()) }

internal fun sealedCallFields(
    timeout: Duration?,
    idleTimeout: Duration?,
    maxOutputBytes: Int?,
    headers: Map<String, String>,
): SealedCallFields =
    startingCall {
        if (maxOutputBytes != null && maxOutputBytes < 0) throw HostReason.INVALID_INPUT.invalid("the output limit is negative")
        SealedCallFields(
            timeout = timeout?.toSeconds(),
            idleTimeout = idleTimeout?.toSeconds(),
            maxOutputBytes = maxOutputBytes?.toULong(),
            headers = headers.toList().toHeaderFields(),
        )
    }

internal fun SealedRequest.toFields(baseUrl: String): AppRequestFields =
    startingCall {
        AppRequestFields(
            method = method.requireUnicode("the method"),
            url = url.requireUnicode("the URL", HostReason.INVALID_URL),
            baseUrl = baseUrl,
            headers = headers.toHeaderFields(),
            redirectedFrom = null,
        )
    }

private fun List<Pair<String, String>>.toHeaderFields(): List<HeaderFields> =
    map { (name, value) -> HeaderFields(name = name.requireUnicode("a header"), value = value.requireUnicode("a header")) }
