internal import CA2AResponseBridge
import Foundation

extension Client {
    /// Sends a task in the sealed profile: only the appraised key can read any of it, and only this
    /// call can read the output. Nothing is released until the whole reply is authenticated.
    ///
    /// The payload and `maxOutputBytes` can each be at most 1 GiB.
    ///
    /// - Parameters:
    ///   - capability: What is asked for.
    ///   - payload: What the task says.
    ///   - recordID: The name of the provenance record; a fresh one by default. It is not an
    ///     idempotency key.
    ///   - parentRecordHash: The previous hop's `record_hash`.
    ///   - attester: Attests the caller too.
    ///   - timeout: The time for the whole call: 30 seconds by default, and 24 hours at most.
    ///   - idleTimeout: The time for each wait for more of the reply, from its headers on: 60
    ///     seconds by default.
    ///   - maxOutputBytes: The limit on the whole output, where each item counts 64 more: 64 MiB by
    ///     default.
    ///   - headers: For this call's HTTP requests, outside the seal. Each replaces the client's of
    ///     the same name.
    ///   - identity: Who sends this task, in place of the client's own.
    ///   - grant: The capabilities with which the agent may call others for this user. **A grant
    ///     holds at every agent** that trusts the same root and serves one of them.
    ///   - grantLifetime: How long that grant holds: until this call's deadline by default.
    ///   - receipt: Asks for a ``Receipt``, which comes with an acceptance and with a handler's
    ///     denial.
    ///   - onCancel: Receives the outcome if the call is cancelled.
    /// - Returns: The appraised peer's acceptance, with its output.
    /// - Throws: A ``CallError``, or `CancellationError`.
    public func sendSealedTask(
        _ capability: String, payload: Data? = nil, recordID: String? = nil,
        parentRecordHash: String? = nil, attester: Attester? = nil, timeout: Duration? = nil,
        idleTimeout: Duration? = nil, maxOutputBytes: Int? = nil, headers: [String: String] = [:],
        identity: Identity? = nil, grant: [String]? = nil, grantLifetime: Duration? = nil,
        receipt: Bool = false, onCancel: CancelHandler? = nil
    ) async throws -> SealedAccepted {
        let task = TaskOptions(
            capability: capability, payload: payload, recordID: recordID,
            parentRecordHash: parentRecordHash, attester: attester, timeout: timeout,
            headers: headers, idleTimeout: idleTimeout, maxOutputBytes: maxOutputBytes,
            identity: identity, grant: grant, grantLifetime: grantLifetime, receipt: receipt)
        let completion = try await send(.sealed, task, onCancel: onCancel)
        guard case .sealed(let reply) = completion else { throw BridgeMismatch() }
        return SealedAccepted(reply)
    }

    /// The same, with text as the payload, in UTF-8.
    public func sendSealedTask(
        _ capability: String, payload: String, recordID: String? = nil,
        parentRecordHash: String? = nil, attester: Attester? = nil, timeout: Duration? = nil,
        idleTimeout: Duration? = nil, maxOutputBytes: Int? = nil, headers: [String: String] = [:],
        identity: Identity? = nil, grant: [String]? = nil, grantLifetime: Duration? = nil,
        receipt: Bool = false, onCancel: CancelHandler? = nil
    ) async throws -> SealedAccepted {
        try await sendSealedTask(
            capability, payload: Data(payload.utf8), recordID: recordID,
            parentRecordHash: parentRecordHash, attester: attester, timeout: timeout,
            idleTimeout: idleTimeout, maxOutputBytes: maxOutputBytes, headers: headers,
            identity: identity, grant: grant, grantLifetime: grantLifetime, receipt: receipt,
            onCancel: onCancel)
    }

    /// As `sendSealedTask`, but gives each item of output as it comes, at the application's pace.
    /// The call starts with the iteration, which throws every error, and it needs a
    /// ``StreamingTransport``.
    ///
    /// `timeout` is 10 minutes by default, and counts the application's time too. `maxOutputBytes`
    /// limits each item.
    public func streamSealedTask(
        _ capability: String, payload: Data? = nil, recordID: String? = nil,
        parentRecordHash: String? = nil, attester: Attester? = nil, timeout: Duration? = nil,
        idleTimeout: Duration? = nil, maxOutputBytes: Int? = nil, headers: [String: String] = [:],
        identity: Identity? = nil, grant: [String]? = nil, grantLifetime: Duration? = nil,
        receipt: Bool = false, onCancel: CancelHandler? = nil
    ) -> SealedStream {
        let task = TaskOptions(
            capability: capability, payload: payload, recordID: recordID,
            parentRecordHash: parentRecordHash, attester: attester, timeout: timeout,
            headers: headers, idleTimeout: idleTimeout, maxOutputBytes: maxOutputBytes,
            identity: identity, grant: grant, grantLifetime: grantLifetime, receipt: receipt)
        return SealedStream { [self] in try stream(task, onCancel: onCancel) }
    }

    /// The same, with text as the payload, in UTF-8.
    public func streamSealedTask(
        _ capability: String, payload: String, recordID: String? = nil,
        parentRecordHash: String? = nil, attester: Attester? = nil, timeout: Duration? = nil,
        idleTimeout: Duration? = nil, maxOutputBytes: Int? = nil, headers: [String: String] = [:],
        identity: Identity? = nil, grant: [String]? = nil, grantLifetime: Duration? = nil,
        receipt: Bool = false, onCancel: CancelHandler? = nil
    ) -> SealedStream {
        streamSealedTask(
            capability, payload: Data(payload.utf8), recordID: recordID,
            parentRecordHash: parentRecordHash, attester: attester, timeout: timeout,
            idleTimeout: idleTimeout, maxOutputBytes: maxOutputBytes, headers: headers,
            identity: identity, grant: grant, grantLifetime: grantLifetime, receipt: receipt,
            onCancel: onCancel)
    }

    /// Carries `request` to the app behind a gateway in a sealed call, at most once, and returns as
    /// soon as the response's headers are authenticated. Every status is a response, and no
    /// redirect is followed.
    ///
    /// The other parameters are those of `streamSealedTask`.
    ///
    /// - Throws: `CancellationError`, or a ``CallError`` if no response comes. It is ``NotSent``
    ///   for a URL that is not at or below the client's.
    public func sendSealedRequest(
        _ capability: String, request: SealedRequest, recordID: String? = nil,
        parentRecordHash: String? = nil, attester: Attester? = nil, timeout: Duration? = nil,
        idleTimeout: Duration? = nil, maxOutputBytes: Int? = nil, headers: [String: String] = [:],
        identity: Identity? = nil, grant: [String]? = nil, grantLifetime: Duration? = nil,
        receipt: Bool = false, onCancel: CancelHandler? = nil
    ) async throws -> SealedResponse {
        let task = TaskOptions(
            capability: capability, payload: request.body, recordID: recordID,
            parentRecordHash: parentRecordHash, attester: attester, timeout: timeout,
            headers: headers, idleTimeout: idleTimeout, maxOutputBytes: maxOutputBytes,
            identity: identity, grant: grant, grantLifetime: grantLifetime, receipt: receipt,
            http: request)
        return try await stream(task, onCancel: onCancel).response()
    }
}
