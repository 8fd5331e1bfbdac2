/// A value that `print`, `dump` and the debugger show by its description alone, because its fields
/// are secret or unverified.
protocol Redacted: CustomStringConvertible, CustomReflectable {}

extension Redacted {
    /// No fields.
    public var customMirror: Mirror { Mirror(self, children: [:]) }
}
