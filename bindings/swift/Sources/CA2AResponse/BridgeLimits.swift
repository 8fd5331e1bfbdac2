// The generated bridge traps on an argument of 2 GiB, so each one is capped or checked first.

import Foundation

/// Far below the size that traps, and above every limit of the base profile.
private let maxBridgeBytes = 4 << 20

/// For a sealed payload or output. It leaves room for what crosses with it.
let maxSealedBridgeBytes = 1 << 30

extension Data {
    /// For bytes that the core limits. What is cut short here is still too large for the core,
    /// which refuses it with its own reason.
    var cappedForBridge: Data { count > maxBridgeBytes ? prefix(maxBridgeBytes) : self }

    /// For bytes that the core does not limit.
    func checkFitsBridge() throws {
        guard count <= Int32.max else { throw InvalidInput.oversized }
    }

    func checkFitsBridgeAsPayload() throws {
        guard count <= maxSealedBridgeBytes else { throw InvalidInput.oversized }
    }
}

func checkFitsBridge(_ texts: [String?]) throws {
    guard texts.reduce(0, { $0 + ($1?.utf8.count ?? 0) }) <= maxBridgeBytes else {
        throw InvalidInput.oversized
    }
}

extension InvalidInput {
    fileprivate static let oversized = InvalidInput(
        reason: .tooLarge, description: "an argument is far larger than any message can be")
}
