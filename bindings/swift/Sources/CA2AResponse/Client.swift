internal import CA2AResponseBridge
import Foundation

/// Receives the outcome of a cancelled call, just before that call throws `CancellationError`:
/// ``NotSent`` if the task had not left, and ``LostReply`` if it may have.
public typealias CancelHandler = @Sendable (any CallError) -> Void

/// Calls one agent under one trust policy. Any number of tasks can share it.
///
/// A call that does not succeed throws a ``CallError``. Its one `timeout`, of at most 300 seconds
/// unless the call is sealed, bounds every step, the application's own transport, verifier, attester
/// and signer included. No task is ever sent again.
public final class Client: Sendable, Redacted {
    private let caller: FfiCaller
    private let url: String
    private let fixedSecrets: SealedSecretsFields?
    private let driver: Driver
    public var description: String { "Client(\(url))" }

    /// - Parameters:
    ///   - url: The agent's base URL, HTTP or HTTPS.
    ///   - identity: Who calls, unless a call gives its own. With nil, each call must.
    ///   - trust: Which agents to accept.
    ///   - headers: Sent with every request, such as `Authorization`.
    ///   - transport: What carries the requests.
    ///   - peerMaxAge: How long an appraisal is reused. By default that is 5 minutes for sealed
    ///     calls, and 30 seconds for base calls after ``connect(timeout:onCancel:)``.
    public convenience init(
        url: String, identity: Identity?, trust: Trust, headers: [String: String] = [:],
        transport: any Transport = DefaultTransport(), peerMaxAge: Duration? = nil
    ) throws {
        try self.init(
            url, identity?.handle, trust, headers: headers, peerMaxAge: peerMaxAge,
            driver: Driver(
                transport: transport, verifier: trust.hostVerifier, signer: identity?.signer))
    }

    /// The same, for a chain that is renewed: `identity` is asked for the current one at each call.
    public convenience init(
        url: String, identity: @escaping IdentitySource, trust: Trust,
        headers: [String: String] = [:], transport: any Transport = DefaultTransport(),
        peerMaxAge: Duration? = nil
    ) throws {
        try self.init(
            url, nil, trust, headers: headers, peerMaxAge: peerMaxAge,
            driver: Driver(transport: transport, verifier: trust.hostVerifier, identify: identity))
    }

    private init(
        _ url: String, _ identity: IdentityHandle?, _ trust: Trust, headers: [String: String],
        peerMaxAge: Duration?, driver: Driver
    ) throws {
        try checkFitsBridge([url])
        let client = try ClientFields(
            url: url, headers: headerFields(headers), peerMaxAge: peerMaxAge?.inSeconds,
            settingNames: SettingNames(caRoots: "rootCertificates", proxy: "the proxy argument"))
        caller = try bridged {
            try FfiCaller(client: client, identity: identity, trust: trust.handle)
        }
        self.driver = driver
        fixedSecrets = nil
        self.url = url
    }

    init(copying client: Client, fixedSecrets: SealedSecretsFields) {
        caller = client.caller
        driver = client.driver
        url = client.url
        self.fixedSecrets = fixedSecrets
    }

    /// Appraises the agent now. From then on base calls reuse an appraisal, as sealed calls always
    /// do.
    @discardableResult
    public func connect(
        timeout: Duration = defaultTimeout, onCancel: CancelHandler? = nil
    ) async throws -> Peer {
        let started = try bridged { try caller.connect(timeout: timeout.inSeconds) }
        let driver = driver(for: nil, onCancel: onCancel)
        return try await Peer(driver.run(started.call, from: started.firstStep))
    }

    /// Sends a task and authenticates the reply.
    ///
    /// - Parameters:
    ///   - capability: What is asked for.
    ///   - payload: Bytes that only the appraised key can open.
    ///   - recordID: The name of the provenance record; a fresh one by default. It is not an
    ///     idempotency key.
    ///   - parentRecordHash: The previous hop's `record_hash`.
    ///   - messageFields: More A2A message fields, such as `parts`, as a JSON object. Anyone on the
    ///     path can read them, and the holder proof does not cover them.
    ///   - attester: Attests the caller too.
    ///   - timeout: The time for the whole call.
    ///   - headers: For this call's HTTP requests. Each replaces the client's of the same name.
    ///   - identity: Who sends this task, in place of the client's own.
    ///   - onCancel: Receives the outcome if the call is cancelled.
    /// - Returns: The appraised peer's acceptance.
    /// - Throws: A ``CallError``, or `CancellationError`.
    public func sendTask(
        _ capability: String, payload: Data? = nil, recordID: String? = nil,
        parentRecordHash: String? = nil, messageFields: Data? = nil, attester: Attester? = nil,
        timeout: Duration = defaultTimeout, headers: [String: String] = [:],
        identity: Identity? = nil, onCancel: CancelHandler? = nil
    ) async throws -> Accepted {
        let task = TaskOptions(
            capability: capability, payload: payload, recordID: recordID,
            parentRecordHash: parentRecordHash, attester: attester, timeout: timeout,
            headers: headers, messageFields: messageFields, identity: identity)
        let completion = try await send(.base, task, onCancel: onCancel)
        guard case .accepted(let accepted) = completion else { throw BridgeMismatch() }
        return Accepted(accepted)
    }

    /// Sends a task to the legacy endpoint, whose reply **anyone on the path can forge**.
    public func sendLegacyTask(
        _ capability: String, payload: Data? = nil, recordID: String? = nil,
        parentRecordHash: String? = nil, messageFields: Data? = nil, attester: Attester? = nil,
        timeout: Duration = defaultTimeout, headers: [String: String] = [:],
        identity: Identity? = nil, onCancel: CancelHandler? = nil
    ) async throws -> LegacyReply {
        let task = TaskOptions(
            capability: capability, payload: payload, recordID: recordID,
            parentRecordHash: parentRecordHash, attester: attester, timeout: timeout,
            headers: headers, messageFields: messageFields, identity: identity)
        let completion = try await send(.legacy, task, onCancel: onCancel)
        guard case .legacy(let reply) = completion else { throw BridgeMismatch() }
        return LegacyReply(
            unverifiedStatus: Int(reply.unverifiedStatus), unverifiedBodyBytes: reply.unverifiedBody
        )
    }

    func send(
        _ kind: CallKind, _ task: TaskOptions, onCancel: CancelHandler?
    ) async throws -> CallCompletion {
        let started = try start(kind, task)
        return try await driver(for: task, onCancel: onCancel)
            .run(started.call, from: started.firstStep)
    }

    func stream(_ task: TaskOptions, onCancel: CancelHandler?) throws -> StreamingCall {
        let driver = driver(for: task, onCancel: onCancel)
        guard driver.transport is any StreamingTransport else {
            throw NotSent(reason: .invalidInput, description: "a stream needs a StreamingTransport")
        }
        return try StreamingCall(start(.stream, task), driver: driver)
    }

    private func start(_ kind: CallKind, _ task: TaskOptions) throws -> FfiStartedCall {
        try bridged { try caller.send(kind: kind, task: task.fields(fixedSecrets: fixedSecrets)) }
    }

    private func driver(for task: TaskOptions?, onCancel: CancelHandler?) -> Driver {
        var driver = self.driver
        driver.attester = task?.attester
        if let identity = task?.identity { driver.signer = identity.signer }
        driver.onCancel = onCancel
        return driver
    }
}
