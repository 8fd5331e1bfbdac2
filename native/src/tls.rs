//! The authorities that a TLS client trusts.

use std::sync::{Arc, OnceLock};

use ca2a_response::bridge::bad_input;
use ca2a_response::{InvalidInput, Reason};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

/// The certificate authorities that a TLS client trusts: by default, the system's.
#[derive(Clone, Debug, Default)]
pub struct Roots(Option<Arc<RootCertStore>>);

impl Roots {
    /// The certificates of a PEM file, in place of the system's.
    pub fn from_pem(file: &[u8]) -> Result<Self, InvalidInput> {
        let refuse = |sentence: &str| bad_input(Reason::InvalidInput, sentence.into());
        let mut store = RootCertStore::empty();
        // Windows starts a text file with a byte order mark, which would hide the first block.
        let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
        for certificate in CertificateDer::pem_slice_iter(file) {
            (certificate.ok())
                .and_then(|certificate| store.add(certificate).ok())
                .ok_or_else(|| refuse("a PEM certificate is damaged"))?;
        }
        if store.is_empty() {
            return Err(refuse("there is no PEM certificate"));
        }
        Ok(Self(Some(Arc::new(store))))
    }

    /// TLS settings that trust these roots, for connections to `url`. The system's take time to
    /// read, so they are left out unless it is an HTTPS one.
    pub fn client_config(&self, url: &str) -> Result<ClientConfig, InvalidInput> {
        let roots = match &self.0 {
            Some(roots) => Arc::clone(roots),
            None if url.starts_with("https:") => system_roots(),
            None => Arc::new(RootCertStore::empty()),
        };
        let builder = ClientConfig::builder_with_provider(tls_provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| bad_input(Reason::InvalidInput, error.to_string()))?;
        Ok(builder.with_root_certificates(roots).with_no_client_auth())
    }
}

/// The cryptography under TLS: the provider that the program has installed, or else ring's.
#[expect(
    deprecated,
    reason = "it has no post-quantum key exchange, but a sealed call brings its own"
)]
pub fn tls_provider() -> Arc<CryptoProvider> {
    (CryptoProvider::get_default().cloned())
        .unwrap_or_else(|| Arc::new(rustls::crypto::ring::default_provider()))
}

fn system_roots() -> Arc<RootCertStore> {
    static ROOTS: OnceLock<Arc<RootCertStore>> = OnceLock::new();
    Arc::clone(ROOTS.get_or_init(|| {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Arc::new(store)
    }))
}
