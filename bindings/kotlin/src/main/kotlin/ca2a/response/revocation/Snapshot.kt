package ca2a.response.revocation

import ca2a.response.bridged
import ca2a.response.ffi.FfiSnapshot
import ca2a.response.ffi.SnapshotFields
import ca2a.response.requireUnicode
import ca2a.response.unsigned
import ca2a.response.withNativeCopy

/** Verified statements, and the time at which they were last brought up to date. */
public class Snapshot private constructor(
    internal val handle: FfiSnapshot,
) {
    /** That time, in Unix seconds, by its supplier's word. */
    public val asOf: Long = handle.asOf().toLong()

    /** Each statement once, in no stated order. */
    public val statements: List<Statement> by lazy { handle.statements().map(::Statement) }

    /** The statements of both snapshots, as of the later of their times. */
    public fun merge(other: Snapshot): Snapshot = Snapshot(handle.merge(other.handle))

    /** The contents of a snapshot file, with the oldest statement first. */
    public fun toJson(): String = handle.toJson()

    override fun toString(): String = "Snapshot(asOf=$asOf)"

    public companion object {
        /** A snapshot that is current at [asOf], by default now. */
        public fun of(
            statements: Collection<Statement> = emptyList(),
            asOf: Long? = null,
        ): Snapshot {
            val fields = SnapshotFields(statements = statements.map(Statement::toJson), asOf = asOf?.unsigned("`asOf`"))
            return Snapshot(bridged { FfiSnapshot(fields) })
        }

        /** Reads the contents of a snapshot file. Any bad statement throws [InvalidRevocation]. */
        public fun fromJson(json: ByteArray): Snapshot = Snapshot(judged { json.withNativeCopy(FfiSnapshot::fromJson) })

        /** Reads the text of a snapshot file. */
        public fun fromJson(json: String): Snapshot = fromJson(json.requireUnicode("the snapshot").toByteArray())
    }
}
