//! The layouts of `TPMS_ATTEST` and `TPMT_SIGNATURE`, from part 2 of the TPM 2.0 library.

use super::TpmClaims;
use crate::evidence::form::Form;
use crate::evidence::terms::measurement;
use crate::evidence::{Check, InvalidEvidence};

pub(super) const PCR_COUNT: u8 = 24;

/// A restricted key signs nothing that starts with this unless the TPM itself wrote it.
const TPM_GENERATED: [u8; 4] = *b"\xffTCG";
const ATTEST_QUOTE: u16 = 0x8018;
/// The size of the largest digest, and of its algorithm's ID.
const MAX_NAME_BYTES: usize = 66;
const CLOCK_AND_FIRMWARE_BYTES: usize = 17 + 8;

pub(in crate::evidence) const SHA256: u16 = 0x000b;
pub(in crate::evidence) const RSASSA: u16 = 0x0014;
pub(in crate::evidence) const RSAPSS: u16 = 0x0016;
pub(in crate::evidence) const ECDSA: u16 = 0x0018;

/// A signature over a SHA-256 digest.
pub(super) enum Signature<'a> {
    RsaPkcs1(&'a [u8]),
    RsaPss(&'a [u8]),
    Ecdsa { r: &'a [u8], s: &'a [u8] },
}

/// What a quote says. Nothing in it is verified.
pub(in crate::evidence) fn parse(quote: &[u8]) -> Result<TpmClaims, InvalidEvidence> {
    read_quote(Fields(quote)).ok_or_else(|| {
        Form::TpmQuote.refuse(
            quote,
            "a TPM quote is a binary TPMS_ATTEST of the SHA-256 bank",
        )
    })
}

fn read_quote(mut fields: Fields<'_>) -> Option<TpmClaims> {
    if fields.array()? != TPM_GENERATED || fields.u16()? != ATTEST_QUOTE {
        return None;
    }
    let (signer, extra_data) = (fields.sized()?, fields.sized()?);
    fields.take(CLOCK_AND_FIRMWARE_BYTES)?;
    let (banks, bank) = (u32::from_be_bytes(fields.array()?), fields.u16()?);
    let [bitmap_bytes] = fields.array()?;
    let (bitmap, beyond) = fields.take(bitmap_bytes.into())?.split_first_chunk()?;
    let [low, middle, high] = *bitmap;
    let selected = u32::from_le_bytes([low, middle, high, 0]);
    let digest: [u8; 32] = fields.sized()?.try_into().ok()?;

    let is_supported = (banks, bank) == (1, SHA256)
        && beyond.iter().all(|byte| *byte == 0)
        && signer.len().max(extra_data.len()) <= MAX_NAME_BYTES
        && fields.0.is_empty();
    is_supported.then(|| TpmClaims {
        measurement: measurement(&digest),
        pcr_selection: (0..PCR_COUNT)
            .filter(|pcr| selected >> pcr & 1 == 1)
            .collect(),
        extra_data: extra_data.to_vec(),
    })
}

pub(super) fn parse_signature(signature: &[u8]) -> Result<Signature<'_>, InvalidEvidence> {
    // No `TPMT_SIGNATURE` that we could verify is as long as an RSA modulus.
    if matches!(signature.len(), 256 | 384 | 512) {
        return Ok(Signature::RsaPkcs1(signature));
    }
    read_signature(Fields(signature)).ok_or_else(|| {
        Check::Format.failed("the TPM's signature is not RSASSA, RSAPSS or ECDSA with SHA-256")
    })
}

fn read_signature(mut fields: Fields<'_>) -> Option<Signature<'_>> {
    let signature = match (fields.u16()?, fields.u16()?) {
        (RSASSA, SHA256) => Signature::RsaPkcs1(fields.sized()?),
        (RSAPSS, SHA256) => Signature::RsaPss(fields.sized()?),
        (ECDSA, SHA256) => Signature::Ecdsa {
            r: fields.sized()?,
            s: fields.sized()?,
        },
        _ => return None,
    };
    fields.0.is_empty().then_some(signature)
}

/// The bytes that are still to be read.
pub(in crate::evidence) struct Fields<'a>(pub(in crate::evidence) &'a [u8]);

impl<'a> Fields<'a> {
    pub(in crate::evidence) fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    pub(in crate::evidence) fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    /// A `TPM2B`: bytes after their length.
    pub(in crate::evidence) fn sized(&mut self) -> Option<&'a [u8]> {
        let length = self.u16()?;
        self.take(length.into())
    }
}
