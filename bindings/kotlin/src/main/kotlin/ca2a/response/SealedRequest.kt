package ca2a.response

/**
 * An HTTP request for the app behind a gateway. Only the appraised key can read any of it.
 *
 * @property method such as `GET`.
 * @property url a path and query from its slash, or a whole URL at or below the client's.
 *   It is sent as it is written, so percent-encode it.
 * @property headers names and values, in order. A name may repeat. Each character of a value is one byte, as in Latin-1.
 * @property body the whole body, or null for none.
 */
public class SealedRequest(
    public val method: String,
    public val url: String,
    public val headers: List<Pair<String, String>> = emptyList(),
    public val body: ByteArray? = null,
) {
    /**
     * The same, with text as the body, in UTF-8.
     *
     * @throws InvalidInput if [body] has a lone surrogate.
     */
    public constructor(
        method: String,
        url: String,
        headers: List<Pair<String, String>> = emptyList(),
        body: String,
    ) : this(method, url, headers, body.requireUnicode("the body").toByteArray())

    /** The name alone. The request is private. */
    override fun toString(): String = "SealedRequest"
}
