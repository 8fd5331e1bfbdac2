internal import CA2AResponseBridge
import Foundation

/// What a verified receipt shows. Holding one is proof that the checks ran. Keys and digests are in
/// hex. The other texts are the caller's or the agent's own, so escape them.
public struct Facts: Sendable {
    /// Where a receipt stands among others.
    public enum Parent: Hashable, Sendable {
        /// It claims no parent.
        case none
        /// It was made under the grant of the receipt at this index, and names that one.
        case proven(Int)
        /// It claims a parent that is not among the others, or whose grant it was not made under.
        case unproven
    }

    let fields: FactsFields

    /// On whose behalf the call was made. The user signed a grant, and not this request.
    public var user: String { fields.user }
    /// Who signed the request.
    public var subject: String { fields.subject }
    /// What it asked for.
    public var capability: String { fields.capability }
    /// The digest of the request.
    public var requestSHA256: String { fields.link.requestSha256 }
    /// The request that it claims to follow from. Only ``lineage(_:)`` says whether it does.
    public var parentRequestSHA256: String? { fields.link.parentRequestSha256 }
    /// The caller's name for the provenance record.
    public var recordID: String { fields.recordId }
    /// The previous hop's `record_hash`, in the caller's word.
    public var parentRecordHash: String? { fields.parentRecordHash }
    /// What the caller granted to the agent, if anything.
    public var grantedScope: [String]? { fields.grantedScope }
    /// The agent.
    public var signer: String { fields.signer }
    /// Why that signer is trusted.
    public var assurance: Assurance { Assurance(fields.assurance) }
    /// The verified measurement, with `hardware` assurance.
    public var measurement: String? { fields.measurement }
    /// When the task started, on the agent's clock.
    public var issuedAt: Date { Date(unixSeconds: fields.issuedAt) }
    /// `accepted` or `denied`.
    public var outcome: Outcome { fields.outcome == .accepted ? .accepted : .denied }
    /// 200, or a denial's status.
    public var status: Int { Int(fields.status) }
    /// A denial's code.
    public var code: String? { fields.code }
    /// The status of the response, if the task was an HTTP request that got one.
    public var httpStatus: Int? { fields.httpStatus.map(Int.init) }
    /// The contents that were given, all of which matched.
    public var checked: [Receipt.ContentName] { fields.checked.map(Receipt.ContentName.init) }
    /// The time of the snapshot of revocations, if there was one. Unless it is ``issuedAt`` or
    /// later, the chain may have been revoked.
    public var revocationsAsOf: Date? { fields.revocationsAsOf.map(Date.init(unixSeconds:)) }
}

extension Facts: Redacted {
    /// Who was answered by whom, with none of their texts.
    public var description: String {
        "Facts(user \(user), signer \(signer), \(outcome), request \(requestSHA256))"
    }
}

/// Each receipt's parent, in the same order. **Nothing shows that a lineage is complete.**
public func lineage(_ facts: [Facts]) -> [Facts.Parent] {
    ffiLineage(links: facts.map(\.fields.link)).map { parent in
        if let index = parent.index { return .proven(Int(index)) }
        return parent.isUnproven ? .unproven : .none
    }
}
