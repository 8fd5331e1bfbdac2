//! Which of the core's faults an error is. No text is passed on, since it may quote the peer.

use std::error::Error;
use std::{io, iter};

use ca2a_response::Fault;
use hyper_util::client::legacy;
use rustls::CertificateError;

/// The system's codes for a process, or a machine, that has too many open files.
const OUT_OF_SOCKETS: &[i32] = if cfg!(windows) { &[10024] } else { &[23, 24] };

/// A fault on its way through hyper.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.as_str())]
pub(super) struct Failed(pub Fault);

/// The fault behind an error of hyper's client, from before a reply's body.
#[doc(hidden)]
pub fn fault_of(error: &(dyn Error + 'static)) -> Fault {
    particular_fault(error).unwrap_or(match error.downcast_ref::<legacy::Error>() {
        Some(error) if error.is_connect() => Fault::Connect,
        Some(_) => Fault::HungUp,
        None => Fault::Other,
    })
}

/// `None` if no more is known than the stage at which it failed.
pub(super) fn particular_fault(error: &(dyn Error + 'static)) -> Option<Fault> {
    iter::successors(Some(error), |error| cause_of(*error)).find_map(own_fault)
}

fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    // An I/O error's `source` skips the error that it wraps.
    match error.downcast_ref::<io::Error>() {
        Some(error) => Some(error.get_ref()?),
        None => error.source(),
    }
}

fn own_fault(error: &(dyn Error + 'static)) -> Option<Fault> {
    if let Some(Failed(fault)) = error.downcast_ref() {
        Some(*fault)
    } else if let Some(error) = error.downcast_ref::<io::Error>() {
        system_fault(error)
    } else if let Some(error) = error.downcast_ref::<rustls::Error>() {
        Some(tls_fault(error))
    } else if let Some(error) = error.downcast_ref::<hyper::Error>() {
        error.is_parse().then_some(Fault::NotHttp)
    } else {
        // Neither the connector nor the system's resolver has a public type for this.
        (error.to_string() == "dns error").then_some(Fault::NameNotFound)
    }
}

fn system_fault(error: &io::Error) -> Option<Fault> {
    match error.kind() {
        io::ErrorKind::ConnectionRefused => Some(Fault::Refused),
        io::ErrorKind::HostUnreachable | io::ErrorKind::NetworkUnreachable => {
            Some(Fault::Unreachable)
        }
        _ => (OUT_OF_SOCKETS.contains(&error.raw_os_error()?)).then_some(Fault::NoSockets),
    }
}

fn tls_fault(error: &rustls::Error) -> Fault {
    use CertificateError::{
        BadSignature, Expired, ExpiredContext, NotValidForName, NotValidForNameContext,
        NotValidYet, NotValidYetContext, Other, UnknownIssuer,
    };

    match error {
        rustls::Error::InvalidCertificate(flaw) => match flaw {
            // The second is from an authority that only has the name of a trusted one.
            UnknownIssuer | BadSignature => Fault::UnknownAuthority,
            NotValidForName | NotValidForNameContext { .. } => Fault::WrongHostName,
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } => {
                Fault::CertificateOutOfDate
            }
            Other(other) if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) => {
                Fault::CertificateIsAuthority
            }
            _ => Fault::Tls,
        },
        rustls::Error::InvalidMessage(_) => Fault::NotTls,
        rustls::Error::AlertReceived(_) => Fault::TlsRefused,
        _ => Fault::Tls,
    }
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;
    use std::task::{Context, Poll};
    use std::{future, vec};

    use hyper_util::client::legacy::connect::HttpConnector;
    use hyper_util::client::legacy::connect::dns::Name;
    use tower_service::Service;

    use super::*;

    #[derive(Clone)]
    struct NoNames;

    impl Service<Name> for NoNames {
        type Response = vec::IntoIter<SocketAddr>;
        type Error = io::Error;
        type Future = future::Ready<io::Result<Self::Response>>;

        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }

        fn call(&mut self, _: Name) -> Self::Future {
            future::ready(Err(io::Error::other("no such name")))
        }
    }

    #[tokio::test]
    async fn a_failed_lookup_is_known_by_the_connectors_words() {
        let mut connector = HttpConnector::new_with_resolver(NoNames);
        let failure = connector
            .call("http://agent.invalid".parse().unwrap())
            .await;
        assert_eq!(fault_of(&failure.unwrap_err()), Fault::NameNotFound);
    }
}
