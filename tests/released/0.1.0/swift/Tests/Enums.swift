// No switch has a `default`, so each stops compiling when its enum gains or loses a case.

import CA2AResponse

func label(of value: Outcome) -> String {
    switch value {
    case .accepted: "accepted"
    case .denied: "denied"
    case .unauthenticated: "unauthenticated"
    case .lost: "lost"
    case .notSent: "not_sent"
    }
}

func label(of value: Execution) -> String {
    switch value {
    case .notStarted: "not_started"
    case .unknown: "unknown"
    }
}

func label(of value: Assurance) -> String {
    switch value {
    case .none: "none"
    case .pinned: "pinned"
    case .hardware: "hardware"
    }
}

func label(of value: Denied.Stage) -> String {
    switch value {
    case .authentication: "authentication"
    case .admission: "admission"
    case .duplicate: "duplicate"
    case .handler: "handler"
    }
}

func label(of value: Offer.Role) -> String {
    switch value {
    case .callee: "callee"
    case .caller: "caller"
    }
}

func label(of value: Interruption.Fault) -> String {
    switch value {
    case .connect: "connect"
    case .tls: "tls"
    case .timeout: "timeout"
    case .cancelled: "cancelled"
    case .other: "other"
    }
}

func label(of value: Interruption) -> String {
    switch value {
    case .beforeSending(let fault): "before sending: \(label(of: fault))"
    case .maybeSent(let fault): "maybe sent: \(label(of: fault))"
    }
}
