internal import CA2AResponseBridge

/// What the caller's own appraisal established about the key behind a reply.
public enum Assurance: String, Sendable {
    /// Nothing: an active attacker could have substituted the key.
    case none
    /// The key is one that the caller listed.
    case pinned
    /// Hardware evidence for the key passed the caller's policy.
    case hardware

    init(_ name: AssuranceName) {
        switch name {
        case .none: self = .none
        case .pinned: self = .pinned
        case .hardware: self = .hardware
        }
    }
}

/// Who answered which request. It is the caller's own finding, never part of a reply's body.
public struct Authentication: Hashable, Sendable {
    fileprivate let assurance: Assurance
    fileprivate let measurement: String?
    fileprivate let peerKey: String
    fileprivate let requestSHA256: String

    init(_ fields: AuthenticationFields) {
        assurance = Assurance(fields.assurance)
        measurement = fields.measurement
        peerKey = fields.peerKey
        requestSHA256 = fields.requestSha256
    }
}

/// Whatever is proved to come from the appraised peer.
public protocol Authenticated: Sendable {
    var authentication: Authentication { get }
}

extension Authenticated {
    /// What the caller's own appraisal established about ``peerKey``.
    public var assurance: Assurance { authentication.assurance }
    /// The verified measurement, with `hardware` assurance.
    public var measurement: String? { authentication.measurement }
    /// The key that the reply came from, in hex.
    public var peerKey: String { authentication.peerKey }
    /// The digest of the request that the reply answers, in hex.
    public var requestSHA256: String { authentication.requestSHA256 }
}
