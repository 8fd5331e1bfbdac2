internal import CA2AResponseBridge
import Foundation

/// The canonical form of any JSON value that the profile allows. Throws ``InvalidJSON``.
public func canonicalize(_ json: Data) throws -> Data {
    try bridged { try ffiCanonicalize(raw: json.cappedForBridge) }
}

/// The bytes are not JSON that the profile allows.
public struct InvalidJSON: CA2AError {
    public let reason: Reason
    /// The way to the offending value, such as `$.parts[0].score`.
    public let path: String
    public let description: String
}
