//! Intel's signed statements about each kind of platform, as the relying party saved them.

use std::collections::BTreeMap;
use std::fmt;

use dcap_qvl::{QeIdentity, QuoteCollateralV3, TcbInfo};
use hex::FromHex;

use crate::evidence::input::contents;

/// Collateral by FMSPC. Nothing in it is verified.
#[derive(Clone)]
pub(super) struct Collateral(BTreeMap<[u8; 6], QuoteCollateralV3>);

impl Collateral {
    pub(super) fn read(json: &[u8]) -> Result<Self, &'static str> {
        let json = contents(json)?;
        let entries: Result<Vec<QuoteCollateralV3>, _> = match json.trim_ascii_start() {
            [b'[', ..] => serde_json::from_slice(json),
            _ => serde_json::from_slice(json).map(|entry| vec![entry]),
        };
        let entries = entries.ok().filter(|entries| !entries.is_empty()).ok_or(
            "expected a JSON object, or an array of them, with these strings once each: \
             pck_crl_issuer_chain, tcb_info_issuer_chain and qe_identity_issuer_chain (PEM); \
             tcb_info and qe_identity (JSON text); root_ca_crl, pck_crl, tcb_info_signature and \
             qe_identity_signature (hex)",
        )?;

        let mut by_fmspc = BTreeMap::new();
        for mut entry in entries {
            // This would stand in for the quote's own chain, and so shut out every other host.
            entry.pck_certificate_chain = None;
            // Trying both would let the older one pass what the newer one revokes.
            if by_fmspc.insert(fmspc(&entry)?, entry).is_some() {
                return Err("two entries are for the same FMSPC: keep the newer");
            }
        }
        Ok(Self(by_fmspc))
    }

    pub(super) fn for_platform(&self, fmspc: [u8; 6]) -> Option<&QuoteCollateralV3> {
        self.0.get(&fmspc)
    }
}

fn fmspc(entry: &QuoteCollateralV3) -> Result<[u8; 6], &'static str> {
    serde_json::from_str::<QeIdentity>(&entry.qe_identity)
        .map_err(|_| "qe_identity is not the text of Intel's enclaveIdentity object")?;
    let tcb_info = serde_json::from_str::<TcbInfo>(&entry.tcb_info).ok();
    let tcb_info = tcb_info.filter(|tcb_info| tcb_info.id == "TDX");
    tcb_info
        .and_then(|tcb_info| FromHex::from_hex(tcb_info.fmspc).ok())
        .ok_or("tcb_info is not the text of Intel's tcbInfo object for TDX")
}

impl fmt::Debug for Collateral {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set()
            .entries(self.0.keys().map(hex::encode))
            .finish()
    }
}
