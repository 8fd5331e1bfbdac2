import ca2a.response.*
import ca2a.response.receipts.Content
import ca2a.response.receipts.verifyReceipt
import java.io.File

suspend fun Client.callAndAudit(
    trust: Trust,
    rootKey: String,
) {
    val reply = sendSealedTask("agent", "a question", grant = listOf("agent"), receipt = true)
    val file = File("receipt.json")
    file.writeText(checkNotNull(reply.receipt).withoutSalts(ContentName.PAYLOAD).toJson())

    // Anyone can do this later, offline.
    val facts = verifyReceipt(file.readBytes(), trust, listOf(rootKey), output = Content(reply.output))
    println("${facts.user} asked for ${facts.capability}: ${facts.outcome} ${facts.checked}")
}

/** For an agent that gives receipts, like the one at /tasks in bindings/tests/gateway.py. */
suspend fun main(args: Array<String>) {
    val (url, agentKey, agentSigner, rootKey) = args
    val trust = Trust.pinnedKey(agentKey, signers = listOf(agentSigner))
    val chain = Chain.fromJson(File("chain.json").readBytes())
    val identity = Identity(chain, SigningKey.parse(File("caller.pem").readBytes()))
    Client(url, identity, trust).callAndAudit(trust, rootKey)
}
