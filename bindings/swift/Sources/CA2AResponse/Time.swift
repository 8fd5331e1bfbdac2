internal import CA2AResponseBridge
import Foundation

/// The core's default for a call, a pending response and an appraisal.
@usableFromInline let defaultTimeout: Duration = .seconds(ffiConstants().defaultTimeout)

extension Duration {
    /// Unlike `components`, division cannot trap.
    var inSeconds: Double { self / .seconds(1) }
}

extension Date {
    /// Rounded down. A date outside `Int64` becomes its nearest end, which the core refuses.
    var unixSeconds: Int64 {
        Int64(exactly: timeIntervalSince1970.rounded(.down))
            ?? (timeIntervalSince1970 > 0 ? .max : .min)
    }

    init(unixSeconds: UInt64) {
        self.init(timeIntervalSince1970: TimeInterval(unixSeconds))
    }
}
