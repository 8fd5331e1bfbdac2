//! The layout of ATTESTATION_REPORT, from AMD's SEV-SNP firmware ABI (publication 56860).

use p384::ecdsa::signature::Verifier;
use p384::ecdsa::{Signature, VerifyingKey};

use super::certificate::{Holder, Signer};
use super::{PlatformFlag, Product, SevSnpClaims, SevSnpTcb};
use crate::evidence::form::Form;
use crate::evidence::terms::measurement;
use crate::evidence::{Check, InvalidEvidence};

pub(in crate::evidence) const REPORT_BYTES: usize = 0x4a0;
const SIGNED_BYTES: usize = 0x2a0;
const ECDSA_P384_SHA384: u32 = 1;
// Fields of the word that says which key signed. All are clear for a VCEK.
const MASK_CHIP_KEY: u32 = 0b10;
const SIGNING_KEY: u32 = 0b1_1100;
const VLEK: u32 = 0b100;
const CHIP_SECRET_VCEK: u32 = 0b1000;

/// A report of a known version. Nothing in it is verified.
///
/// Version 6 moves no field. It adds extended TCBs, which only processors after Turin fill.
pub(in crate::evidence) struct Report<'a>(&'a [u8; REPORT_BYTES]);

impl<'a> Report<'a> {
    pub(in crate::evidence) fn parse(bytes: &'a [u8]) -> Result<Self, InvalidEvidence> {
        let report = bytes.try_into().map(Self).map_err(|_| {
            Form::SevSnpReport.refuse(bytes, "an SEV-SNP report is 1,184 bytes of binary")
        })?;
        Check::Format.require(
            (2..=6).contains(&report.version()),
            "the report's version is not one of 2 to 6",
        )?;
        Check::Format.require(
            report.u32::<0x34>() == ECDSA_P384_SHA384,
            "the report's signature algorithm is not ECDSA P-384",
        )?;
        Check::Format.require(
            report.u32::<0x48>() & SIGNING_KEY != CHIP_SECRET_VCEK,
            "the report is signed by a chip-secret VCEK, which is not supported",
        )?;
        Check::Format.require(
            report.is_from_vlek() || report.u32::<0x48>() & (SIGNING_KEY | MASK_CHIP_KEY) == 0,
            "the report is signed by neither a VCEK nor a VLEK",
        )?;
        Ok(report)
    }

    pub(super) fn vmpl(&self) -> u32 {
        self.u32::<0x30>()
    }

    pub(in crate::evidence) fn is_from_vlek(&self) -> bool {
        self.u32::<0x48>() & SIGNING_KEY == VLEK
    }

    pub(in crate::evidence) fn may_come_from(&self, holder: &Holder) -> bool {
        match holder {
            Holder::Chip(id) => !self.is_from_vlek() && *id == self.chip_id() && *id != [0; 64],
            Holder::Cloud(_) => self.is_from_vlek(),
        }
    }

    /// What the processor's family and model suggest. Version 2 leaves them zero.
    #[cfg(feature = "azure")]
    pub(in crate::evidence) fn product(&self) -> Option<Product> {
        match self.bytes::<0x188, 2>() {
            [0x19, 0x00..=0x0f] => Some(Product::Milan),
            [0x19, 0x10..=0x1f | 0xa0..=0xaf] => Some(Product::Genoa),
            [0x1a, 0x00..=0x1f] => Some(Product::Turin),
            _ => None,
        }
    }

    /// The fields that select the signing key: its kind, the reported TCB and the chip.
    #[cfg(feature = "azure")]
    pub(in crate::evidence) fn signer_id(&self) -> Vec<u8> {
        [
            &self.bytes::<0x48, 4>()[..],
            &self.bytes::<0x180, 8>(),
            &self.chip_id(),
        ]
        .concat()
    }

    pub(in crate::evidence) fn measurement(&self) -> String {
        measurement(&self.bytes::<0x90, 48>())
    }

    pub(in crate::evidence) fn chip_id(&self) -> [u8; 64] {
        self.bytes::<0x1a0, 64>()
    }

    pub(in crate::evidence) fn reported_tcb(&self, product: Product) -> SevSnpTcb {
        self.tcb::<0x180>(product)
    }

    pub(super) fn is_signed_by(&self, key: &VerifyingKey) -> bool {
        self.signature()
            .is_some_and(|signature| key.verify(&self.0[..SIGNED_BYTES], &signature).is_ok())
    }

    pub(super) fn claims(&self, signer: Signer) -> SevSnpClaims {
        let product = signer.product;
        let mitigations = |bits| (self.version() >= 5).then_some(u64::from_le_bytes(bits));
        SevSnpClaims {
            measurement: self.measurement(),
            product,
            report_version: self.version(),
            guest_svn: self.u32::<0x04>(),
            guest_policy: u64::from_le_bytes(self.bytes::<0x08, 8>()),
            reported_tcb: self.reported_tcb(product),
            launch_tcb: self.tcb::<0x1f0>(product),
            platform_flags: PlatformFlag::set_in(u64::from_le_bytes(self.bytes::<0x40, 8>())),
            report_data: self.bytes::<0x50, 64>(),
            host_data: self.bytes::<0xc0, 32>(),
            family_id: self.bytes::<0x10, 16>(),
            image_id: self.bytes::<0x20, 16>(),
            id_key_digest: self.bytes::<0xe0, 48>(),
            author_key_digest: self.bytes::<0x110, 48>(),
            chip_id: self.chip_id(),
            csp_id: match signer.holder {
                Holder::Chip(_) => None,
                Holder::Cloud(name) => Some(name),
            },
            launch_mitigations: mitigations(self.bytes::<0x1f8, 8>()),
            current_mitigations: mitigations(self.bytes::<0x200, 8>()),
        }
    }

    fn version(&self) -> u32 {
        self.u32::<0x00>()
    }

    /// R and S are little-endian in 72 bytes each, and the rest of the field is zero.
    fn signature(&self) -> Option<Signature> {
        let (mut r, mut s) = (self.bytes::<0x2a0, 48>(), self.bytes::<0x2e8, 48>());
        r.reverse();
        s.reverse();
        let padded = self.bytes::<0x2d0, 24>() == [0; 24] && self.bytes::<0x318, 392>() == [0; 392];
        Signature::from_scalars(r, s).ok().filter(|_| padded)
    }

    fn tcb<const AT: usize>(&self, product: Product) -> SevSnpTcb {
        match (product, self.bytes::<AT, 8>()) {
            (Product::Milan | Product::Genoa, [bootloader, tee, .., snp, microcode]) => SevSnpTcb {
                fmc: 0,
                bootloader,
                tee,
                snp,
                microcode,
            },
            (Product::Turin, [fmc, bootloader, tee, snp, .., microcode]) => SevSnpTcb {
                fmc,
                bootloader,
                tee,
                snp,
                microcode,
            },
        }
    }

    fn u32<const AT: usize>(&self) -> u32 {
        u32::from_le_bytes(self.bytes::<AT, 4>())
    }

    /// A field whose bounds the compiler checks.
    fn bytes<const AT: usize, const LEN: usize>(&self) -> [u8; LEN] {
        const { assert!(AT + LEN <= REPORT_BYTES) };
        let mut field = [0; LEN];
        field.copy_from_slice(self.0.split_at(AT).1.split_at(LEN).0);
        field
    }
}
