//! Terms that list the allowed values of one claim.

use super::error::invalid_term;
use super::{Check, InvalidEvidence};
use crate::encoding;
use crate::failure::InvalidInput;

pub(super) const EMPTY_LIST: &str = "the list is empty, so nothing could pass";

/// A SHA-256 or SHA-384 digest as policies, claims and offers write it.
pub(super) fn measurement<const N: usize>(digest: &[u8; N]) -> String {
    format!("sha{}:{}", N * 8, hex::encode(digest))
}

/// The values that a policy allows for one claim: at least one, or any if the term is left out.
#[derive(Clone, Debug)]
pub(super) struct Allowed<T = String>(Option<Vec<T>>);

impl<T> Default for Allowed<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: PartialEq> Allowed<T> {
    pub(super) fn new(
        term: &str,
        values: impl IntoIterator<Item = T>,
    ) -> Result<Self, InvalidInput> {
        let values: Vec<_> = values.into_iter().collect();
        if values.is_empty() {
            return Err(invalid_term(term, EMPTY_LIST));
        }
        Ok(Self(Some(values)))
    }

    pub(super) fn contains(&self, value: &T) -> bool {
        self.0.as_ref().is_none_or(|values| values.contains(value))
    }

    pub(super) fn require(
        &self,
        check: Check,
        claim: &str,
        value: &T,
    ) -> Result<(), InvalidEvidence> {
        if self.contains(value) {
            return Ok(());
        }
        Err(check.failed(format!("its `{claim}` is not one that the policy allows")))
    }
}

impl Allowed {
    /// Digests of `N` bytes, each written as a [`measurement`] in either case.
    pub(super) fn measurements<const N: usize>(
        term: &str,
        values: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, InvalidInput> {
        let label = format!("sha{}:", N * 8);
        let normalize = |value: &str| {
            let digest = encoding::from_hex::<N>(value.strip_prefix(&label)?.as_bytes())?;
            Some(measurement(&digest))
        };
        let values: Option<Vec<_>> = values.into_iter().map(|v| normalize(v.as_ref())).collect();
        let values = values.ok_or_else(|| {
            invalid_term(
                term,
                format_args!("each must be \"{label}\" and {} hex digits", N * 2),
            )
        })?;
        Self::new(term, values)
    }
}

#[cfg(any(feature = "sev-snp", feature = "tdx"))]
impl<const N: usize> Allowed<[u8; N]> {
    /// An optional term of a policy file.
    pub(super) fn from_hex(term: &str, values: Option<Vec<String>>) -> Result<Self, InvalidInput> {
        let Some(values) = values else {
            return Ok(Self::default());
        };
        let decode = |value: &String| encoding::from_hex(value.as_bytes());
        let values: Option<Vec<_>> = values.iter().map(decode).collect();
        let values = values
            .ok_or_else(|| invalid_term(term, format_args!("each must be {} hex digits", N * 2)))?;
        Self::new(term, values)
    }
}
