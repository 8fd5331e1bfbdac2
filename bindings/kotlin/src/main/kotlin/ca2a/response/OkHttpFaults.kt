package ca2a.response

import ca2a.response.ffi.FaultName
import java.io.EOFException
import java.io.IOException
import java.net.ConnectException
import java.net.NoRouteToHostException
import java.net.ProtocolException
import java.net.SocketException
import java.net.UnknownHostException
import java.security.cert.CertPathBuilderException
import java.security.cert.CertificateExpiredException
import java.security.cert.CertificateNotYetValidException
import javax.net.ssl.SSLException
import javax.net.ssl.SSLPeerUnverifiedException

// Which of the core's faults an error of OkHttp's is. Only types are read, never text.

private const val MAX_CAUSES = 16

/** For a request of which nothing has left. */
internal fun Throwable.faultWhileConnecting(
    hasProxy: Boolean,
    hasPins: Boolean,
): FaultName? =
    when {
        this is SSLException -> tlsFault(hasPins)

        hasProxy -> proxyFault()

        this is UnknownHostException -> FaultName.NAME_NOT_FOUND

        this is NoRouteToHostException -> FaultName.UNREACHABLE

        // Android wraps other failures in this type too, with a cause of its own.
        causes.last() is ConnectException -> FaultName.REFUSED

        else -> null
    }

/** For a request that may have left, and whose reply has not begun. */
internal fun Throwable.faultWhileWaiting(): FaultName? =
    when {
        this is ProtocolException -> FaultName.NOT_HTTP
        has<EOFException>() || has<SocketException>() -> FaultName.HUNG_UP
        else -> null
    }

/** For a reply's body. */
internal fun Throwable.faultWhileReading(isCompressed: Boolean): FaultName? {
    // Okio reports a bad stream with no subclass, and a broken connection has one.
    return FaultName.UNDECODABLE.takeIf { isCompressed && javaClass == IOException::class.java }
}

private fun Throwable.proxyFault(): FaultName? =
    when {
        this is UnknownHostException -> FaultName.PROXY_NOT_FOUND
        this is ConnectException || this is NoRouteToHostException -> FaultName.PROXY_UNREACHABLE
        this is IOException -> FaultName.PROXY_REFUSED
        else -> null
    }

private fun SSLException.tlsFault(hasPins: Boolean): FaultName =
    when {
        has<CertificateExpiredException>() || has<CertificateNotYetValidException>() -> FaultName.CERTIFICATE_OUT_OF_DATE
        has<CertPathBuilderException>() -> FaultName.UNKNOWN_AUTHORITY
        this is SSLPeerUnverifiedException && !hasPins -> FaultName.WRONG_HOST_NAME
        else -> FaultName.TLS
    }

private val Throwable.causes: Sequence<Throwable> get() = generateSequence(this) { it.cause }.take(MAX_CAUSES)

private inline fun <reified Kind> Throwable.has(): Boolean = causes.any { it is Kind }
