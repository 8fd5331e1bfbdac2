// A client's arguments, as the bridge takes them.

internal import CA2AResponseBridge

func headerFields(_ headers: [(name: String, value: String)]) throws -> [HeaderFields] {
    try checkFitsBridge(headers.flatMap { [$0.name, $0.value] })
    return headers.map { HeaderFields(name: $0.name, value: $0.value) }
}

func headerFields(_ headers: [String: String]) throws -> [HeaderFields] {
    try headerFields(headers.map { (name: $0.key, value: $0.value) })
}

func callOptions(timeout: Duration, headers: [String: String]) throws -> CallFields {
    try CallFields(timeout: timeout.inSeconds, headers: startingCall { try headerFields(headers) })
}

func sealedOptions(
    timeout: Duration?, idleTimeout: Duration?, maxOutputBytes: Int?, headers: [String: String]
) throws -> SealedCallFields {
    if let maxOutputBytes, maxOutputBytes < 0 {
        throw NotSent(reason: .invalidInput, description: "the output limit is negative")
    }
    return try SealedCallFields(
        timeout: timeout?.inSeconds, idleTimeout: idleTimeout?.inSeconds,
        maxOutputBytes: maxOutputBytes.map { UInt64(min($0, maxSealedBridgeBytes)) },
        headers: startingCall { try headerFields(headers) })
}
