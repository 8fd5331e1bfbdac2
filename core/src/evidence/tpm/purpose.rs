//! Whether a certificate is for a key that signs quotes.

use webpki::{
    ExtendedKeyUsageValidator, KeyPurposeId, KeyPurposeIdIter, RequiredEkuNotFoundContext,
};
use x509_cert::der::Decode;
use x509_cert::ext::pkix::KeyUsage;

use crate::evidence::{Check, InvalidEvidence};

/// 2.23.133.8.3 and 2.23.133.8.1, the TCG's purposes for attestation and endorsement keys.
const ATTESTATION: &[u8] = &[0x67, 0x81, 0x05, 0x08, 0x03];
const ENDORSEMENT: &[u8] = &[0x67, 0x81, 0x05, 0x08, 0x01];

/// The purposes that the certificates above a key may list, as may its own.
///
/// An endorsement key usually decrypts. But Google Cloud certifies attestation keys for that
/// purpose too, and only the key usage tells the two apart.
pub(super) struct Purposes {
    allows_endorsement: bool,
}

impl Purposes {
    /// Refuses a certificate whose key usage rules out signatures.
    pub(super) fn for_key_in(certificate: &[u8]) -> Result<Self, InvalidEvidence> {
        let usage = x509_cert::Certificate::from_der(certificate)
            .and_then(|parsed| parsed.tbs_certificate().get_extension::<KeyUsage>())
            .map_err(|_| super::chain::unreadable_certificate())?
            .map(|(_critical, usage)| usage);
        Check::Chain.require(
            usage.is_none_or(|usage| usage.digital_signature()),
            "the attestation key's certificate is for a key that does not sign",
        )?;
        let encrypts = |usage: KeyUsage| {
            usage.key_encipherment() || usage.data_encipherment() || usage.key_agreement()
        };
        Ok(Self {
            allows_endorsement: usage.is_some_and(|usage| !encrypts(usage)),
        })
    }
}

impl ExtendedKeyUsageValidator for Purposes {
    fn validate(&self, listed: KeyPurposeIdIter<'_, '_>) -> Result<(), webpki::Error> {
        let listed: Vec<_> = listed.collect::<Result<_, _>>()?;
        let lists = |purpose| listed.contains(&KeyPurposeId::new(purpose));
        if listed.is_empty()
            || lists(ATTESTATION)
            || (self.allows_endorsement && lists(ENDORSEMENT))
        {
            return Ok(());
        }
        Err(webpki::Error::RequiredEkuNotFoundContext(
            RequiredEkuNotFoundContext {
                required: webpki::KeyUsage::required_if_present(ATTESTATION),
                present: listed.iter().map(KeyPurposeId::to_decoded_oid).collect(),
            },
        ))
    }
}
