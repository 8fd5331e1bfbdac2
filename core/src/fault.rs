//! Our own words for what went wrong on the way to the peer and back.
//!
//! An HTTP library's error may quote the peer, so a host only says which of these it was.

use crate::failure::{LostReply, NotSent, Reason};

shape! {
    /// What kept the host from carrying out a step. The first five always serve. The rest give a
    /// better sentence, for a host that can tell more.
    #[non_exhaustive]
    pub names Fault as FaultName [input] {
        /// No connection could be made.
        Connect = "connect",
        /// The TLS handshake failed, or the certificate is not trusted.
        Tls = "tls",
        /// The time ran out.
        Timeout = "timeout",
        /// The application cancelled.
        Cancelled = "cancelled",
        /// Anything else: a reset, a truncated reply, or a host function that failed.
        Other = "other",
        /// The URL's host name has no address.
        NameNotFound = "name_not_found",
        /// Nothing listens at the URL's host and port.
        Refused = "refused",
        /// The network has no route to the peer.
        Unreachable = "unreachable",
        /// The process or the system has run out of file descriptors.
        NoSockets = "no_sockets",
        /// The proxy's host name has no address.
        ProxyNotFound = "proxy_not_found",
        /// No connection could be made to the proxy.
        ProxyUnreachable = "proxy_unreachable",
        /// The proxy did not open a tunnel.
        ProxyRefused = "proxy_refused",
        /// The proxy answered with status 407.
        ProxyWantsCredentials = "proxy_wants_credentials",
        /// The peer's certificate does not lead to a trusted authority.
        UnknownAuthority = "unknown_authority",
        /// The peer's certificate is for another host.
        WrongHostName = "wrong_host_name",
        /// The peer presents a certificate that is marked as an authority's.
        CertificateIsAuthority = "certificate_is_authority",
        /// The peer's certificate has expired, or is not valid yet.
        CertificateOutOfDate = "certificate_out_of_date",
        /// The peer answered a TLS handshake with something else.
        NotTls = "not_tls",
        /// The peer sent a TLS alert.
        TlsRefused = "tls_refused",
        /// The peer closed the connection before a reply began.
        HungUp = "hung_up",
        /// The reply breaks the rules of HTTP.
        NotHttp = "not_http",
        /// The reply cannot be decompressed.
        Undecodable = "undecodable",
    }
}

/// The host's report that a step gave no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// The host knows that no byte of the request left.
    BeforeSending(Fault),
    /// Some of the request left, or the host cannot tell.
    MaybeSent(Fault),
}

shape! { [input] struct InterruptionFields {
    // Absent when the host knows no more than whether the request left.
    fault: Option<FaultName>,
    // False only if the host knows that no byte left.
    maybe_sent: bool,
}}

crossings! {
    InterruptionFields => Interruption: |given| {
        let fault: Option<Fault> = given.fault.cross();
        match given.maybe_sent {
            true => Interruption::MaybeSent(fault.unwrap_or(Fault::Other)),
            false => Interruption::BeforeSending(fault.unwrap_or(Fault::Connect)),
        }
    };
}

// What the application calls the settings that a sentence may point to.
shape! { [input] struct SettingNames {
    ca_roots: String,
    proxy: String,
}}

impl Default for SettingNames {
    fn default() -> Self {
        Self {
            ca_roots: "the CA roots".into(),
            proxy: "the proxy's URL".into(),
        }
    }
}

impl Interruption {
    pub(crate) fn fault(self) -> Fault {
        let (Self::BeforeSending(fault) | Self::MaybeSent(fault)) = self;
        fault
    }
}

impl Fault {
    pub(crate) fn not_sent(self, names: &SettingNames) -> NotSent {
        let sentence = format!("{}; the task was not sent", self.with_advice(names));
        NotSent::new(self.reason_or(Reason::ConnectionFailed), sentence)
    }

    /// The handshake went the same way and passed, so no setting is at fault.
    pub(crate) fn lost(self) -> LostReply {
        let (event, _) = self.explain(&SettingNames::default());
        LostReply::new(self.reason_or(Reason::ConnectionLost), event)
    }

    pub(crate) fn with_advice(self, names: &SettingNames) -> String {
        match self.explain(names) {
            (event, "") => event.into(),
            (event, suspect) => format!("{event} (check {suspect})"),
        }
    }

    fn reason_or(self, otherwise: Reason) -> Reason {
        match self {
            Self::Timeout => Reason::Timeout,
            Self::Cancelled => Reason::Cancelled,
            _ => otherwise,
        }
    }

    /// What happened, and what to check, if anything.
    fn explain(self, names: &SettingNames) -> (&'static str, &str) {
        const ADDRESS: &str = "the URL's host and port";
        const SCHEME: &str = "the URL's scheme and port";
        let SettingNames { ca_roots, proxy } = names;
        match self {
            Self::Connect => ("no connection could be made to the peer", ""),
            Self::Tls => ("TLS failed, or the peer's certificate is not trusted", ""),
            Self::Timeout => ("the deadline passed", ""),
            Self::Cancelled => ("the call was cancelled", ""),
            Self::Other => ("the connection failed before a whole reply arrived", ""),
            Self::NameNotFound => ("the peer's host name was not found", "the URL"),
            Self::Refused => ("the peer refused the connection", ADDRESS),
            Self::Unreachable => ("the network has no route to the peer", ADDRESS),
            Self::NoSockets => ("no socket could be opened", "the limit on open files"),
            Self::ProxyNotFound => ("the proxy's host name was not found", proxy),
            Self::ProxyUnreachable => ("no connection could be made to the proxy", proxy),
            Self::ProxyRefused => ("the proxy refused to connect to the peer", proxy),
            Self::ProxyWantsCredentials => ("the proxy wants valid credentials", proxy),
            Self::UnknownAuthority => ("the peer's certificate is from an unknown CA", ca_roots),
            Self::WrongHostName => ("the peer's certificate is for another host name", "the URL"),
            Self::CertificateIsAuthority => (
                "the peer's certificate is a CA's, not a server's",
                "that it was made with basicConstraints=CA:FALSE",
            ),
            Self::CertificateOutOfDate => (
                "the peer's certificate has expired, or is not valid yet",
                "it and this machine's clock",
            ),
            Self::NotTls => ("the peer's port does not speak TLS", SCHEME),
            Self::TlsRefused => (
                "the peer refused the TLS handshake",
                "whether it wants a client certificate",
            ),
            Self::HungUp => ("the peer closed the connection without a reply", SCHEME),
            Self::NotHttp => ("the reply is not well-formed HTTP", SCHEME),
            Self::Undecodable => (
                "the reply's compression is damaged, or is one that this client does not read",
                "the proxies on the path",
            ),
        }
    }
}
