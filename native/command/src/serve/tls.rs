//! The certificate that `serve` presents.

use std::path::Path;
use std::sync::Arc;

use ca2a_response::Reason;
use ca2a_response_tokio::tls_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{Error, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::failure::{Failure, Naming, Result};
use crate::files;

pub(super) fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let (chain, secret) = (
        files::load(certificate, read_chain)?,
        files::load(key, read_key)?,
    );
    let config = (ServerConfig::builder_with_provider(tls_provider())
        .with_safe_default_protocol_versions())
    .and_then(|builder| {
        builder
            .with_no_client_auth()
            .with_single_cert(chain, secret)
    })
    .map_err(|error| match error {
        Error::InconsistentKeys(_) => Failure::invalid("the key is not the certificate's"),
        error => Failure::invalid(error),
    })
    .naming(format_args!(
        "{} and {}",
        certificate.display(),
        key.display()
    ))?;
    Ok(Arc::new(config).into())
}

fn read_chain(file: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let chain: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(files::without_mark(file)).collect();
    (chain.ok().filter(|chain| !chain.is_empty()))
        .ok_or_else(|| Failure::invalid("not a PEM certificate"))
}

fn read_key(file: &[u8]) -> Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(files::without_mark(file)).map_err(|_| {
        let sentence = match String::from_utf8_lossy(file).contains("ENCRYPTED") {
            true => "the TLS key is encrypted; decrypt it with `openssl pkey`",
            false => "there is no TLS key in PEM",
        };
        Failure::new(Reason::InvalidKey, sentence)
    })
}
