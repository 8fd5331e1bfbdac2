internal import CA2AResponseBridge
import Foundation

/// What the application gave one call. Where an option is absent, the core has the default.
struct TaskOptions: Sendable {
    var capability: String
    var payload: Data?
    var recordID: String?
    var parentRecordHash: String?
    var attester: Attester?
    var timeout: Duration?
    var headers: [String: String] = [:]
    var messageFields: Data?
    var idleTimeout: Duration?
    var maxOutputBytes: Int?
    var identity: Identity?
    var grant: [String]?
    var grantLifetime: Duration?
    var receipt = false
    var http: SealedRequest?

    /// Throws ``NotSent`` for what cannot cross the bridge.
    func fields(fixedSecrets: SealedSecretsFields? = nil) throws -> TaskFields {
        if let maxOutputBytes, maxOutputBytes < 0 {
            throw NotSent(reason: .invalidInput, description: "the output limit is negative")
        }
        return try startingCall {
            try checkFitsBridge([capability, recordID, parentRecordHash])
            try checkFitsBridge(grant ?? [])
            try payload?.checkFitsBridgeAsPayload()
            return try TaskFields(
                capability: capability, payload: payload, recordId: recordID,
                identity: identity?.handle, parentRecordHash: parentRecordHash,
                attestCaller: attester != nil, headers: headerFields(headers),
                timeout: timeout?.inSeconds, messageFields: messageFields?.cappedForBridge,
                grant: grant, grantLifetime: grantLifetime?.inSeconds, receipt: receipt,
                idleTimeout: idleTimeout?.inSeconds,
                maxOutputBytes: maxOutputBytes.map { UInt64(min($0, maxSealedBridgeBytes)) },
                http: http.map(AppRequestFields.init), redirectedFrom: nil,
                fixedSecrets: fixedSecrets)
        }
    }
}

extension AppRequestFields {
    fileprivate init(_ request: SealedRequest) throws {
        try checkFitsBridge([request.method, request.url])
        try self.init(
            method: request.method, target: request.url, headers: headerFields(request.headers))
    }
}

private func headerFields(_ headers: [(name: String, value: String)]) throws -> [HeaderFields] {
    try checkFitsBridge(headers.flatMap { [$0.name, $0.value] })
    return headers.map { HeaderFields(name: $0.name, value: $0.value) }
}

func headerFields(_ headers: [String: String]) throws -> [HeaderFields] {
    try headerFields(headers.map { (name: $0.key, value: $0.value) })
}
