import ca2a.response.*
import kotlinx.serialization.json.jsonObject
import java.io.File
import kotlin.time.Duration.Companion.minutes

suspend fun Client.callPrivately(document: ByteArray) {
    val reply = sendSealedTask("echo", document, timeout = 10.minutes)
    println(reply.json().jsonObject["scores"])

    val stream = streamSealedTask("pause", "0.1")
    stream.collect { item -> println(item.decodeToString()) } // Any end but `accepted` throws here.
    println("whole: ${stream.accepted?.assurance}")
}

/** For an agent like tests/callee/sealed_agent.py. */
suspend fun main(args: Array<String>) {
    val (url, agentKey) = args
    val chain = Chain.fromJson(File("chain.json").readBytes())
    val identity = Identity(chain, SigningKey.parse(File("caller.pem").readBytes()))
    Client(url, identity, Trust.pinnedKey(agentKey)).callPrivately("a private document".toByteArray())
}
