internal import CA2AResponseBridge
import Foundation

/// Which offers a caller accepts, chosen before it sees one. Nothing that a peer sends or omits can
/// lower it.
public struct Trust: Sendable {
    let handle: FfiTrust
    let hostVerifier: Verifier?

    /// Accepts any software-only offer, with assurance `none`. **An active attacker can then
    /// substitute its own key**, read the payload and answer as the peer.
    public static func unattested() -> Trust {
        Trust(handle: .unattested(), hostVerifier: nil)
    }

    /// Accepts these hex keys alone, with assurance `pinned`, and ignores evidence. List several
    /// while a key is rotated; the network may pick any of them.
    public static func pinnedKey(_ keys: String...) throws -> Trust {
        try pinnedKeys(keys)
    }

    /// ``pinnedKey(_:)``, for an array.
    public static func pinnedKeys(_ keys: [String]) throws -> Trust {
        try policy("pinned_key", ["keys": keys])
    }

    /// Refuses software-only offers and hands the rest to `verifier`. What it approves has
    /// assurance `hardware`.
    public static func verifier(_ verifier: @escaping Verifier) -> Trust {
        Trust(handle: .verifier(), hostVerifier: verifier)
    }

    /// Accepts AMD SEV-SNP guests with one of `measurements`, on the hosts in `certificates`.
    ///
    /// The arguments are the terms of a policy file. `certificates`, `crl` and `roots` are PEM text.
    /// `roots` **replaces** AMD's, and with `at` nothing expires.
    public static func sevSnp(
        measurements: [String], certificates: String, minGuestSVN: Int? = nil,
        minTCB: [String: [String: Int]]? = nil, requiredPlatformFlags: [String]? = nil,
        forbiddenPlatformFlags: [String]? = nil, crl: String? = nil, roots: String? = nil,
        at time: Date? = nil
    ) throws -> Trust {
        try policy(
            "sev_snp",
            [
                "measurements": measurements, "certificates": certificates,
                "min_guest_svn": minGuestSVN, "min_tcb": minTCB,
                "required_platform_flags": requiredPlatformFlags,
                "forbidden_platform_flags": forbiddenPlatformFlags,
                "crl": crl, "roots": roots, "at": time?.unixSeconds,
            ])
    }

    /// Accepts Intel TDX guests with one of `measurements`, on the platforms in `collateral`.
    ///
    /// The arguments are the terms of a policy file. `collateral` is JSON text and `roots` PEM text.
    /// `roots` **replaces** Intel's, and with `at` nothing expires.
    public static func tdx(
        measurements: [String], collateral: String, rtmr0: [String]? = nil, rtmr1: [String]? = nil,
        rtmr2: [String]? = nil, rtmr3: [String]? = nil, tcbStatuses: [String]? = nil,
        roots: String? = nil, at time: Date? = nil
    ) throws -> Trust {
        try policy(
            "tdx",
            [
                "measurements": measurements, "collateral": collateral,
                "rtmr0": rtmr0, "rtmr1": rtmr1, "rtmr2": rtmr2, "rtmr3": rtmr3,
                "tcb_statuses": tcbStatuses, "roots": roots, "at": time?.unixSeconds,
            ])
    }

    /// Takes a policy file's contents. `verifier` goes with `"trust": "verifier"`, and no other.
    public static func fromPolicy(_ json: Data, verifier: Verifier? = nil) throws -> Trust {
        let handle = try bridged {
            try FfiTrust.fromPolicy(json: json.cappedForBridge, hasVerifier: verifier != nil)
        }
        return Trust(handle: handle, hostVerifier: verifier)
    }

    private static func policy(_ kind: String, _ terms: [String: (any Encodable)?]) throws -> Trust
    {
        var policy = terms.compactMapValues { $0.map(AnyEncodable.init) }
        policy["version"] = AnyEncodable(value: 1)
        policy["trust"] = AnyEncodable(value: kind)
        return try fromPolicy(JSONEncoder().encode(policy))
    }
}

private struct AnyEncodable: Encodable {
    let value: any Encodable

    func encode(to encoder: any Encoder) throws {
        try value.encode(to: encoder)
    }
}
