package ca2a.response

import java.io.IOException

/** Settles the race between sending a request and giving up on it, so that `not_sent` is always true. */
internal class SendGate {
    private var passed = false
    private var closed = false

    /** A sender calls this before its first byte leaves. It throws if the call was given up. */
    @Synchronized
    fun pass() {
        if (closed) throw IOException("the call is over")
        passed = true
    }

    /** Keeps the request from starting to leave, and says whether it already has. */
    @Synchronized
    fun closeAndCheckPassed(): Boolean {
        closed = true
        return passed
    }
}
