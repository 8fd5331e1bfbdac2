//! What each Cargo feature gives by itself, and what needs none.

mod caller;
mod exchange;
mod traits;
mod values;

#[cfg(feature = "callee")]
mod callee;
#[cfg(any(feature = "sev-snp", feature = "tdx"))]
mod evidence;
#[cfg(feature = "key-files")]
mod key_files;
#[cfg(feature = "sev-snp")]
mod sev_snp;
#[cfg(feature = "tdx")]
mod tdx;

use std::path::{Path, PathBuf};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn stored_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../stored")
        .join(name)
}

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(stored_path(name)).expect(name)
}

fn stored_json(name: &str) -> serde_json::Value {
    serde_json::from_slice(&stored(name)).expect(name)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Compiles only if each type has all of these traits.
macro_rules! implements {
    ($($kind:ty),+ => $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: $($bounds)+>() {}
            $(check::<$kind>();)+
        };
    };
}
use implements;
