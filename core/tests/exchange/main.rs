//! JSON and the authenticated exchange: the shared vectors, and what they cannot express.

#![allow(clippy::unwrap_used, clippy::panic)]

mod json_text;
#[cfg(feature = "key-files")]
mod key_vectors;
mod public_files;
#[cfg(feature = "revocation")]
mod receipt_vectors;
#[cfg(feature = "revocation")]
mod revocation_vectors;
mod sealed_vectors;
mod state;
mod vectors;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn unhex(value: &Value) -> Vec<u8> {
    hex::decode(text(value)).unwrap()
}
