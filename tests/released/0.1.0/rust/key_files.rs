//! The `key-files` feature, on every stored key file.

use ca2a_response::{ChannelKey, SigningKey};
use serde_json::json;
use zeroize::Zeroizing;

use crate::{Result, hex, stored, stored_json, stored_path};

macro_rules! every_file_opens {
    ($kind:ty, $folder:literal) => {{
        let files: Vec<_> = stored_path(concat!("keys/", $folder)).read_dir()?.collect();
        assert_eq!(files.len(), 19);
        for file in files {
            let path = file?.path();
            let key = <$kind>::parse(&std::fs::read(&path)?).map_err(|error| format!("{path:?}: {error}"))?;
            let found = json!({"secret": hex(&*key.to_bytes()), "public_key": key.public_key().to_string()});
            assert_eq!(found, stored_json("keys/expected.json")[$folder], "{path:?}");
            let pem: Zeroizing<String> = key.to_pem();
            assert_eq!(pem.as_bytes(), stored(concat!("keys/", $folder, "/keygen.pem")));
        }
        Ok(())
    }};
}

#[test]
fn signing_keys() -> Result {
    every_file_opens!(SigningKey, "signing")
}

#[test]
fn channel_keys() -> Result {
    every_file_opens!(ChannelKey, "channel")
}
