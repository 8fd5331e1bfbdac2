package ca2a.response

import kotlinx.coroutines.runBlocking
import org.junit.jupiter.api.Timeout
import java.io.IOException
import java.net.InetAddress
import java.net.ServerSocket
import java.util.concurrent.CompletableFuture
import kotlin.test.Test
import kotlin.test.assertFailsWith
import kotlin.test.assertTrue

/** Bytes that OkHttp and Okio would buffer without ever giving us one. */
@Timeout(60)
class EndlessFramingTest {
    private fun assertHangsUpAfter(start: String) {
        ServerSocket(0, 1, InetAddress.getByName("127.0.0.1")).use { server ->
            val wasCutOff =
                CompletableFuture.supplyAsync {
                    server.accept().use { socket ->
                        val (output, filler) = socket.getOutputStream() to ByteArray(1 shl 20) { 'a'.code.toByte() }
                        output.write("HTTP/1.1 200 OK\r\n$start".toByteArray(Charsets.ISO_8859_1))
                        runCatching { repeat(64) { output.write(filler) } }.exceptionOrNull() is IOException
                    }
                }
            val client = Client("http://127.0.0.1:${server.localPort}", Testbed.identity, Trust.unattested())
            assertFailsWith<NotSent> { runBlocking { client.connect() } }
            assertTrue(wasCutOff.get())
        }
    }

    @Test
    fun `a chunk's line has an end`() = assertHangsUpAfter("Transfer-Encoding: chunked\r\n\r\n1;")

    @Test
    fun `so has the name in a gzip header`() =
        assertHangsUpAfter("Content-Encoding: gzip\r\n\r\n\u001f\u008b\u0008\u0008" + "\u0000".repeat(6))
}
