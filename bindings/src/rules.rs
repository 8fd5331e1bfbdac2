//! Defaults and encodings that must be the same in every language.

use ca2a_response::bridge;
use ca2a_response::bridge::shapes::{CodingName, Constants};

use crate::error::Result;

#[uniffi::export]
fn ffi_constants() -> Constants {
    bridge::constants()
}

/// `header` is the values of a reply's `Content-Encoding` headers, joined with commas.
#[uniffi::export]
fn ffi_content_coding(header: String) -> CodingName {
    bridge::content_coding(&header)
}

#[uniffi::export]
fn ffi_proxy_url(text: &str) -> Result<String> {
    Ok(bridge::proxy_url("the proxy's URL", text)?)
}

#[uniffi::export]
fn ffi_canonicalize(raw: &[u8]) -> Result<Vec<u8>> {
    Ok(ca2a_response::canonicalize(raw)?.into_owned().into_bytes())
}
