//! Telling what a file is, to say so when it is not what was expected.

use super::{Check, InvalidEvidence};
use crate::encoding;

/// What the first bytes of a file suggest. No verdict rests on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    SevSnpReport,
    TdxQuote,
    TpmQuote,
    HclReport,
    Json,
    Pem,
    Hex,
    Base64,
    Utf16,
}

impl Form {
    pub(super) fn of(file: &[u8]) -> Option<Self> {
        let text = encoding::without_bom(file).trim_ascii();
        let has_only = |is_digit: fn(&u8) -> bool| {
            !text.is_empty() && text.iter().all(|c| is_digit(c) || c.is_ascii_whitespace())
        };
        Some(match (file, text) {
            ([4 | 5, 0, 2 | 3, 0, 0x81, 0, 0, 0, ..], _) => Self::TdxQuote,
            ([2..=6, 0, 0, 0, ..], _) => Self::SevSnpReport,
            ([0xff, b'T', b'C', b'G', ..], _) => Self::TpmQuote,
            ([b'H', b'C', b'L', b'A', _, 0, ..], _) => Self::HclReport,
            ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => Self::Utf16,
            (_, [b'{' | b'[', ..]) => Self::Json,
            _ if text.starts_with(b"-----BEGIN") => Self::Pem,
            _ if has_only(u8::is_ascii_hexdigit) => Self::Hex,
            _ if has_only(|c| c.is_ascii_alphanumeric() || b"+/-_=".contains(c)) => Self::Base64,
            _ => return None,
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::SevSnpReport => "an SEV-SNP report",
            Self::TdxQuote => "a TDX quote",
            Self::TpmQuote => "a TPM quote",
            Self::HclReport => "Azure's HCL report, without its TPM quote",
            Self::Json => "JSON, such as an Azure VM's evidence",
            Self::Pem => "PEM text",
            Self::Hex => "hex text",
            Self::Base64 => "base64 text",
            Self::Utf16 => "UTF-16 text",
        }
    }

    /// Refuses a `file` that should have had this form. `expected` is a sentence that says so.
    pub(super) fn refuse(self, file: &[u8], expected: &str) -> InvalidEvidence {
        Check::Format.failed(match Self::of(file).filter(|found| *found != self) {
            Some(found) => format!("{expected}, and this looks like {}", found.name()),
            None => format!("{expected}, and this is not"),
        })
    }
}
