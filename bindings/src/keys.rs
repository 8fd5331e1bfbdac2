//! The two secret keys, and the files of their public keys.

use ca2a_response::{ChannelKey, ChannelPublicKey, SigningKey, VerifyingKey};

use crate::error::Result;

macro_rules! secret_key {
    ($name:ident($key:ident)) => {
        #[derive(Debug, uniffi::Object)]
        pub struct $name(pub(crate) $key);

        #[uniffi::export]
        impl $name {
            #[uniffi::constructor]
            fn generate() -> Result<Self> {
                Ok(Self($key::generate()?))
            }

            #[uniffi::constructor]
            fn from_bytes(secret: &[u8]) -> Result<Self> {
                Ok(Self($key::from_bytes(secret)?))
            }

            #[uniffi::constructor]
            fn parse(file: &[u8]) -> Result<Self> {
                Ok(Self($key::parse(file)?))
            }

            fn to_bytes(&self) -> Vec<u8> {
                self.0.to_bytes().to_vec()
            }

            fn to_pem(&self) -> String {
                self.0.to_pem().to_string()
            }

            fn public_key(&self) -> String {
                self.0.public_key().to_string()
            }
        }
    };
}

secret_key!(FfiSigningKey(SigningKey));
secret_key!(FfiChannelKey(ChannelKey));

#[uniffi::export]
impl FfiSigningKey {
    fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.0.sign(message).to_vec()
    }
}

#[uniffi::export]
impl FfiChannelKey {
    fn signer(&self) -> String {
        self.0.signer_key().to_string()
    }
}

#[uniffi::export]
fn ffi_parse_verifying_key(file: &[u8]) -> Result<String> {
    Ok(VerifyingKey::parse(file)?.to_string())
}

#[uniffi::export]
fn ffi_parse_channel_public_key(file: &[u8]) -> Result<String> {
    Ok(ChannelPublicKey::parse(file)?.to_string())
}
