import ca2a.response.*
import java.io.File

suspend fun main(args: Array<String>) {
    val (url, agentKey) = args
    val chain = Chain.fromJson(File("chain.json").readBytes())
    val identity = Identity(chain, SigningKey.parse(File("caller.pem").readBytes()))
    val client = Client(url, identity, Trust.pinnedKey(agentKey))
    val reply = client.sendTask("read", payload = "hello".toByteArray())
    println("${reply.assurance}: ${reply.body}")
}
