package ca2a.response

import ca2a.response.receipts.Facts
import org.junit.jupiter.api.io.TempDir
import java.io.File
import java.util.concurrent.TimeUnit
import java.util.jar.JarFile
import kotlin.metadata.KmDeclarationContainer
import kotlin.metadata.Visibility
import kotlin.metadata.jvm.KotlinClassMetadata
import kotlin.metadata.visibility
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertNotNull
import kotlin.test.assertTrue

/** The jar as a user gets it: examples/kotlin is a separate project, built against it beforehand. */
class PackageTest {
    private val example = repository.resolve("examples/kotlin")
    private val version = Regex("""(?m)^version = "(.+)"""").find(repository.resolve("Cargo.toml").readText())!!.groupValues[1]
    private val jar = example.resolve("target/dependency/ca2a-response-$version.jar")

    @Test
    fun `the jar has the workspace's version, and its shrinker rules`() {
        JarFile(jar).use { assertNotNull(it.getEntry("META-INF/proguard/ca2a-response.pro")) }
        assertContains(repository.resolve("docs/kotlin.md").readText(), "ca2a:ca2a-response:$version")
    }

    /** Kotlin allows no internal type in a public signature, so none of them leaks that way either. */
    @Test
    fun `no generated declaration is public`() {
        val topLevel = Regex("""ca2a/response/ffi/([^$]+)\.class""")
        val names = JarFile(jar).use { it.entries().toList() }.mapNotNull { topLevel.matchEntire(it.name)?.groupValues?.get(1) }
        assertContains(names, "FfiCall")
        assertEquals(emptyList(), names.flatMap { publicNames("ca2a.response.ffi.$it") })
        assertEquals(
            listOf("ca2a.response.Client", "canonicalize"),
            publicNames("ca2a.response.Client") + publicNames("ca2a.response.JsonKt"),
        )
    }

    @Test
    fun `Java cannot construct a verified result`() {
        val proofs = listOf(Accepted::class, SealedAccepted::class, SealedStream::class, SealedResponse::class, Denied::class, Peer::class)
        assertEquals(emptyList(), (proofs + Facts::class).flatMap { it.java.constructors.toList() }.filterNot { it.isSynthetic })
    }

    @Test
    fun `each Kotlin block in the docs is part of an example`() {
        val sources = example.resolve("src/main/kotlin").listFiles()!!.map { it.readText() }
        val pages = listOf("README.md", "docs/kotlin.md").map(repository::resolve)
        val blocks = pages.flatMap { Regex("(?s)```kotlin\n(.*?)```").findAll(it.readText()) }.map { it.groupValues[1] }
        assertTrue(blocks.isNotEmpty())
        assertEquals(emptyList(), blocks.filter { block -> sources.none { block in it } })
    }

    @Test
    fun `the first call runs`(
        @TempDir folder: File,
    ) = assertContains(run("FirstCallKt", folder), """pinned: {"accepted":true""")

    @Test
    fun `the recipes run`(
        @TempDir folder: File,
    ) = assertEquals(
        listOf("accepted", "denied: 403", "not_sent", "pinned", """{"accepted":true,"echo":1}"""),
        run("RecipesKt", folder).trim().lines(),
    )

    @Test
    fun `the sealed calls run`(
        @TempDir folder: File,
    ) = assertEquals(
        listOf("[0.25,-1.5,1e-09]", "before", "after", "whole: pinned"),
        run("SealedCallsKt", folder, SealedAgent.url, SealedAgent.channelKey, SealedAgent.chain).trim().lines(),
    )

    @Test
    fun `the sealed requests run`(
        @TempDir folder: File,
    ) {
        val (head, echo, size) = run("SealedRequestsKt", folder, Gateway.url, Gateway.channelKey, Gateway.chain).lines()
        assertEquals(listOf("200 application/json pinned", "18", "6000000"), listOf(head, json(echo).text("bytes"), size))
    }

    @Test
    fun `the receipt is kept and verified`(
        @TempDir folder: File,
    ) = assertEquals(
        "${Testbed.key.publicKey} asked for agent: accepted [output]",
        run("ReceiptsKt", folder, Gateway.tasksUrl, Gateway.channelKey, Gateway.chain, Gateway.signer, Gateway.rootKey).trim(),
    )

    private fun run(
        main: String,
        folder: File,
        url: String = Testbed.url,
        agentKey: String = Testbed.channelKey,
        chain: Chain = Testbed.chain,
        vararg more: String,
    ): String {
        folder.resolve("chain.json").writeText(chain.toJson())
        folder.resolve("caller.pem").writeText(Testbed.key.toPem())
        val (java, output) = "${System.getProperty("java.home")}/bin/java" to folder.resolve("output")
        val classes = "$example/target/classes${File.pathSeparator}$example/target/dependency/*"
        val process =
            ProcessBuilder(java, "-cp", classes, main, url, agentKey, *more)
                .directory(folder)
                .redirectOutput(output)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start()
        try {
            assertTrue(process.waitFor(5, TimeUnit.MINUTES), "a thread keeps the JVM alive")
        } finally {
            process.destroy()
        }
        assertEquals(0, process.exitValue())
        return output.readText()
    }
}

private fun publicNames(className: String): List<String> =
    when (val metadata = KotlinClassMetadata.readStrict(Class.forName(className).getAnnotation(Metadata::class.java))) {
        is KotlinClassMetadata.Class -> listOf(className).filter { metadata.kmClass.visibility == Visibility.PUBLIC }
        is KotlinClassMetadata.FileFacade -> metadata.kmPackage.publicNames()
        else -> error("$className is of an unexpected kind")
    }

private fun KmDeclarationContainer.publicNames() =
    functions.filter { it.visibility == Visibility.PUBLIC }.map { it.name } +
        properties.filter { it.visibility == Visibility.PUBLIC }.map { it.name } +
        typeAliases.filter { it.visibility == Visibility.PUBLIC }.map { it.name }
