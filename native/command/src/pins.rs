//! Drafting a policy that pins one agent.

use ca2a_response::{ChannelPublicKey, VerifyingKey};

/// The policy as JSON, with no final line end. An agent that serves no sealed calls has no signer.
pub(crate) fn policy(channel_key: ChannelPublicKey, signer: Option<VerifyingKey>) -> String {
    let signers = signer.map(|signer| format!(",\n  \"signers\": [\n    \"{signer}\"\n  ]"));
    format!(
        r#"{{
  "version": 1,
  "trust": "pinned_key",
  "keys": [
    "{channel_key}"
  ]{}
}}"#,
        signers.unwrap_or_default()
    )
}
