internal import CA2AResponseBridge
import Foundation

/// A receipt was refused.
public struct InvalidReceipt: CA2AError {
    /// The first check that failed: `format`, `signer`, `signature`, `chain`, `proof` or `content`.
    public let check: String
    public let description: String
    /// What the application's own verifier threw.
    public let cause: (any Error)?
}

/// Verifies the contents of a receipt's file, offline, with each ``Receipt/Content`` that is given.
///
/// `trust` pins keys and their signers, or appraises hardware. `trustedIssuers` are the hex keys
/// that may be the root of a chain. Without `revocations`, revocation is not checked. Hardware
/// evidence is judged at `time`, by default now. `maxDepth` is by default 8.
///
/// - Throws: ``InvalidReceipt`` for the first check that fails, ``InvalidInput`` for an argument
///   that cannot be used, or the error from reading a content.
public func verifyReceipt(
    _ file: Data, trust: Trust, trustedIssuers: [String], payload: Receipt.Content? = nil,
    request: Receipt.Content? = nil, output: Receipt.Content? = nil,
    response: Receipt.Content? = nil, body: Receipt.Content? = nil,
    revocations: RevocationSnapshot? = nil, at time: Date? = nil, maxDepth: Int? = nil
) async throws -> Facts {
    try checkFitsBridge(trustedIssuers)
    let options = try ReceiptCheckFields(
        trustedIssuers: trustedIssuers, at: time?.unixSeconds.unsigned("at"),
        maxDepth: maxDepth?.unsigned("maxDepth"))
    let verification = try bridged {
        try FfiVerification(
            file: file.cappedForBridge, trust: trust.handle, options: options,
            revocations: revocations?.handle)
    }
    let refusal = try await verification.appraiseSigner(by: trust.hostVerifier)
    let contents: [(ContentName, Receipt.Content?)] = [
        (.payload, payload), (.request, request), (.output, output), (.response, response),
        (.body, body),
    ]
    for (name, content) in contents {
        try await content?.forEachPiece { verification.addContent(content: name, piece: $0) }
    }
    do {
        return try Facts(fields: verification.finish())
    } catch let error as BridgeError {
        throw error.publicError(cause: refusal)
    }
}

/// The same, for a receipt in memory.
public func verifyReceipt(
    _ receipt: Receipt, trust: Trust, trustedIssuers: [String], payload: Receipt.Content? = nil,
    request: Receipt.Content? = nil, output: Receipt.Content? = nil,
    response: Receipt.Content? = nil, body: Receipt.Content? = nil,
    revocations: RevocationSnapshot? = nil, at time: Date? = nil, maxDepth: Int? = nil
) async throws -> Facts {
    try await verifyReceipt(
        receipt.toJSON(), trust: trust, trustedIssuers: trustedIssuers, payload: payload,
        request: request, output: output, response: response, body: body, revocations: revocations,
        at: time, maxDepth: maxDepth)
}

extension FfiVerification {
    /// Returns what the verifier threw. It has then approved nothing, so `finish` refuses.
    fileprivate func appraiseSigner(by verifier: Verifier?) async throws -> (any Error)? {
        guard let offer = offerToAppraise(), let verifier else { return nil }
        do {
            approveSigner(measurement: try await offer.measurement(by: verifier))
            return nil
        } catch {
            try Task.checkCancellation()
            return error
        }
    }
}
