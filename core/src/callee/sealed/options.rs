//! A callee's settings for sealed calls.

use std::time::Duration;

use crate::callee::InvalidConfiguration;
use crate::clock::check_long_lifetime;
use crate::sealed::DEFAULT_MAX_DATA_BYTES;

shape! {
    /// Whether a callee serves sealed calls.
    #[non_exhaustive]
    pub names SealedCalls as SealedCallsName [input] {
        /// It neither offers nor serves them.
        Off = "off",
        /// It serves them beside base calls.
        Allow = "allow",
        /// It denies every other task, with `SEALED_CALL_REQUIRED`.
        Require = "require",
    }
}

/// A callee's settings for sealed calls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SealedOptions {
    /// Whether they are served: beside base calls.
    pub calls: SealedCalls,
    /// Whether a caller that asks gets a [receipt](crate::receipt): no.
    pub receipts: bool,
    /// The largest payload, below 4 GiB: [`DEFAULT_MAX_DATA_BYTES`].
    pub max_payload_bytes: u64,
    /// How long a whole request may take to arrive: 300 seconds. Each chunk of it has the callee's
    /// `read_timeout`.
    pub upload_timeout: Duration,
    /// How long a write may be blocked before the caller counts as gone: 60 seconds.
    pub write_timeout: Duration,
}

impl Default for SealedOptions {
    fn default() -> Self {
        Self {
            calls: SealedCalls::Allow,
            receipts: false,
            max_payload_bytes: DEFAULT_MAX_DATA_BYTES,
            upload_timeout: Duration::from_secs(300),
            write_timeout: Duration::from_secs(60),
        }
    }
}

impl SealedOptions {
    pub(in crate::callee) fn check(&self) -> Result<(), InvalidConfiguration> {
        check_long_lifetime("the upload timeout", self.upload_timeout)?;
        check_long_lifetime("the write timeout", self.write_timeout)?;
        if self.receipts && self.calls == SealedCalls::Off {
            let sentence = "only sealed calls have receipts, and those are turned off";
            return Err(InvalidConfiguration(sentence.into()));
        }
        if self.max_payload_bytes > u32::MAX.into() {
            let sentence = "the largest payload must be below 4 GiB";
            return Err(InvalidConfiguration(sentence.into()));
        }
        Ok(())
    }

    /// The largest payload, with room for its chunks' overhead, the head and padding.
    pub(in crate::callee) fn max_body_bytes(&self) -> u64 {
        self.max_payload_bytes + self.max_payload_bytes / 64 + (1 << 20)
    }
}
