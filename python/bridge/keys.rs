//! Secret keys. They stay in Rust, which wipes them, unless the application exports them.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::argument;
use crate::error::Result;
use crate::output::Any;
use crate::responder::Responder;

macro_rules! secret_key {
    ($(#[$doc:meta])+ $name:ident($public:ident) { $($methods:tt)+ }) => {
        $(#[$doc])+
        #[pyclass(frozen, module = "ca2a_response")]
        #[derive(Debug)]
        pub struct $name(pub ca2a_response::$name);

        #[pymethods]
        impl $name {
            /// Make a fresh key.
            #[staticmethod]
            fn generate() -> Result<Self> {
                Ok(Self(ca2a_response::$name::generate()?))
            }

            /// Take the key with this 32-byte secret.
            #[staticmethod]
            fn from_bytes(secret: &Any<'_>) -> Result<Self> {
                let secret = argument::bytes("the secret", secret)?;
                Ok(Self(ca2a_response::$name::from_bytes(&secret)?))
            }

            /// Read the contents of a key file: PKCS#8 in PEM or DER.
            #[staticmethod]
            fn parse(contents: &Any<'_>) -> Result<Self> {
                let contents = argument::file("the key file's contents", contents)?;
                Ok(Self(ca2a_response::$name::parse(&contents)?))
            }

            /// Read the contents of a public key's file, in hex, PEM or DER, and return it in hex.
            #[staticmethod]
            fn parse_public_key(contents: &Any<'_>) -> Result<String> {
                let contents = argument::file("the key file's contents", contents)?;
                Ok(ca2a_response::$public::parse(&contents)?.to_string())
            }

            /// Return the 32-byte secret.
            fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
                PyBytes::new(py, self.0.to_bytes().as_ref())
            }

            /// Return the secret as PKCS#8 PEM.
            fn to_pem<'py>(&self, py: Python<'py>) -> Bound<'py, PyString> {
                PyString::new(py, &self.0.to_pem())
            }

            /// The public key, in hex.
            #[getter]
            fn public_key(&self) -> String {
                self.0.public_key().to_string()
            }

            fn __repr__(&self) -> String {
                format!("{}(public_key='{}')", stringify!($name), self.0.public_key())
            }

            $($methods)+
        }
    };
}

secret_key! {
    /// A secret Ed25519 key: it issues credentials, and proves that its owner holds one.
    SigningKey(VerifyingKey) {
        /// Sign `message` with plain Ed25519.
        fn sign<'py>(&self, message: &Any<'py>) -> Result<Bound<'py, PyBytes>> {
            let py = message.py();
            let message = argument::instance::<PyBytes>("the message", "bytes", message)?;
            let message = message.as_bytes();
            let signature = crate::threads::detach_if_large(py, message.len(), || self.0.sign(message));
            Ok(PyBytes::new(py, &signature))
        }
    }
}

secret_key! {
    /// A secret X25519 key: payloads are sealed to it, and replies are authenticated with it.
    ChannelKey(ChannelPublicKey) {
        /// The public key that an agent with this key signs its receipts with, in hex.
        #[getter]
        fn signer(&self) -> String {
            self.0.signer_key().to_string()
        }

        /// Check an envelope and return what answers it, or raise `InvalidRequest`.
        fn receive(&self, request: &Any<'_>) -> Result<Responder> {
            Responder::receive(&self.0, request)
        }
    }
}
