internal import CA2AResponseBridge
import Foundation

/// Which offers a caller accepts, chosen before it sees one. Nothing that a peer sends or omits can
/// lower it.
public struct Trust: Sendable {
    let handle: FfiTrust
    let hostVerifier: Verifier?
    /// The policy's JSON, for a policy that is built around this one.
    private(set) var json: Data? = nil

    /// Accepts any software-only offer, with assurance `none`. **An active attacker can then
    /// substitute its own key**, read the payload and answer as the peer.
    public static func unattested() -> Trust {
        Trust(handle: .unattested(), hostVerifier: nil)
    }

    /// Accepts these hex keys alone, with assurance `pinned`, and ignores evidence. List several
    /// while a key is rotated; the network may pick any of them.
    ///
    /// `signers` are the hex keys that may sign those agents' receipts. Verifying a receipt needs
    /// them.
    public static func pinnedKey(_ keys: String..., signers: [String]? = nil) throws -> Trust {
        try pinnedKeys(keys, signers: signers)
    }

    /// ``pinnedKey(_:signers:)``, for an array.
    public static func pinnedKeys(_ keys: [String], signers: [String]? = nil) throws -> Trust {
        try policy("pinned_key", ["keys": keys, "signers": signers])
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
        try sevSnp(
            measurements: measurements, certificates: certificates, anyHost: false,
            minGuestSVN: minGuestSVN, minTCB: minTCB, requiredPlatformFlags: requiredPlatformFlags,
            forbiddenPlatformFlags: forbiddenPlatformFlags, crl: crl, roots: roots, at: time)
    }

    /// The same, with every term. `anyHost` and `minTCB`, in place of `certificates`, trust any host
    /// whose offer carries its own, **an attacker's machine included**.
    public static func sevSnp(
        measurements: [String], certificates: String? = nil, anyHost: Bool = false,
        hostData: [String]? = nil, familyID: [String]? = nil, imageID: [String]? = nil,
        idKeyDigest: [String]? = nil, authorKeyDigest: [String]? = nil, chipID: [String]? = nil,
        cspID: [String]? = nil, minGuestSVN: Int? = nil,
        minTCB: [String: [String: Int]]? = nil, requiredMitigations: [String: String]? = nil,
        requiredPlatformFlags: [String]? = nil,
        forbiddenPlatformFlags: [String]? = nil, crl: String? = nil, roots: String? = nil,
        at time: Date? = nil
    ) throws -> Trust {
        try policy(
            "sev_snp",
            [
                "any_host": anyHost, "required_mitigations": requiredMitigations,
                "host_data": hostData,
                "family_id": familyID,
                "image_id": imageID,
                "id_key_digest": idKeyDigest,
                "author_key_digest": authorKeyDigest,
                "chip_id": chipID,
                "csp_id": cspID,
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
        try tdx(
            measurements: measurements, collateral: collateral, anyHost: false, rtmr0: rtmr0,
            rtmr1: rtmr1, rtmr2: rtmr2, rtmr3: rtmr3, tcbStatuses: tcbStatuses, roots: roots,
            at: time)
    }

    /// The same, with every term. `anyHost` and `minTCBEvaluationDataNumber`, in place of
    /// `collateral`, trust any host whose offer carries its own, **an attacker's machine included**.
    public static func tdx(
        measurements: [String], collateral: String? = nil, anyHost: Bool = false,
        rtmr0: [String]? = nil, rtmr1: [String]? = nil,
        rtmr2: [String]? = nil, rtmr3: [String]? = nil, mrConfigID: [String]? = nil,
        mrOwner: [String]? = nil, mrOwnerConfig: [String]? = nil, tdAttributes: [String]? = nil,
        xfam: [String]? = nil, ppid: [String]? = nil, minTCBEvaluationDataNumber: Int? = nil,
        tcbStatuses: [String]? = nil,
        roots: String? = nil, at time: Date? = nil
    ) throws -> Trust {
        try policy(
            "tdx",
            [
                "any_host": anyHost, "min_tcb_evaluation_data_number": minTCBEvaluationDataNumber,
                "mr_config_id": mrConfigID,
                "mr_owner": mrOwner,
                "mr_owner_config": mrOwnerConfig,
                "td_attributes": tdAttributes,
                "xfam": xfam,
                "ppid": ppid,
                "measurements": measurements, "collateral": collateral,
                "rtmr0": rtmr0, "rtmr1": rtmr1, "rtmr2": rtmr2, "rtmr3": rtmr3,
                "tcb_statuses": tcbStatuses, "roots": roots, "at": time?.unixSeconds,
            ])
    }

    /// Accepts Azure confidential VMs that booted to these `pcrs`.
    ///
    /// `hardware` is an SEV-SNP or TDX policy whose measurements are the paravisor's.
    public static func azure(
        hardware: Trust, pcrs: [Int: [String]], vmID: [String]? = nil, secureBoot: Bool? = nil,
        consoleEnabled: Bool? = nil
    ) throws -> Trust {
        try policy(
            "azure",
            [
                "hardware": String(decoding: hardware.json ?? Data(), as: UTF8.self),
                "pcrs": pcrs, "vm_id": vmID, "secure_boot": secureBoot,
                "console_enabled": consoleEnabled,
            ])
    }

    /// Accepts TPM quotes with one of `measurements`. That shows a measured boot, and **no memory
    /// encryption**. Give either `roots` or `attestationKeys`, as PEM text.
    public static func tpm(
        measurements: [String], roots: String? = nil, attestationKeys: String? = nil,
        pcrSelection: [Int]? = nil, at time: Date? = nil
    ) throws -> Trust {
        try policy(
            "tpm",
            [
                "measurements": measurements, "roots": roots, "attestation_keys": attestationKeys,
                "pcr_selection": pcrSelection, "at": time?.unixSeconds,
            ])
    }

    /// Takes a policy file's contents. `verifier` goes with `"trust": "verifier"`, and no other.
    public static func fromPolicy(_ json: Data, verifier: Verifier? = nil) throws -> Trust {
        let handle = try bridged {
            try FfiTrust.fromPolicy(json: json.cappedForBridge, hasVerifier: verifier != nil)
        }
        return Trust(handle: handle, hostVerifier: verifier, json: json)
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
